"""How much a node that pauses can count on its swap."""

from __future__ import annotations

from typing import NamedTuple

from hawkeye_mem.decisions.health.starvation import Health
from hawkeye_mem.decisions.health.thresholds import thresholds_for
from hawkeye_mem.sample import Sample
from hawkeye_mem.settings import Settings


class Swap(NamedTuple):
    room_mib: int = 0  # free, less a margin that lasts until an eviction has landed
    takes_growth: bool = False  # so no job is killed, however fast it grows
    is_enough: bool = False  # for a pause to bring the reserve back


def swap_of(sample: Sample, health: Health, settings: Settings) -> Swap:
    room_mib = sample.memory.disk_swap_free_mib - health.thresholds.low_mib
    if not settings.pauses or sample.unasked or room_mib <= 0:
        return Swap()
    is_enough = health.limit.mib + room_mib >= health.thresholds.reserve_mib
    # A job keeps the limits that it started under.
    return Swap(room_mib, is_enough and all(use.may_swap for use in sample.uses), is_enough)


def lack_for_pauses(sample: Sample, settings: Settings) -> str | None:
    """Why this node can never pause a job, and the cure."""
    memory, capacity_mib = sample.memory, sample.memory.capacity_mib or 0
    if sample.unasked:
        return "it needs condor_status -direct"
    if memory.disk_swap_mib > thresholds_for(capacity_mib, settings).low_mib:
        return None
    if memory.disk_swap_mib:
        lack = f"jobs have only {memory.disk_swap_mib} MB of swap"
    elif memory.zram_mib:
        lack = "the only swap is zram, which is in RAM"
    else:
        lack = "jobs have no swap"
    return f"{lack}: add {capacity_mib - memory.disk_swap_mib} MB on disk"
