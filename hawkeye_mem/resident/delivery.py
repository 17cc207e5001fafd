"""See that a printed ad reaches the startd and the copy of its slots that policy reads, and is acted on."""

from __future__ import annotations

import contextlib
import sys
import time

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.report import Report
from hawkeye_mem.probes.htcondor.startd import Startd
from hawkeye_mem.probes.time_limit import TimeLimited

_DRAIN_LIMIT_S = 10


def deliver(startd: Startd, report: Report) -> None:
    _wait_until_read()
    # Releases with HTCONDOR-3709 pass it to START minutes late, unless someone asks the startd.
    if report.settings.site.stale_note and not report.sample.unasked:
        with contextlib.suppress(Failure):
            startd.refresh_policy_ad()


class Waker:
    """Wakes a startd that polls seldom: when a job is named or resumed, and when a job's time is up."""

    def __init__(self, startd: Startd) -> None:
        self._startd = startd
        self._call = TimeLimited(patience_s=0)
        self._told: set[tuple[Victim, bool]] = set()

    def look(self, evictions: Evictions, steady_s: float) -> None:
        # The startd counts that time from its own signal, in whole seconds.
        overdue_s = steady_s - evictions.vacate_s - 1
        news = {(victim, victim.named_steady_s < overdue_s) for victim in evictions.victims}
        news |= {(pause.victim, not pause.lasts) for pause in evictions.pauses.values()}
        if not news <= self._told and not self._call.late:
            self._told = news
            self._call.run(self._wake)

    def _wake(self) -> None:
        _wait_until_read()
        self._startd.wake()


def _wait_until_read() -> None:
    """Wait until the startd has read what we printed."""
    # Once a cron job has exited, the startd reads only about 9 KiB more of its output.
    if sys.platform != "win32":
        import fcntl
        import termios

        deadline_s = time.monotonic() + _DRAIN_LIMIT_S
        while time.monotonic() < deadline_s and any(fcntl.ioctl(sys.stdout, termios.FIONREAD, bytes(4))):
            time.sleep(0.01)
