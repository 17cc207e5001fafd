"""Starved when the whole machine is, and never otherwise. A healthy node evicts nobody."""

import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.support.guest import Program, record, run, swap, vmstat
from tests.support.hog import available_mib
from tests.support.pool import Pool, htcondor_version, partitionable
from tests.support.waiting import wait_for

COOLDOWN_S = 8
PRESSURE = ("AvailMemoryMB", "MemoryStallPct", "SwapPressure")  # shown if the verdict does not come
SITE = {
    **partitionable(4),
    "HAWKEYE_MEM_ENFORCE": True,
    "HAWKEYE_MEM_EVICT": True,
    "HAWKEYE_MEM_COOLDOWN": COOLDOWN_S,
    "DISABLE_SWAP_FOR_JOB": False,
    "MODIFY_REQUEST_EXPR_REQUESTMEMORY": "RequestMemory",
    "UPDATE_INTERVAL": 10,
    "NEGOTIATOR_INTERVAL": 5,
}


@pytest.fixture(scope="module")
def running_pool():
    with Pool(SITE) as pool:
        yield pool.wait_until_advertised()


@pytest.fixture
def pool(running_pool):
    wait_for(lambda: running_pool.value("MemoryStarved") is False, "an open node")
    # The rates are over 10 s, so they may still hold what the last scenario did.
    wait_for(lambda: running_pool.value("SwapPressure") == 0, "the last scenario's swapping to pass")
    (running_pool.folder / "log/HawkeyeMemLog").unlink(missing_ok=True)
    yield running_pool
    running_pool.remove_jobs()


@pytest.fixture
def bystander(pool):
    """A job that could be evicted."""
    jobs = pool.submit("take:50 mark:up sleep:600")
    wait_for(lambda: jobs.times("up"), "the bystander")


def assert_never_starved(pool, for_s=0):
    """The log has every change, however brief, and every eviction."""
    pool.wait_for_sample(after_s=for_s)
    assert pool.log("HawkeyeMemLog") == ""
    assert pool.value("MemoryStarved") is False


@pytest.mark.parametrize("swap_mib", [2048, 0], ids=["with swap", "without swap"])
def test_the_owners_thrashing_closes_the_node_until_it_has_cooled_down(pool, swap_mib):
    data = Path("/var/tmp/data")
    run("fallocate", "--length", "400M", data)
    if swap_mib:
        steps = "leave:110 mark:thrashing take:400 churn:600"
    else:  # the first pass over the file re-reads nothing
        steps = f"leave:110 reread:{data},0.1 mark:thrashing reread:{data},600"
    sampler = pool.sampler()
    with swap(swap_mib), Program(steps) as program:
        thrashing_s = program.reached("thrashing")
        wait_for(lambda: pool.log("HawkeyeMemLog") or print(pool.slots(*PRESSURE)), "the verdict", 30)
        row = wait_for(
            lambda: pool.slots("MemoryStateSince", "AvailMemPerSlot", "Healthy").get("slot1"), "it"
        )
        if htcondor_version() >= (25, 10, 1):
            wait_for(lambda: "MemoryStarved" in pool.run("condor_status", "-health").stdout, "-health")
        written = psutil.Process(sampler.pid).io_counters
        gap_s = longest_gap_s(lambda: written().write_chars, for_s=12)
        ended_s = time.time()
    swap_gone_s = time.time()
    record(
        f"thrash, {swap_mib} MB of swap",
        {
            "starved after s": round(row["MemoryStateSince"] - thrashing_s, 1),
            "longest gap s": gap_s,
            "log": pool.log("HawkeyeMemLog"),
        },
    )
    assert row["MemoryStateSince"] - thrashing_s <= 10
    assert row["AvailMemPerSlot"] == 0
    assert pool.sampler() == sampler

    wait_for(lambda: pool.value("MemoryStarved") is False, "the node to open")
    assert ended_s + COOLDOWN_S - 6 <= pool.value("MemoryStateSince") <= swap_gone_s + COOLDOWN_S + 20
    closing, opening = pool.log("HawkeyeMemLog").splitlines()
    assert " starved: " in closing
    assert "most is held by desktop" in closing
    assert " open: " in opening
    wait_for(pool.submit("sleep:0").finished, "a job")


