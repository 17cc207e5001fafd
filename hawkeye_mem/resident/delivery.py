"""See that a printed ad reaches the startd, and the copy of its slots that START reads."""

import contextlib
import math
import sys
import time

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.probes.htcondor.startd import Startd
from hawkeye_mem.probes.time_limit import TimeLimited

_DRAIN_LIMIT_S = 10


def deliver(startd: Startd, report: Report) -> None:
    """Once a cron job has exited, the startd reads only about 9 KiB more of its output."""
    if sys.platform != "win32":
        import fcntl
        import termios

        deadline_s = time.monotonic() + _DRAIN_LIMIT_S
        while time.monotonic() < deadline_s and any(fcntl.ioctl(sys.stdout, termios.FIONREAD, bytes(4))):
            time.sleep(0.01)
    if report.settings.stale_note and not report.sample.unasked:
        with contextlib.suppress(Failure):
            startd.refresh_policy_ad()


class LagCure:
    """For the releases that pass cron output to START minutes late (HTCONDOR-3709)."""

    def __init__(self, startd: Startd) -> None:
        self._startd = startd
        self._delivery = TimeLimited(patience_s=0)
        self._due_s = -math.inf

    def ad_was_printed(self, report: Report, pushed: bool) -> None:
        """START needs each ad that could alter a match, and some ad before the last one expires."""
        steady_s = report.sample.counters.steady_s
        if pushed:
            self._due_s = steady_s
        if steady_s >= self._due_s and not self._delivery.late:
            self._due_s = steady_s + report.settings.lifetime_s / 3
            self._delivery.run(lambda: deliver(self._startd, report))
