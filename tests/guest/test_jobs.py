"""Jobs in real cgroups: their size, and who is held for it."""

import re
import time

import pytest

from tests.support.guest import record, run, swap
from tests.support.pool import RUNNING, Pool, partitionable
from tests.support.waiting import stays, wait_for

INTERVAL_S = 5
SITE = {
    **partitionable(4),
    "HAWKEYE_MEM_HOLD_FACTOR": 2,
    "STARTD.POLLING_INTERVAL": 2,
    "DISABLE_SWAP_FOR_JOB": False,
    "MODIFY_REQUEST_EXPR_REQUESTMEMORY": "RequestMemory",
}


@pytest.fixture(scope="module")
def running_pool():
    with swap(), Pool(SITE) as pool:
        yield pool.wait_until_advertised()


@pytest.fixture
def pool(running_pool):
    yield running_pool
    running_pool.remove_jobs()


def test_a_runaway_is_held_within_10_s_and_its_neighbour_finishes(pool):
    neighbour = pool.submit("take:200 sleep:25", request_memory=256)
    runaway = pool.submit("grow:1500,20 sleep:600", request_memory=100)
    (held,) = wait_for(runaway.held, "the hold")
    (passed_s,) = runaway.times("has-200")
    # The startd's decision counts, since emulated daemons take up to 5 s more to tell the schedd.
    (logged,) = re.findall(r"(?m)^(\S+ \S+) .*WANT_HOLD is TRUE", pool.log("StartLog"))
    moments_s = {
        "held by the startd": time.mktime(time.strptime(logged, "%m/%d/%y %H:%M:%S")),
        "stopped": runaway.notes()[0][-1][1],
        "held in the queue": held["EnteredCurrentStatus"],
    }
    record("runaway, after s", {name: round(at_s - passed_s) for name, at_s in moments_s.items()})
    assert moments_s["held by the startd"] - passed_s <= 10
    assert "hawkeye-mem: the job used" in held["HoldReason"]
    assert "over its limit of 200 MB" in held["HoldReason"]
    wait_for(neighbour.finished, "the neighbour")


def test_a_small_excess_a_large_cache_and_shared_pages_are_not_held(pool):
    # With no hard limit the cache really stays, which is the harder case.
    pool.reconfigure_and_wait(CGROUP_MEMORY_LIMIT_POLICY="none")
    jobs = {
        400: pool.submit("take:400.52 mark:ready sleep:600", request_memory=400),
        0: pool.submit("cache:500 mark:ready sleep:600", request_memory=100),
        150: pool.submit("take:150 mark:ready fork:8 sleep:600", request_memory=200),
    }
    for touched_mib, cluster in jobs.items():
        wait_for(lambda cluster=cluster: cluster.times("ready"), "the job")
        slot, expected = cluster.slot(), pytest.approx(touched_mib + 8, abs=10)
        wait_for(lambda slot=slot, expected=expected: pool.value("SlotRssMB", slot) == expected, "its size")
    stays(
        lambda: all(cluster.queue()[0]["JobStatus"] == RUNNING for cluster in jobs.values()),
        "all three run",
        for_s=2 * INTERVAL_S,
    )


def test_our_figure_follows_a_growing_job_within_one_interval(pool):
    jobs = pool.submit("take:50 sleep:12 take:250 mark:grown sleep:600", request_memory=400)
    slot = jobs.slot()
    (grown_s,) = wait_for(lambda: jobs.times("grown"), "the job to grow")
    lags_s = {}
    while len(lags_s) < 2 and time.time() < grown_s + 20:
        asked_s = time.time()
        row = pool.slots("SlotRssMB", "MemoryUsage")[slot]
        for name in ("SlotRssMB", "MemoryUsage"):
            if (row[name] or 0) >= 295:
                lags_s.setdefault(name, round(asked_s - grown_s, 1))
    record("lag of a job's size, s", {"MemoryUsage": "over 20", **lags_s})
    assert lags_s["SlotRssMB"] <= INTERVAL_S + 1  # and the second that one look takes


def test_under_hidepid_jobs_are_measured_by_their_cgroups(pool):
    jobs = pool.submit("take:120 sleep:600", request_memory=200)
    slot = jobs.slot()
    run("mount", "-o", "remount,hidepid=2", "/proc")
    try:
        pool.reconfigure_and_wait()
        wait_for(lambda: pool.value("SlotRssMB", slot) == pytest.approx(124, abs=10), "its size")
        assert "warning  hidepid" in pool.hawkeye_mem("check", user=None).stdout
    finally:
        run("mount", "-o", "remount,hidepid=0", "/proc")
