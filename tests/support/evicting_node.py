"""Samples of a node that evicts."""

from hawkeye_mem.base.units import Size
from hawkeye_mem.sample import JobFacts
from tests.support.samples import (
    busy,
    report,
    sample,
    settings_with,
)

EVICTING = settings_with(evict=True, reserve=Size(mib=400), polling_s=1)
OLD, MIDDLE, YOUNG = (busy(number, started_s=-age_s) for number, age_s in ((1, 9000), (2, 3000), (3, 300)))
EQUAL = dict.fromkeys(("slot1", "slot2", "slot3"), 500)
ONCE = JobFacts(1000, can_run_again=False)
THRASHING = {"swapped_in_mib": 20, "scanned_mib": 200}


def named(*samples, settings=EVICTING):
    return [victim.slot_name for victim in report(*samples, settings=settings).evictions.victims]


def falling(*available_mib, slots=(OLD, MIDDLE, YOUNG), used=EQUAL):
    return [sample(mib, slots, at_s=at_s, used=used) for at_s, mib in enumerate(available_mib)]