def longest_gap_s(read, for_s):
    """The longest that a counter stood still."""
    value, changes_s = read(), [time.monotonic()]
    while time.monotonic() < changes_s[0] + for_s:
        time.sleep(0.2)
        if read() != value:
            value = read()
            changes_s.append(time.monotonic())
    changes_s.append(time.monotonic())
    return round(max(later - earlier for earlier, later in zip(changes_s, changes_s[1:])), 1)


@pytest.mark.usefixtures("bystander")
def test_full_but_quiet_swap_is_healthy(pool):
    with swap(256), Program("take:400 mark:ready sleep:600") as program:
        program.reached("ready")
        subprocess.run("echo 400M > /sys/fs/cgroup/user.slice/user-1001.slice/memory.reclaim", shell=True)
        wait_for(
            lambda: pool.value("SwapUsedMB") > 230 and pool.value("SwapPressure") == 0, "quiet, full swap"
        )
        assert_never_starved(pool)


@pytest.mark.usefixtures("bystander")
def test_a_warm_page_cache_is_healthy(pool):
    scanned = vmstat("pgscan_kswapd")
    with Program("cache:2500 mark:ready sleep:600") as program:
        program.reached("ready")
        assert vmstat("pgscan_kswapd") > scanned
        assert_never_starved(pool)
        assert pool.value("FreeMemoryMB") < 300 < 1200 < pool.value("AvailMemPerSlot")


@pytest.mark.usefixtures("bystander")
def test_one_job_thrashing_at_its_own_limit_is_healthy(pool):
    with swap():
        pool.submit("take:300 churn:600", request_memory=128)
        wait_for(
            lambda: pool.value("SwapPressure") == 1 and pool.value("MemoryStallPct") > 5, "its thrashing"
        )
        assert_never_starved(pool)
        pool.remove_jobs()


def test_one_job_killed_at_its_own_limit_is_healthy_on_a_full_node_with_a_warm_cache(pool):
    signal, kills = pool.folder / "jobs/overflow", vmstat("oom_kill")
    with Program(f"leave:290 mark:full until:{signal}-soon cache:60000") as program:
        program.reached("full")
        jobs = pool.submit(f"take:100 mark:up until:{signal} take:200 sleep:600", request_memory=128)
        wait_for(lambda: jobs.times("up"), "the job")
        scanned = vmstat("pgscan_kswapd")
        Path(f"{signal}-soon").touch()
        wait_for(lambda: vmstat("pgscan_kswapd") > scanned + 10_000, "old cache to be pushed out")
        signal.touch()
        wait_for(lambda: vmstat("oom_kill") > kills, "the kill")
        assert_never_starved(pool, for_s=3)


@pytest.mark.parametrize("swap_mib", [2048, 0], ids=["with swap", "without swap"])
def test_jobs_that_take_all_that_was_offered_are_healthy(pool, swap_mib):
    with swap(swap_mib), Program("cache:1500 mark:ready sleep:600") as program:
        program.reached("ready")  # so that the jobs have old cache to push out
        wait_for(lambda: take_of_the_offer(pool, 0.5) is not None, "a job to take half")
        wait_for(lambda: take_of_the_offer(pool, 1) in range(60), "the node to be full", within_s=180)
        record(f"full node, {swap_mib} MB of swap", {"available MB": available_mib()})
        assert_never_starved(pool, for_s=8)
        pool.remove_jobs()


def take_of_the_offer(pool, share):
    """What is on offer after that, or None if the offer has drifted below the job's request."""
    request_mib = int(fresh_offer_mib(pool) * share) - 8
    # The interpreter and its page tables count as well.
    jobs = pool.submit(f"take:{request_mib - 8} mark:full sleep:600", request_memory=request_mib)
    late_s = time.time() + 25
    wait_for(lambda: jobs.started() or time.time() > late_s, "the job to start")
    if not jobs.started():
        jobs.remove()
        return None
    wait_for(lambda: jobs.times("full"), "the job to take its request")
    return fresh_offer_mib(pool)


def fresh_offer_mib(pool):
    pool.wait_for_sample()
    return pool.value("AvailMemPerSlot")
