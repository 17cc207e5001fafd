"""Advertise real memory to HTCondor, and start jobs only where they fit.

Data flows one way: probes -> Sample -> decisions -> ad -> startd. docs/contributing.md has the tour.
"""

__version__ = "0.1.0"
