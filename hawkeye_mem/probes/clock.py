"""The time of a sample: this machine's, or a capture's own."""

from __future__ import annotations

import re
import time
from typing import Protocol

from hawkeye_mem.probes.files import Files, field


class Clock(Protocol):
    def wall_s(self) -> int | None: ...

    def steady_s(self) -> float:
        """The time on a clock for durations. Setting the date does not move that clock."""


class LiveClock:
    def wall_s(self) -> int:
        return int(time.time())

    def steady_s(self) -> float:
        return time.monotonic()


class FileClock:
    def __init__(self, files: Files) -> None:
        self._files = files

    def wall_s(self) -> int | None:
        boot_s, uptime_s = field(self._files.read("/proc/stat"), "btime"), self.steady_s()
        return boot_s + int(uptime_s) if boot_s and uptime_s else None

    def steady_s(self) -> float:
        match = re.match(r"[0-9]{1,12}(\.[0-9]{1,9})?", self._files.read("/proc/uptime"))
        return float(match[0]) if match else 0.0
