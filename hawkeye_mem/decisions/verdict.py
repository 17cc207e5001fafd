"""Is the node starved? docs/rules.md states each rule for admins."""

from __future__ import annotations

import attr

from hawkeye_mem.decisions.available import Available
from hawkeye_mem.decisions.holders import main_holder
from hawkeye_mem.decisions.pressure import THRASHING_MIB_PER_S, WINDOW_S, Pressure
from hawkeye_mem.sample import Sample

# A thrashing 2 GB guest shows 0.5% to 5% available, since the cache that it fights over counts.
LITTLE_PERCENT, LITTLE_AT_MOST_MIB = 10, 4096
# Machine-wide thrashing scans over 100 MB/s. A job at its own limit scans none.
RECLAIM_MIB_PER_S = 1
# Thrashing moves pages both ways. Pushing out cold pages, which harms nobody, moves them only out.
SWAP_IN_MIB_PER_S = THRASHING_MIB_PER_S // 2
STALL_PERCENT = 10  # thrashing on mapped files shows 50%
# PSI counts kswapd's own work, so a job that only pushes out old cache stalls up to 40%.
RETURNING_MIB_PER_S = 1


@attr.frozen
class Verdict:
    starved: bool
    reason: str
    since_s: int | None
    sign: str = ""  # the last sign of starvation, and when it was seen
    sign_steady_s: float = 0


def judge(
    previous: Verdict | None,
    sample: Sample,
    available: Available,
    lowest_mib: int,
    pressure: Pressure,
    reserve_mib: int,
    cooldown_s: float,
) -> Verdict:
    """`lowest_mib` is the least that was available during the window of `pressure`."""
    steady_s = sample.counters.steady_s
    holder = main_holder(sample)
    held_by = f"; most is held by {holder}" if holder else ""

    def since_s(starved: bool) -> int | None:
        return previous.since_s if previous and previous.starved == starved else sample.time_s

    if sign := _sign(available, lowest_mib, pressure, reserve_mib):
        return Verdict(True, sign + held_by, since_s(True), sign + held_by, steady_s)
    if previous and previous.starved and steady_s - previous.sign_steady_s < cooldown_s:
        return attr.evolve(previous, reason=f"cooling down for {cooldown_s:g} s after: {previous.sign}")
    return Verdict(False, f"{_figure(available)}, starved below {reserve_mib // 2}{held_by}", since_s(False))


def is_short(available_mib: int, reserve_mib: int) -> bool:
    """Half, because jobs that take all that was offered leave the whole reserve: full is not starved."""
    return available_mib < reserve_mib // 2


def _sign(available: Available, lowest_mib: int, pressure: Pressure, reserve_mib: int) -> str | None:
    if is_short(available.mib, reserve_mib):
        return f"only {_figure(available)}, below {reserve_mib // 2} (half the reserve)"
    if (pressure.scan_mib_per_s or 0) < RECLAIM_MIB_PER_S:
        return None
    little_mib = min(available.capacity_mib * LITTLE_PERCENT // 100, LITTLE_AT_MOST_MIB)
    # A kill frees memory at once, so it is judged by the figure before it.
    if pressure.oom_kills and lowest_mib < little_mib:
        return f"OOM kills: {pressure.oom_kills}, with {lowest_mib} MB available, below {little_mib}"
    if available.mib < little_mib and (thrashing := _thrashing(pressure, little_mib)):
        return f"thrashing: {thrashing}, with {_figure(available)}"
    return None


def _thrashing(pressure: Pressure, little_mib: int) -> str | None:
    swap_in_mib_per_s, reread_mib_per_s = pressure.swap_in_mib_per_s or 0, pressure.reread_mib_per_s or 0
    if swap_in_mib_per_s >= SWAP_IN_MIB_PER_S:
        return f"swapping in {swap_in_mib_per_s:.0f} MB/s, limit {SWAP_IN_MIB_PER_S}"
    returning = swap_in_mib_per_s + reread_mib_per_s >= RETURNING_MIB_PER_S
    if (pressure.stall_percent or 0) >= STALL_PERCENT and (returning or pressure.reread_mib_per_s is None):
        return f"stalled {pressure.stall_percent:.0f}% of the time, limit {STALL_PERCENT}%"
    limit_mib_per_s = THRASHING_MIB_PER_S
    if pressure.stall_percent is not None:
        # PSI misses waits for cache that never stayed long enough to be active, which is what is left
        # when all of it is dropped and read again within the window.
        limit_mib_per_s = max(limit_mib_per_s, little_mib // WINDOW_S)
    if reread_mib_per_s >= limit_mib_per_s:
        return f"re-reading {reread_mib_per_s:.0f} MB/s of dropped cache, limit {limit_mib_per_s}"
    return None


def _figure(available: Available) -> str:
    return f"{available.mib} MB available" + (f" under {available.bound}" if available.bound else "")
