"""Pauses where memory really runs out, and a kernel that really pages."""

import contextlib
import resource
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.guest import SWAP_FILE, record, run, swap, vmstat
from tests.support.pool import Pool, partitionable
from tests.support.waiting import wait_for

SWAP_MIB = 3072
SITE = {
    **partitionable(8),
    "NEGOTIATOR_INTERVAL": 5,
    "UPDATE_INTERVAL": 10,
    "HAWKEYE_MEM_SETTLE": 10,
    "HAWKEYE_MEM_OVERCOMMIT": True,
    "HAWKEYE_MEM_PAUSE": True,
    "DISABLE_SWAP_FOR_JOB": True,  # the default from 24.7.3
}


@pytest.fixture(scope="module")
def pool():
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY,) * 2)  # the jobs inherit it
    pool = Pool(SITE)
    pool.install()
    with pool:
        pool.wait_until_advertised()
        assert "jobs have no swap: add 19" in pool.value("HawkeyeMemLost")
        with swap(SWAP_MIB):
            wait_for(lambda: pool.value("HawkeyeMemLost") is None, "the swap to be seen")
            yield pool
            pool.remove_jobs()


def test_four_lenders_that_take_more_than_there_is_each_finish_in_one_run(pool):
    mib, signal = int(1.7 * pool.value("AvailMemPerSlot") / 4), pool.folder / "jobs/grow"
    jobs = pool.submit(f"take:15 until:{signal} take:{mib} mark:up work:20", request_memory=mib + 64, count=4)
    wait_for(lambda: jobs.started() == 4, "all four to run", 240)
    kills, swapped_in, started_s = vmstat("oom_kill"), vmstat("pswpin"), time.time()
    signal.touch()
    wait_for(lambda: pool.value("MemoryPausedJobs"), "a pause", 120)
    wait_for(lambda: jobs.finished() == 4, "every job to finish", 500)
    swapped_in_mib = (vmstat("pswpin") - swapped_in) // 256
    log = pool.log("HawkeyeMemLog")
    figures = {"seconds": round(time.time() - started_s), "MB each": mib, "swapped in MB": swapped_in_mib}
    record("four lenders take 1.7 times the room", {**figures, "pauses": log.count(" paused: ")})
    assert (jobs.started(), vmstat("oom_kill") - kills, pool.value("MemoryEvictions")) == (4, 0, 0)
    # Thrashing would read each page back in every round.
    assert swapped_in_mib < 4 * mib
    wait_for(
        lambda: pool.value("MemoryStarved") is False and pool.value("AvailMemPerSlot") > mib, "room", 120
    )


def forget_the_past(pool):
    """A node that has just evicted lends little, and may distrust its swap."""
    pool.remove_jobs()
    old = wait_for(pool.sampler, "a sampler")
    old.kill()
    (pool.folder / "log/HawkeyeMemState").unlink(missing_ok=True)
    wait_for(lambda: pool.sampler() not in (old, None), "a new sampler")
    pool.wait_for_sample()
    wait_for(lambda: (pool.value("AvailMemPerSlot") or 0) > 1200, "an open node")


@contextlib.contextmanager
def four_lenders_that_grow(pool, case, first_step="sleep:0"):
    """Each grows by 6 MB/s towards 42% of the room. The block ends when one has it all, with none killed."""
    forget_the_past(pool)
    room_mib, signal = pool.value("AvailMemPerSlot"), pool.folder / f"jobs/grow-{time.time()}"
    mib, first_mib = int(0.42 * room_mib), int(0.15 * room_mib)  # the first part only saves the test time
    growth = f"grow:{first_mib},20 grow:{mib - first_mib},6"
    steps = f"{first_step} take:15 until:{signal} {growth} mark:up sleep:600"
    jobs = pool.submit(steps, request_memory=mib + 64, count=4)
    wait_for(lambda: jobs.started() == 4, "all four to run", 240)
    kills, logged = vmstat("oom_kill"), len(pool.log("HawkeyeMemLog"))
    signal.touch()
    yield lambda: pool.log("HawkeyeMemLog")[logged:]
    wait_for(lambda: jobs.times("up") or vmstat("oom_kill") > kills, "a job to have all its memory", 400)
    log = pool.log("HawkeyeMemLog")[logged:]
    figures = {"paused": log.count(" paused: "), "evicted": log.count(" evicted: ")}
    record(f"four lenders grow, {case}", {**figures, "OOM kills": vmstat("oom_kill") - kills})
    assert (vmstat("oom_kill") - kills, jobs.held()) == (0, [])


