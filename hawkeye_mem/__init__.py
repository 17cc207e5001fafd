"""Advertise real memory to HTCondor, and start jobs only where they fit.

Data flows one way: probes -> Sample -> decisions -> ad -> startd. docs/contributing.md has the tour.
Every Python name here is private: only what the manual shows is promised.
"""

__version__ = "0.5.0"
