"""Samples of a node that pauses."""

import attr

from hawkeye_mem.base.units import Size
from hawkeye_mem.sample import JobFacts
from tests.support import samples
from tests.support.samples import busy, settings_with, static, use

PAUSING = settings_with(pause=True, reserve=Size(mib=400), polling_s=1)
OLD, MIDDLE, YOUNG = (busy(number, 4000, -age_s) for number, age_s in ((1, 9000), (2, 3000), (3, 300)))
ONCE = JobFacts(4000, can_run_again=False)


def with_swap(sample, free_mib=16000, size_mib=16384, **fields):
    memory = attr.evolve(sample.memory, disk_swap_mib=size_mib, disk_swap_free_mib=free_mib, **fields)
    return attr.evolve(sample, memory=memory)


def at(at_s, available_mib, *used, slots=(OLD, MIDDLE, YOUNG), free_mib=16000, counters=None):
    uses = dict(zip((slot.name for slot in slots), used or [2000] * 3))
    return with_swap(
        samples.sample(available_mib, [*slots, static(9)], at_s, uses, counters=counters), free_mib
    )


def report(*each, settings=PAUSING):
    return samples.report(*each, settings=settings)


def fates(*each, settings=PAUSING):
    """The slots whose jobs are paused, and those whose jobs are evicted."""
    evictions = report(*each, settings=settings).evictions
    return sorted(evictions.paused), [victim.slot_name for victim in evictions.victims]


def job(slot, facts):
    return attr.evolve(slot, job=facts)


SHORT = at(0, 100)
PAGED_OUT = use(0, swap_mib=2000)
