"""Turn readings of people's programs into the desktop's memory and load, on any platform."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from hawkeye_mem.probes.time_limit import TimeLimited
from hawkeye_mem.sample import Desktop, Memory

_MAX_AGE_S = 30
# A scan of every process is spread to this rate, about 0.05% of a core, while the age limit allows.
_SCANNED_PROCESSES_PER_S = 40


class Program(NamedTuple):
    """A process, or the cgroup of all of one person's processes."""

    anonymous_kib: int
    shared_kib: int
    own_cpu_s: float
    reaped_cpu_s: float = 0  # of children that have ended


Programs = Mapping[Hashable, Program]
Scan = tuple["Programs | None", int]  # with the number of processes that had to be looked at
_UNSEEN = Program(0, 0, 0)


class DesktopMeter:
    """Measures the desktop's memory and load. It reuses a recent scan, because a scan is costly."""

    def __init__(self, read: Callable[[], Scan], interval_s: float, patience_s: float) -> None:
        self._read = read
        self._longest_pause_s = _MAX_AGE_S - interval_s - 1
        self._scan = TimeLimited(patience_s)
        self._programs: Programs | None = None
        self._desktop: Desktop | None = None
        self._read_s = self._due_s = -math.inf
        self._outside_jobs_mib = 0

    def reading(self, memory: Memory, jobs_mib: int, steady_s: float, force: bool) -> Desktop | None:
        outside_jobs_mib = (memory.anonymous_mib or 0) + memory.shared_mib - jobs_mib
        # Whoever has just taken a twentieth of the machine must be named at once.
        moved = abs(outside_jobs_mib - self._outside_jobs_mib) > (memory.total_mib or 0) / 20
        if force or moved or steady_s >= self._due_s:
            self._scan.run(lambda: self._take(outside_jobs_mib, steady_s))
        return self._desktop if steady_s - self._read_s <= _MAX_AGE_S else None

    def _take(self, outside_jobs_mib: int, steady_s: float) -> None:
        programs, scanned = self._read()
        load_cores = None
        if programs is not None and self._programs is not None and steady_s > self._read_s:
            load_cores = round(_cpu_spent_s(self._programs, programs) / (steady_s - self._read_s), 2)
        self._desktop = None if programs is None else _desktop(programs, load_cores)
        self._programs, self._read_s, self._outside_jobs_mib = programs, steady_s, outside_jobs_mib
        self._due_s = steady_s + min(scanned / _SCANNED_PROCESSES_PER_S, self._longest_pause_s)


def _desktop(programs: Programs, load_cores: float | None) -> Desktop:
    shared_kib = sum(program.shared_kib for program in programs.values())
    anonymous_kib = sum(program.anonymous_kib for program in programs.values())
    return Desktop((anonymous_kib + shared_kib) // 1024, shared_kib // 1024, load_cores)


def _cpu_spent_s(before: Programs, after: Programs) -> float:
    own_s = reaped_s = 0.0
    for key, program in after.items():
        earlier = before.get(key, _UNSEEN)
        own_s += max(0, program.own_cpu_s - earlier.own_cpu_s)
        reaped_s += max(0, program.reaped_cpu_s - earlier.reaped_cpu_s)
    # Reaped time shows a build's short-lived compilers. It also repeats the whole life of each
    # process that has ended, which was counted while it ran.
    counted_s = sum(gone.own_cpu_s + gone.reaped_cpu_s for key, gone in before.items() if key not in after)
    return own_s + max(0, reaped_s - counted_s)
