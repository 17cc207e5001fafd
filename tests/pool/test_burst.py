"""One negotiation matches many jobs against one reading."""

import pytest

from tests.support.pool import partitionable, static
from tests.support.room import WITHOUT_RECHECK, available_mib, job_mib, leaving
from tests.support.waiting import stays, wait_for

JOB_MIB = job_mib(1280)
SETTLE_S = 3


def burst(pool, wait_s, run_s):
    pool.reconfigure_and_wait(**leaving(3.5 * JOB_MIB))
    steps = f"sleep:{wait_s} take:{JOB_MIB - 10} sleep:{run_s}"
    return pool.submit(steps, "needs-room.sub", count=30, request_memory=JOB_MIB)


@pytest.mark.alone
def test_a_partitionable_slot_starts_three_where_three_and_a_half_fit(start_pool):
    jobs = burst(start_pool(partitionable()), wait_s=2, run_s=2)
    wait_for(lambda: jobs.finished() >= 5, "jobs to end and others to take their place")
    assert jobs.most_at_once() == 3


@pytest.mark.alone
def test_static_slots_start_three_although_they_allocate_late(start_pool):
    jobs = burst(start_pool({**static(), "HAWKEYE_MEM_SETTLE": SETTLE_S}), wait_s=300, run_s=1)
    wait_for(lambda: jobs.started() >= 3, "three jobs")
    stays(lambda: jobs.started() == 3, "no fourth, however long they have used nothing", SETTLE_S + 12)


def test_control_a_plain_figure_lets_the_whole_burst_start(start_pool, layout):
    pool = start_pool(layout(), late=WITHOUT_RECHECK)
    room = f"TARGET.AvailMemoryMB - {available_mib() - int(3.5 * JOB_MIB)}"
    jobs = pool.submit("sleep:300", count=30, request_memory=JOB_MIB, requirements=f"{room} >= RequestMemory")
    wait_for(lambda: jobs.started() == 8, "a job on every core")
