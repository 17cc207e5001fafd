"""What ends the resident sampler, so that the startd starts another: silence, a signal or new knobs."""

from __future__ import annotations

import math
import os
import signal
import sys
import threading
import time

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor.tools import end_tools
from hawkeye_mem.probes.live import Installation
from hawkeye_mem.resident.schedule import GLANCE_S

SILENT_INTERVALS = 6
_STARTING_S = 30
# Where the knobs could not be read, or no signal announces a reconfig, look at them this often.
_KNOB_CHECK_S = 60


class Watchdog:
    """Ends this process if it falls silent.

    The startd restarts a cron job that exits, and none that hangs.
    """

    def __init__(self) -> None:
        self._deadline_s = time.monotonic() + _STARTING_S
        self._limit_s: float = _STARTING_S
        try:
            threading.Thread(target=self._guard, daemon=True).start()
        except RuntimeError:
            raise Failure("no thread can be started: this account is at its limit of processes") from None

    def expect_output_within(self, limit_s: float) -> None:
        self._limit_s, self._deadline_s = limit_s, time.monotonic() + limit_s

    def _guard(self) -> None:
        while (left_s := self._deadline_s - time.monotonic()) > 0:
            time.sleep(min(left_s, SILENT_INTERVALS))
        end_tools()
        os.write(2, f"hawkeye-mem: no output for {self._limit_s:g} s; exiting\n".encode())
        os._exit(1)


class Stop:
    """A flag that a signal raises. An exception could cut an ad short, and the startd would use that part."""

    def __init__(self) -> None:
        self.asked = False
        # The startd sends SIGHUP at a reconfig. Exiting picks up new knobs and a new version alike.
        for name in ("SIGHUP", "SIGINT", "SIGTERM"):
            if hasattr(signal, name):
                signal.signal(getattr(signal, name), lambda *_: setattr(self, "asked", True))


class KnobCheck:
    """Notices a change of configuration that no SIGHUP announces."""

    def __init__(self, host: Installation) -> None:
        self._installation = host
        self._repeats = host.settings.site.unread is not None or sys.platform == "win32"
        self._due_s: float | None = None

    def ad_was_printed(self) -> None:
        # The startd sends no signal to a cron job before its first output, so a reconfig may have passed.
        if self._due_s is None and self._installation.under_startd:
            self._due_s = time.monotonic() + GLANCE_S

    def changed(self) -> bool:
        if self._due_s is None or time.monotonic() < self._due_s:
            return False
        self._due_s = time.monotonic() + _KNOB_CHECK_S if self._repeats else math.inf
        return self._installation.config_has_changed()
