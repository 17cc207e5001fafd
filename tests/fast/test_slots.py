"""What is made of the startd's answers."""

from hawkeye_mem.probes.htcondor.claims import slots_with_jobs
from hawkeye_mem.probes.htcondor.slots import SLOT_COLUMNS, slots_in


def ad(name, kind, memory, **more):
    slot_id, _, dynamic_id = name.removeprefix("slot").partition("_")
    values = {"Name": f'"{name}@host"', "SlotType": f'"{kind}"', "SlotID": slot_id, "DSlotId": dynamic_id}
    return {name: str(value) for name, value in {**values, "Memory": memory, **more}.items()}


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
    claim = {"IsClaim": "true", "GlobalJobId": f'"{job_id}"', "JobRequestMB": "4000"}
    return slots_with_jobs([slot, claim], SLOT_COLUMNS)


def test_a_job_is_known_by_a_key_that_names_no_access_point():
    (first,), (second,) = slots_in(with_job("ap#12.0#1")), slots_in(with_job("ap2#12.0#1"))
    assert first.job.request_mib == 4000
    assert first.job.key != second.job.key
    assert "ap#" not in str(with_job("ap#12.0#1"))
