"""Rates over about the last ten seconds, from the kernel's running totals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import attr

from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.sample import Counters

WINDOW_S = 10
THRASHING_MIB_PER_S = 10  # a thrashing 2 GB guest swaps in 18 MB/s, and as much out


@attr.frozen
class Pressure:
    swap_in_mib_per_s: float | None = None
    swap_out_mib_per_s: float | None = None
    reread_mib_per_s: float | None = None
    scan_mib_per_s: float | None = None
    stall_percent: float | None = None
    oom_kills: int | None = None
    kills_at_own_limit: bool = False  # the machine did not run out: a cgroup did
    all_stalled_percent: float | None = None

    @property
    def swap_pressure(self) -> float | None:
        if self.swap_in_mib_per_s is None or self.swap_out_mib_per_s is None:
            return None
        return round(min(1.0, (self.swap_in_mib_per_s + self.swap_out_mib_per_s) / THRASHING_MIB_PER_S), 2)


class Window(NamedTuple):
    """The readings that rates are taken from, the newest last."""

    counters: tuple[Counters, ...] = ()
    available_mib: tuple[tuple[float, int], ...] = ()  # by steady time, glances included

    def after_glance(self, steady_s: float, limit: Limit | None) -> Window:
        if limit is None:
            return self
        return Window(self.counters, (*self.available_mib, (steady_s, limit.mib)))

    def after_sample(self, counters: Counters, limit: Limit | None) -> Window:
        """The window with this sample added, and old readings dropped. The last sample always stays."""
        earlier = [old for old in self.counters if old.steady_s < counters.steady_s]
        # Half a second over, so that at an interval of 5 s jitter does not halve the window.
        recent = [old for old in earlier if counters.steady_s - old.steady_s <= WINDOW_S + 0.5]
        kept = (*(recent or earlier[-1:]), counters)
        available_mib = tuple(each for each in self.available_mib if each[0] >= kept[0].steady_s)
        return Window(kept, available_mib).after_glance(counters.steady_s, limit)

    @property
    def step_s(self) -> float:
        """The time between the last two samples."""
        return self.counters[-1].steady_s - self.counters[-2].steady_s if self.counters[1:] else 0

    @property
    def lowest_mib(self) -> int:
        return min(mib for _, mib in self.available_mib)


def pressure_under(limit: Limit | None, window: Window) -> Pressure:
    """The rates in the cgroup that limits the jobs. If no cgroup does, the rates of the machine."""
    machine = _pressure(window.counters)
    cgroup = limit.counters.cgroup if limit and limit.counters else None
    if cgroup is None:
        return machine
    inside = _pressure(
        [each.inside for each in window.counters if each.inside and each.inside.cgroup == cgroup]
    )
    if inside.swap_pressure is not None:
        return inside
    # Older kernels count swapping only for the whole machine.
    return attr.evolve(
        inside, swap_in_mib_per_s=machine.swap_in_mib_per_s, swap_out_mib_per_s=machine.swap_out_mib_per_s
    )


def _pressure(history: Sequence[Counters]) -> Pressure:
    if len(history) < 2:
        return Pressure()
    first, last = history[0], history[-1]
    elapsed_s = last.steady_s - first.steady_s

    def rate(before: float | None, after: float | None) -> float | None:
        if before is None or after is None or after < before:  # a counter that falls has been reset
            return None
        return (after - before) / elapsed_s

    stalled, kills = rate(first.stalled_s, last.stalled_s), rate(first.oom_kills, last.oom_kills)
    # The machine kills only after some process has waited for a free page.
    nobody_waited = rate(first.allocation_stalls, last.allocation_stalls) == 0
    # A job at its own limit adds to its parent's scanning, though the parent lacks nothing.
    is_within_limit = rate(first.limit_hits, last.limit_hits) == 0
    all_stalled = rate(first.all_stalled_s, last.all_stalled_s)
    return Pressure(
        swap_in_mib_per_s=rate(first.swapped_in_mib, last.swapped_in_mib),
        swap_out_mib_per_s=rate(first.swapped_out_mib, last.swapped_out_mib),
        reread_mib_per_s=rate(first.reread_mib, last.reread_mib),
        scan_mib_per_s=0 if is_within_limit else rate(first.scanned_mib, last.scanned_mib),
        stall_percent=None if stalled is None else round(min(100.0, 100 * stalled), 1),
        oom_kills=None if kills is None else round(kills * elapsed_s),
        kills_at_own_limit=bool(kills and (nobody_waited or rate(first.limit_ooms, last.limit_ooms))),
        all_stalled_percent=None if all_stalled is None else 100 * all_stalled,
    )
