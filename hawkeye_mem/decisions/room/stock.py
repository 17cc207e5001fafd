"""A node that lends is held to what its slots have under stock HTCondor."""

from __future__ import annotations

from hawkeye_mem.sample import Kind, Sample
from hawkeye_mem.settings import Settings


def awaits_raise(sample: Sample, settings: Settings) -> bool:
    """Whether the files raise MEMORY, and the running startd has not been restarted since."""
    slots = sample.slots or ()
    is_known = bool(slots) and not sample.unasked
    return is_known and settings.site.raises_memory and not any(slot.raised_mib for slot in slots)


def lends(sample: Sample, settings: Settings) -> bool:
    """Whether the node can lend now."""
    # Until the restart that raises MEMORY, only slots that the site has made larger than RAM can gain.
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


def _stock_mib(sample: Sample) -> int:
    slots = sample.slots or ()
    return sum(slot.total_mib for slot in slots if slot.kind is not Kind.DYNAMIC and not slot.backfill)
