"""A node that lends has raised MEMORY. These hold it to what its slots would have under stock HTCondor."""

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
    return min(
        room_mib, settings.stock_mib - sum(use.taken_mib for use in (sample.jobs or {}).values() if use)
    )
