"""Whether a node that pauses can count on its swap. docs/rules.md states the rules for admins."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.health import signs
from hawkeye_mem.decisions.health.pressure import Pressure
from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.sample import Sample
from hawkeye_mem.settings import Settings

# With less swap than this share of RAM, pausing finished queues 2 to 13% later than lending, in the model.
_LEAST_SHARE = 1 / 6
STUCK_S = 4  # for which no job's pages went to swap. The kernel is then about to kill
PAUSED_STUCK_S = 120  # for which only running jobs' pages went. The kernel takes their cold pages first
DISTRUST_S = 1800  # after either, the node evicts for this long


class Swap(NamedTuple):
    is_usable: bool = False  # jobs' pages can go there and come back
    room_mib: int = 0  # free, less a margin that lasts until an eviction has landed
    is_enough: bool = False  # for a pause to bring the reserve back
    takes_growth: bool = False  # of every job, so no job is killed, however fast it grows


class SwapWatch(NamedTuple):
    """Checks that memory comes back after a pause. Pages can be pinned in ways that no counter shows."""

    paused_mib: int = 0  # what the paused jobs have in RAM
    swapped_mib: int = 0  # what all jobs have in swap
    # When each figure last moved, or had no need to.
    paused_steady_s: float = math.inf
    swapped_steady_s: float = math.inf
    failed_steady_s: float = -math.inf

    def after(
        self,
        sample: Sample,
        tracks: Mapping[str, Track],
        paused: Collection[str],
        health: Health,
        pressure: Pressure,
    ) -> SwapWatch:
        now_s = sample.counters.steady_s
        paused_mib = sum(track.used_mib for name, track in tracks.items() if name in paused)
        swapped_mib = sum(track.swapped_mib for track in tracks.values())
        is_pressed = signs.needs_pages(health.limit.mib, pressure, health.thresholds)
        has_pages_to_go = is_pressed and paused_mib >= health.thresholds.notable_mib
        # While the jobs cannot be measured, any pages that go to swap are taken for theirs.
        have_gone = paused_mib != self.paused_mib if sample.jobs is not None else pressure.swap_out_mib_per_s
        is_well = have_gone or not has_pages_to_go
        paused_s = now_s if is_well else self.paused_steady_s
        swapped_s = now_s if is_well or swapped_mib != self.swapped_mib else self.swapped_steady_s
        has_failed = now_s - paused_s >= PAUSED_STUCK_S or now_s - swapped_s >= STUCK_S
        failed_s = now_s if has_failed else self.failed_steady_s
        return SwapWatch(paused_mib, swapped_mib, paused_s, swapped_s, failed_s)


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
