"""What is made of the startd's answers."""

from hawkeye_mem.probes.htcondor.claims import slots_with_jobs
from hawkeye_mem.probes.htcondor.slots import SLOT_COLUMNS, slots_in
from tests.support.slot_ads import ad


def test_a_slots_total_does_not_depend_on_what_the_ad_calls_its_total():
    ads = [
        ad("slot1", "Partitionable", 2488, TotalSlotMemory=1000),
        ad("slot1_1", "Dynamic", 512, TotalSlotMemory=1000),
        ad("slot2", "Static", 1000, TotalSlotMemory=333, State='"Claimed"'),
        ad("slot3", "Static", 700),
        ad("slot4", "Partitionable", 2232, TotalSlotMemory=1000, BackfillSlot="true"),
        ad("slot4_1", "Dynamic", 256, BackfillSlot="true"),
    ]
    assert [slot.total_mib for slot in slots_in(ads)] == [3000, 512, 1000, 700, 4000, 256]


def with_job(job_id):
    slot = ad("slot1", "Static", 9000, Activity='"Busy"', GlobalJobId=f'"{job_id}"')
    claim = {
        "IsClaim": "true",
        "GlobalJobId": f'"{job_id}"',
        "JobRequestMB": "4000",
        "JobIsParallel": "false",
    }
    return slots_with_jobs([slot, claim], SLOT_COLUMNS)


def test_what_is_kept_of_a_job_names_no_access_point():
    (first,) = slots_in(with_job("ap#12.0#1"))
    assert first.job.request_mib == 4000
    assert "ap#" not in str(with_job("ap#12.0#1"))
