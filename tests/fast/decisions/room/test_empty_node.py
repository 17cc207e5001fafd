"""What the node could give one job, if it had no other job."""

import attr
import pytest

from hawkeye_mem.base.units import Size
from hawkeye_mem.sample import Desktop, Logins, Memory, Share
from tests.support.samples import partitionable, report, sample, settings_with, slot_ad, static, value

RAM_MIB, RESERVE_MIB, LOW_MIB = 10000, 200, 1000
ENFORCING = settings_with(enforce=True)


def node(system_mib, slots=None, at_s=0, job_mib=0, desktop_mib=0, **fields):
    held_mib = system_mib + job_mib + desktop_mib
    memory = Memory(RAM_MIB, RAM_MIB - held_mib, RAM_MIB - held_mib, anonymous_mib=held_mib)
    slots = slots or partitionable(1, RAM_MIB, *[RAM_MIB // 2] * bool(job_mib))
    used = {slot.name: job_mib for slot in slots if slot.running}
    now = sample(0, slots, at_s, used, desktop=Desktop(desktop_mib, 0, 0), **fields)
    return attr.evolve(now, memory=memory)


def enforces(now, settings=ENFORCING):
    """For each slot. The startd, which reads the ad, must agree."""
    last = report(now, settings=settings)
    found = [last.enforces_on(slot) for slot in now.slots]
    assert found == [value(slot_ad(last, slot), "HawkeyeMemEnforce") for slot in now.slots]
    return found


def test_an_empty_and_healthy_node_takes_any_job_and_still_tells_its_room():
    assert enforces(node(LOW_MIB - 1)) == [False]
    assert report(node(300), settings=ENFORCING).room_mib(None) == RAM_MIB - 300 - RESERVE_MIB


@pytest.mark.parametrize(
    "now",
    [
        pytest.param(node(LOW_MIB), id="the system holds the low mark"),
        pytest.param(node(400, desktop_mib=600), id="with the desktop's programs"),
        pytest.param(node(100, logins=Logins(True, 1)), id="someone is logged in"),
        pytest.param(attr.evolve(node(0), memory=Memory(RAM_MIB, 8000, 8000)), id="the holders are unknown"),
        pytest.param(
            attr.evolve(node(0), memory=Memory(RAM_MIB, 8000, 8000, anonymous_mib=0)), id="a balloon"
        ),
        pytest.param(node(100, neighbours=(Share("RAM", RAM_MIB, 500, 0, 500),)), id="another startd's job"),
    ],
)
def test_where_others_hold_the_memory_every_job_needs_room(now):
    assert enforces(now) == [True]


def test_a_large_reserve_is_kept_on_an_empty_node_too():
    assert enforces(node(100), settings_with(enforce=True, reserve=Size(mib=RESERVE_MIB + LOW_MIB))) == [True]


def test_the_first_claim_ends_the_exemption_before_the_next_sample():
    last = report(node(100), settings=ENFORCING)
    assert value(slot_ad(last, partitionable(1, RAM_MIB, 1)[0]), "HawkeyeMemEnforce") is True


def test_a_claim_for_the_whole_node_may_run_its_next_job():
    assert enforces(node(100, partitionable(1, RAM_MIB, RAM_MIB), job_mib=3000)) == [True, False]
    assert enforces(node(100, job_mib=3000)) == [True, True]


def test_of_two_slots_for_the_whole_node_only_one_takes_any_job():
    assert enforces(node(100, [static(1, RAM_MIB), static(2, RAM_MIB), static(3)])) == [False, True, True]


def ceiling_mib(*samples):
    return report(*samples, settings=ENFORCING).ceiling_mib


def test_the_ceiling_is_the_room_without_the_jobs_and_the_desktop():
    assert ceiling_mib(node(2000, job_mib=3000, desktop_mib=4000)) == RAM_MIB - 2000 - RESERVE_MIB


def test_a_program_that_takes_much_counts_as_the_system_only_after_an_hour():
    assert ceiling_mib(node(500), node(6000, at_s=3599)) == RAM_MIB - 500 - RESERVE_MIB
    assert ceiling_mib(node(500), node(6000, at_s=3600)) == RAM_MIB - 6000 - RESERVE_MIB
    assert ceiling_mib(node(6000)) == RAM_MIB - RESERVE_MIB - LOW_MIB


def test_the_ceiling_blames_no_system_for_jobs_that_cannot_be_measured():
    memory = Memory(RAM_MIB, 900, 900, huge_pages_mib=2000, kernel_mib=300)
    assert ceiling_mib(attr.evolve(node(0), memory=memory, jobs=None)) == RAM_MIB - 2300 - RESERVE_MIB


def test_the_ceiling_stays_under_a_cgroups_limit():
    memory = Memory(RAM_MIB, 9000, 9000, cgroup_limit_mib=5000, cgroup_room_mib=4800)
    assert ceiling_mib(attr.evolve(node(0, desktop_mib=900), memory=memory)) == 4800 - 100
