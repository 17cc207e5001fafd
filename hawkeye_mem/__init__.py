"""Advertise real memory to HTCondor, and start jobs only where they fit.

Data flows one way: probes -> Sample -> decisions -> ad -> startd. docs/contributing.md has the tour.
"""

from hawkeye_mem import _released

__version__ = "0.2.0"

_released._install()
