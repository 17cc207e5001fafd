"""Eviction and lending where memory really runs out."""

import contextlib
import time

import pytest

from tests.support.guest import Program, record, swap, vmstat
from tests.support.hog import available_mib
from tests.support.pool import Pool, htcondor_version, partitionable
from tests.support.waiting import stays, wait_for

SITE = {
    **partitionable(8),
    "MAXJOBRETIREMENTTIME": 86400,
    "NEGOTIATOR_INTERVAL": 5,
    "UPDATE_INTERVAL": 10,
    "PERIODIC_EXPR_INTERVAL": 10,
    "HAWKEYE_MEM_SETTLE": 10,
}


@pytest.fixture(scope="module")
def shared_pool():
    pool = Pool({**SITE, "HAWKEYE_MEM_OVERCOMMIT": True, "HAWKEYE_MEM_EVICT": True})
    pool.install()
    pool.set_up("--access-point", "--retry")
    with pool:
        pool.wait_until_advertised().reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=False)
        yield pool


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


def eight_lenders(pool, steps):
    """They run in room for four, and go on with these steps when the returned file exists."""
    # A node that has just evicted, or has seen jobs use their whole requests, would lend little.
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=True)
    pool.sampler().kill()
    (pool.folder / "log/HawkeyeMemState").unlink(missing_ok=True)
    pool.wait_for_sample(after_s=1)
    signal = pool.folder / f"jobs/grow-{time.time()}"
    jobs = pool.submit(f"take:15 until:{signal} {steps}", request_memory=384, count=8)
    wait_for(lambda: jobs.started() == 8, "all eight to run", 240)
    return jobs, signal


def test_eight_jobs_that_all_take_their_loans_back_all_finish(pool):
    jobs, signal = eight_lenders(pool, "grow:350,10")
    kills, before = vmstat("oom_kill"), pool.value("MemoryEvictions")
    signal.touch()
    wait_for(lambda: jobs.finished() == 8, "every job to finish", 400)
    evicted = pool.value("MemoryEvictions") - before
    record("eight jobs grow to their requests", {"evicted": evicted, "OOM kills": vmstat("oom_kill") - kills})
    assert evicted > 0


def test_with_the_sampler_stopped_lenders_that_take_all_at_once_are_killed_and_retried(pool):
    jobs, signal = eight_lenders(pool, "take:300 sleep:5")
    kills, sampler = vmstat("oom_kill"), pool.sampler()
    sampler.suspend()
    signal.touch()
    wait_for(lambda: vmstat("oom_kill") > kills, "a kill")
    sampler.resume()
    wait_for(lambda: jobs.finished() == 8, "every job to finish, with no one's help", 400)
    assert jobs.started() > 8


def test_control_without_eviction_the_growing_owner_gets_a_job_killed(pool):
    kills = vmstat("oom_kill")
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=False, HAWKEYE_MEM_EVICT=False)
    with three_jobs_and_an_owner_who_outgrows_the_rest(pool):
        wait_for(lambda: vmstat("oom_kill") > kills, "a kill")