def test_jobs_that_lock_their_pages_are_evicted_in_time(pool):
    with four_lenders_that_grow(pool, "locked", "lock:0") as log:
        wait_for(lambda: "its memory is locked in RAM" in log(), "an eviction", 300)


def test_jobs_whose_pages_a_driver_has_pinned_are_evicted_in_time(pool):
    with four_lenders_that_grow(pool, "pinned", "pin:0") as log:
        wait_for(lambda: "its memory is locked in RAM" in log(), "an eviction", 300)
        assert " paused: " not in log()


def test_under_hidepid_pinned_jobs_are_evicted_in_time_too(pool):
    # The machine's count has each ordinary page, but io_uring counts a huge page as one.
    huge_pages = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    before = huge_pages.read_text().partition("[")[2].partition("]")[0]
    huge_pages.write_text("never")
    run("mount", "-o", "remount,hidepid=2", "/proc")
    try:
        with four_lenders_that_grow(pool, "pinned, hidepid", "pin:0") as log:
            wait_for(lambda: "its memory is locked in RAM" in log(), "an eviction", 300)
    finally:
        run("mount", "-o", "remount,hidepid=0", "/proc")
        huge_pages.write_text(before)


def test_where_the_kernel_avoids_swap_jobs_are_evicted_in_time(pool):
    swappiness = Path("/proc/sys/vm/swappiness")
    before = swappiness.read_text()
    swappiness.write_text("0")
    try:
        with four_lenders_that_grow(pool, "swappiness 0"):
            assert "vm.swappiness is 0" in pool.hawkeye_mem("check", check=False).stdout
    finally:
        swappiness.write_text(before)


def test_swap_that_goes_away_during_a_pause_kills_no_job(pool):
    with four_lenders_that_grow(pool, "before swapoff") as log:
        wait_for(lambda: " paused: " in log(), "a pause", 300)
    assert (pool.value("MemoryPausedJobs") > 0, pool.value("SwapUsedMB") > 100) == (True, True)
    kills = vmstat("oom_kill")
    try:
        # The pages fit only once we have evicted a job. Until then the kernel kills or refuses swapoff.
        while status := subprocess.run(["swapoff", SWAP_FILE]).returncode:
            kills += status == -9
            time.sleep(1)
        assert "swap could not take its memory" in log()
        assert vmstat("oom_kill") == kills
    finally:
        subprocess.run(["swapon", SWAP_FILE])


def resize_swap(pool, size_mib):
    pool.remove_jobs()
    run("swapoff", SWAP_FILE)
    run("mkswap", "--quiet", SWAP_FILE, size_mib * 1024)
    run("swapon", SWAP_FILE)


def test_swap_that_fills_during_a_pause_kills_no_job(pool):
    resize_swap(pool, 400)
    with four_lenders_that_grow(pool, "swap fills") as log:
        wait_for(lambda: "swap could not take its memory" in log(), "an eviction", 300)
        assert log().index(" paused: ") < log().index(" evicted: ")
    resize_swap(pool, SWAP_MIB)


def test_swap_is_no_way_round_a_limit(pool):
    forget_the_past(pool)
    job = pool.submit("take:200 sleep:600", request_memory=128)
    (held,) = wait_for(job.held, "a hold")
    assert "over its limit of 128 MB" in held["HoldReason"]
    assert pool.answer("why", job.cluster)["answer"] == "over_request"


def test_a_paused_job_goes_on_when_the_knob_goes_even_where_the_site_never_continues(pool):
    pool.reconfigure_and_wait(CONTINUE=False)
    jobs = pool.submit("take:150 mark:up beat:600", request_memory=192, count=2)
    wait_for(lambda: len(jobs.times("up")) == 2, "both jobs")
    pool.wait_for_sample()  # one that has their memory
    pool.reconfigure_and_wait(HAWKEYE_MEM_RESERVE=pool.value("AvailMemoryMB") + 70)
    wait_for(lambda: {"JobStatus": 7} in jobs.queue(), "a pause")
    assert len(pool.answer("status")["paused"]) == 1
    pool.reconfigure_files(HAWKEYE_MEM_PAUSE=None, HAWKEYE_MEM_RESERVE=None)
    pool.hawkeye_mem("setup", user=None)
    wait_for(lambda: jobs.queue() == [{"JobStatus": 2}] * 2, "both to run")
    assert jobs.started() == 2
