"""See that a printed ad reaches the startd, and the copy of its slots that START reads."""

import contextlib
import sys
import time

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.probes.htcondor.startd import Startd

_DRAIN_LIMIT_S = 10


def deliver(startd: Startd, report: Report) -> None:
    """Once a cron job has exited, the startd reads only about 9 KiB more of its output."""
    if sys.platform != "win32":
        import fcntl
        import termios

        deadline_s = time.monotonic() + _DRAIN_LIMIT_S
        while time.monotonic() < deadline_s and any(fcntl.ioctl(sys.stdout, termios.FIONREAD, bytes(4))):
            time.sleep(0.01)
    # Releases with HTCONDOR-3709 pass it to START minutes late, unless someone asks the startd.
    if report.settings.stale_note and not report.sample.unasked:
        with contextlib.suppress(Failure):
            startd.refresh_policy_ad()
