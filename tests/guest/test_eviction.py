"""Eviction and lending where memory really runs out."""

import contextlib
import time

import pytest

from tests.support.guest import Program, record, swap, vmstat
from tests.support.hog import available_mib
from tests.support.pool import EVICT, OVERCOMMIT, Pool, htcondor_version, partitionable
from tests.support.waiting import stays, wait_for

SITE = {
    **partitionable(8),
    "MAXJOBRETIREMENTTIME": 86400,
    "NEGOTIATOR_INTERVAL": 5,
    "UPDATE_INTERVAL": 10,
    "HAWKEYE_MEM_SETTLE": 10,
}


@pytest.fixture(scope="module")
def shared_pool():
    with Pool({**SITE, **OVERCOMMIT, "HAWKEYE_MEM_OVERCOMMIT": False, **EVICT}) as pool:
        yield pool.wait_until_advertised()


@pytest.fixture
def pool(shared_pool):
    wait_for(lambda: shared_pool.value("MemoryStarved") is False, "the node to be open", 180)
    yield shared_pool
    shared_pool.remove_jobs()


@contextlib.contextmanager
def three_jobs_and_an_owner_who_outgrows_the_rest(pool):
    signal = pool.folder / f"jobs/grow-{time.time()}"
    with Program(f"leave:1600 mark:ready until:{signal} grow:520,25 mark:grown sleep:600") as owner:
        owner.reached("ready")
        old = pool.submit("take:400 mark:up sleep:600", request_memory=420)
        wait_for(lambda: old.times("up"), "the old job")
        young = pool.submit("take:400 mark:up sleep:600", request_memory=420, count=2)
        wait_for(lambda: len(young.times("up")) == 2, "the young jobs")
        signal.touch()
        yield old, young, owner


def test_a_growing_owner_costs_one_young_job_its_run_and_nothing_is_killed(pool):
    kills, before = vmstat("oom_kill"), pool.value("MemoryEvictions")
    with three_jobs_and_an_owner_who_outgrows_the_rest(pool) as (old, young, owner):
        owner.reached("grown")
        wait_for(
            lambda: sorted(ad["JobStatus"] for ad in young.queue()) == [1, 2], "one young job to be idle"
        )
        stays(lambda: young.started() == 2, "it does not come straight back", for_s=12)
        assert (vmstat("oom_kill") - kills, young.held(), old.is_running()) == (0, [], True)
        assert pool.value("MemoryEvictions") == before + 1
        assert " evicted: job " in pool.log("HawkeyeMemLog")
        if htcondor_version() >= (25, 2, 1):
            assert "made room for programs outside HTCondor" in " ".join(
                pool.answer("why", young.cluster)["notes"]
            )
            assert pool.answer("report")["incidents"]["by_cause"]["evicted"] == 1


def test_a_thrashing_node_recovers(pool):
    with swap():
        jobs = pool.submit("take:600 mark:up churn:600", request_memory=640)
        wait_for(lambda: jobs.times("up"), "the job")
        kills, before, started_s = vmstat("oom_kill"), pool.value("MemoryEvictions"), time.time()
        with Program(f"take:{available_mib() + 150} mark:up churn:600") as owner:
            owner.reached("up")
            wait_for(lambda: jobs.queue() == [{"JobStatus": 1}], "the job to be idle", 180)
            wait_for(lambda: pool.value("MemoryStarved") is False, "the node to recover", 180)
            record("thrashing, until recovered", {"seconds": round(time.time() - started_s)})
            assert (vmstat("oom_kill") - kills, pool.value("MemoryEvictions") - before) == (0, 1)


def test_eight_jobs_that_all_take_their_loans_back_are_evicted_and_not_killed(pool):
    # An emulated startd that shares its cores with eight growing jobs can take 10 s over an eviction.
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=True, HAWKEYE_MEM_RESERVE=250)
    signal, kills, before = pool.folder / "jobs/grow", vmstat("oom_kill"), pool.value("MemoryEvictions")
    steps = f"take:15 until:{signal} grow:350,4 sleep:600"
    jobs = pool.submit(steps, request_memory=384, count=8)
    wait_for(lambda: jobs.started() == 8, "all eight to run, in room for three", 240)
    assert sum(at_s < jobs.times("start")[0] + 10 for at_s in jobs.times("start")) <= 4
    signal.touch()
    wait_for(lambda: len(jobs.times("has-300")) >= 3, "those that stay to have grown", 240)
    evicted = pool.value("MemoryEvictions") - before
    record("eight jobs grow to their requests", {"evicted": evicted, "OOM kills": vmstat("oom_kill") - kills})
    assert (vmstat("oom_kill") - kills, jobs.held(), evicted >= 3) == (0, [], True)


def test_control_without_eviction_the_growing_owner_gets_a_job_killed(pool):
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=False, HAWKEYE_MEM_EVICT=False, HAWKEYE_MEM_RESERVE=None)
    kills = vmstat("oom_kill")
    with three_jobs_and_an_owner_who_outgrows_the_rest(pool):
        wait_for(lambda: vmstat("oom_kill") > kills, "a kill")
