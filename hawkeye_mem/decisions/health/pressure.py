"""Rates over about the last ten seconds, from the kernel's running totals."""

from __future__ import annotations

import attr

from hawkeye_mem.sample import Counters

WINDOW_S = 10
THRASHING_MIB_PER_S = 10  # a thrashing 2 GB guest swaps in 18 MB/s, and as much out

History = tuple[Counters, ...]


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


def remember(history: History, counters: Counters) -> History:
    """Keep the readings inside the window, and always the one before this."""
    earlier = [old for old in history if old.steady_s < counters.steady_s]
    # Half a second over, so that at an interval of 5 s jitter does not halve the window.
    recent = [old for old in earlier if counters.steady_s - old.steady_s <= WINDOW_S + 0.5]
    return (*(recent or earlier[-1:]), counters)


def pressure(history: History) -> Pressure:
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


def pressure_in(history: History, cgroup: str | None) -> Pressure:
    """Under a cgroup's limit, or with None on the machine. `history` is the machine's."""
    machine = pressure(history)
    if cgroup is None:
        return machine
    inside = pressure(tuple(each.inside for each in history if each.inside and each.inside.cgroup == cgroup))
    if inside.swap_pressure is not None:
        return inside
    # Older kernels count swapping only for the whole machine.
    return attr.evolve(
        inside, swap_in_mib_per_s=machine.swap_in_mib_per_s, swap_out_mib_per_s=machine.swap_out_mib_per_s
    )
