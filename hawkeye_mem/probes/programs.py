"""Turn readings of people's programs into the desktop's memory and load, on any platform."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from hawkeye_mem.sample import Desktop


class Program(NamedTuple):
    """A process, or the cgroup of all of one person's processes."""

    anonymous_kib: int
    shared_kib: int
    own_cpu_s: float
    reaped_cpu_s: float = 0  # of children that have ended


Programs = Mapping[Hashable, Program]
_UNSEEN = Program(0, 0, 0)


class DesktopMeter:
    """Remembers the last reading, since load is a difference between two."""

    def __init__(self) -> None:
        self._last: tuple[Programs, float] | None = None

    def add(self, programs: Programs, steady_s: float) -> Desktop:
        load_cores = None
        if self._last and steady_s > self._last[1]:
            load_cores = round(_cpu_spent_s(self._last[0], programs) / (steady_s - self._last[1]), 2)
        self._last = programs, steady_s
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
