"""A node that lends is held to what its slots have under stock HTCondor."""

from __future__ import annotations

from collections.abc import Sequence

from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib
from hawkeye_mem.sample import Kind, Sample
from hawkeye_mem.settings import Settings


def awaits_raise(sample: Sample, settings: Settings) -> bool:
    """The files raise MEMORY, and the running startd is older than that."""
    slots = sample.slots or ()
    is_known = bool(slots) and not sample.unasked
    return is_known and settings.site.raises_memory and not any(slot.raised_mib for slot in slots)


def lends(sample: Sample, settings: Settings) -> bool:
    """Until the restart that raises MEMORY, only slots that the site has made larger than RAM can gain."""
    if not settings.lends or sample.unasked:
        return False
    return not awaits_raise(sample, settings) or _stock_mib(sample) > (sample.memory.capacity_mib or 0)


def most_use_mib(sample: Sample, settings: Settings) -> int | None:
    """The most that the jobs may really use together. What the site keeps from them is not ours to lend."""
    if not settings.knobs.overcommit or not sample.slots or sample.unasked or not sample.memory.total_mib:
        return None
    return min(_stock_mib(sample), sample.memory.total_mib - settings.site.reserved_mib)


def within_stock_mib(usable_mib: int, sample: Sample, settings: Settings) -> int:
    if (most_mib := most_use_mib(sample, settings)) is None:
        return usable_mib
    return min(usable_mib, most_mib - sum(use.taken_mib for use in sample.uses))


def unlent_mib(usable_mib: int, demands: Sequence[Demand]) -> dict[int, int]:
    """By SlotID: the largest request of a job that lends nothing, and so is charged all of it.

    Such jobs together keep to the stock size of each slot.
    """
    spare_mib = max(0, usable_mib - not_yet_used_mib(demands))
    slots = [demand.slot for demand in demands]
    parents = [demand for demand in demands if demand.slot.kind is not Kind.DYNAMIC]
    left_mib = {each.slot.slot_id: each.slot.total_mib - each.borrowed_mib for each in parents}
    for slot in slots:
        if slot.kind is Kind.DYNAMIC and (slot.keeps_request or slot.job is None):
            left_mib[slot.slot_id] -= slot.memory_mib
    for slot in slots:
        if slot.kind is Kind.PARTITIONABLE:
            left_mib[slot.slot_id] = min(left_mib[slot.slot_id], spare_mib)
    return left_mib


def _stock_mib(sample: Sample) -> int:
    slots = sample.slots or ()
    return sum(slot.total_mib for slot in slots if slot.kind is not Kind.DYNAMIC and not slot.backfill)
