"""Whether a node that pauses can count on its swap. docs/rules.md states the rules for admins."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.health import signs
from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.pressure import Pressure, Window, pressure_under
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.sample import Counters, Sample
from hawkeye_mem.settings import Settings

# With less swap than this share of RAM, pausing finished queues 2 to 13% later than lending, in the model.
_LEAST_SHARE = 1 / 6
# The kernel's first pass over RAM frees next to nothing, since it spares each page that was lately used.
_PASSES_TO_JUDGE = 2
# Of what was scanned. In guests, later passes swapped out a tenth to a third, and under 2% of pinned pages.
_LEAST_SWAPPED_SHARE = 0.05
STUCK_S = 120  # for which only the running jobs' pages went to swap. The kernel takes their cold pages first
DISTRUST_S = 1800  # after a pause has failed, the node evicts for this long


class Swap(NamedTuple):
    is_usable: bool = False  # jobs' pages can go there and come back
    room_mib: int = 0  # free, less a margin that lasts until an eviction has landed
    is_enough: bool = False  # for a pause to bring the reserve back
    takes_growth: bool = False  # of every job, so no job is killed, however fast it grows


class SwapWatch(NamedTuple):
    """A check that a pause frees memory. Pages can be pinned in ways that no counter shows."""

    paused_mib: int = 0  # what the paused jobs have in RAM
    moved_steady_s: float = math.inf  # when that figure last moved, or had no need to
    failed_steady_s: float = -math.inf
    scan_start: Counters | None = None  # the totals before the passes that we judge next

    def after(
        self, sample: Sample, paused: Collection[Track], health: Health, pressure: Pressure
    ) -> SwapWatch:
        counters = sample.counters
        now_s, paused_mib = counters.steady_s, sum(track.used_mib for track in paused)
        is_pressed = signs.needs_pages(health.limit.mib, pressure, health.thresholds)
        if not is_pressed or paused_mib < health.thresholds.notable_mib:
            return SwapWatch(paused_mib, now_s, self.failed_steady_s, counters)

        may_have_moved = paused_mib != self.paused_mib or sample.jobs is None
        moved_s = now_s if may_have_moved else self.moved_steady_s
        is_stuck = now_s - moved_s >= STUCK_S

        scan_start = self.scan_start or counters
        share = _swapped_share(scan_start, counters, health.limit)
        is_futile = share is not None and share < _LEAST_SWAPPED_SHARE

        failed_s = now_s if is_stuck or is_futile else self.failed_steady_s
        return SwapWatch(paused_mib, moved_s, failed_s, scan_start if share is None else counters)


def _swapped_share(first: Counters, last: Counters, limit: Limit) -> float | None:
    """The share of the pages scanned between two samples that went to swap. None if too few were scanned."""
    # The machine's own count, since older kernels keep none for a cgroup.
    if first.swapped_out_mib is None or last.swapped_out_mib is None or last.steady_s <= first.steady_s:
        return None
    scan_mib_per_s = pressure_under(limit, Window((first, last))).scan_mib_per_s or 0
    scanned_mib = scan_mib_per_s * (last.steady_s - first.steady_s)
    if scanned_mib < _PASSES_TO_JUDGE * limit.capacity_mib:
        return None
    return (last.swapped_out_mib - first.swapped_out_mib) / scanned_mib


def swap_of(
    sample: Sample, tracks: Mapping[str, Track], health: Health, watch: SwapWatch, settings: Settings
) -> Swap:
    if not settings.pauses or lack_for_pauses(sample):
        return Swap()
    if sample.counters.steady_s - watch.failed_steady_s < DISTRUST_S:
        return Swap(is_usable=True)
    room_mib = max(0, sample.memory.disk_swap_free_mib - health.thresholds.low_mib)
    is_enough = room_mib > 0 and health.limit.mib + room_mib >= health.thresholds.reserve_mib
    can_all_swap = not any(track.why_not_swapped for track in tracks.values())
    return Swap(True, room_mib, is_enough, is_enough and can_all_swap)


def lack_for_pauses(sample: Sample) -> str | None:
    """Why this node can pause no job, and the cure. None if it can."""
    memory, capacity_mib = sample.memory, sample.memory.capacity_mib or 0
    if sample.unasked:
        return "it needs condor_status -direct"
    if memory.disk_swap_mib >= _LEAST_SHARE * capacity_mib:
        return (
            "vm.swappiness is 0, so the kernel kills before it swaps: set it to 1 or more"
            if memory.avoids_swap
            else None
        )
    if memory.disk_swap_mib:
        lack = f"jobs have only {memory.disk_swap_mib} MB of swap"
    elif memory.zram_mib:
        lack = "the only swap is zram, which is in RAM"
    else:
        lack = "jobs have no swap"
    return f"{lack}: add {capacity_mib - memory.disk_swap_mib} MB on disk"
