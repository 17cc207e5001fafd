"""A node that lends has raised MEMORY. These hold it to what its slots would have under stock HTCondor."""

from collections.abc import Sequence

from hawkeye_mem.decisions.offers.promises import Demand, not_yet_used_mib
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Kind, Sample


def raised_mib(sample: Sample) -> int:
    """What the running startd has given its slots together."""
    slots = sample.slots or ()
    return sum(slot.total_mib for slot in slots if slot.kind is not Kind.DYNAMIC and not slot.backfill)


def real_share(sample: Sample, settings: Settings) -> float:
    """The part of each slot's Memory that is real."""
    if not settings.stock_mib or sample.unasked:
        return 1
    return settings.stock_mib / max(settings.stock_mib, raised_mib(sample))


def within_stock_mib(room_mib: int, sample: Sample, settings: Settings) -> int:
    """What the site keeps from its jobs, as by RESERVED_MEMORY, is not ours to lend."""
    if not settings.stock_mib:
        return room_mib
    return min(room_mib, settings.stock_mib - sum(use.taken_mib for use in sample.uses))


def unlent_mib(room_mib: int, demands: Sequence[Demand], share: float) -> dict[int, int]:
    """By SlotID: the largest request of a job that cannot run again, and so is charged all of it.

    Such jobs together keep to the real size of each slot, which is `share` of its Memory.
    """
    spare_mib = max(0, room_mib - not_yet_used_mib(demands))
    slots = [demand.slot for demand in demands]
    left_mib = {slot.slot_id: int(share * slot.total_mib) for slot in slots if slot.kind is not Kind.DYNAMIC}
    for slot in slots:
        if slot.kind is Kind.DYNAMIC and (slot.runs_once or slot.job is None):
            left_mib[slot.slot_id] -= slot.memory_mib
    for slot in slots:
        if slot.kind is Kind.PARTITIONABLE:
            left_mib[slot.slot_id] = min(left_mib[slot.slot_id], spare_mib)
    return left_mib
