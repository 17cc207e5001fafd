"""No fault of ours closes a pool."""

import time

import pytest

from tests.support.pool import HAWKEYE_MEM, RUNNING, partitionable
from tests.support.room import NO_ROOM, WITHOUT_RECHECK
from tests.support.waiting import stays, wait_for

CLOSED = {**partitionable(), **NO_ROOM, "HAWKEYE_MEM_ENFORCE": True, "HAWKEYE_MEM_INTERVAL": 1}
LIFETIME_S, UPDATE_INTERVAL_S, CRON_PERIOD_S = 12, 3, 5
MATCHING_S = 15  # for a busy test machine to negotiate and start a job


@pytest.mark.parametrize("fault", ["frozen", "missing", "crashing"])
def test_other_jobs_run_again_and_jobs_that_ask_for_room_do_not(start_pool, fault):
    pool = start_pool(CLOSED)
    asking = pool.submit("sleep:1", "needs-room.sub")
    other = pool.submit("sleep:1")
    stays(lambda: other.started() == 0, "the node is closed", for_s=4)

    starts = pool.folder / "log/starts"
    launcher = pool.folder / "launcher"
    if fault == "frozen":
        pool.sampler().suspend()
    else:
        if fault == "crashing":
            launcher.write_text(f"#!/bin/sh\necho >> {starts}\nexit 1\n")
            launcher.chmod(0o755)
        pool.reconfigure(late={"STARTD_CRON_HAWKEYE_MEM_EXECUTABLE": launcher})
    broken_s = time.time()

    wait_for(lambda: pool.value("HawkeyeMemFresh", collector=True) is not True, "the expiry")
    assert time.time() - broken_s < LIFETIME_S + UPDATE_INTERVAL_S + 5
    wait_for(other.finished, "the other job", within_s=MATCHING_S + 30)
    assert asking.started() == 0
    assert pool.value("AvailMemoryMB") is None
    assert pool.value("MemoryReason") == f"no sample for {LIFETIME_S} s: the sampler is not running"
    if fault == "crashing":
        assert 1 <= len(starts.read_text()) <= (time.time() - broken_s) / CRON_PERIOD_S + 1
    assert pool.log("StartLog").count("HAWKEYE_MEM") < 40


def test_a_stale_figure_starts_nothing_even_while_the_collector_believes_it(start_pool, layout):
    pool = start_pool({**layout(2), "HAWKEYE_MEM_INTERVAL": 1})
    pool.reconfigure_and_wait(late={"STARTD.UPDATE_INTERVAL": 600})
    wait_for(lambda: pool.value("AvailMemPerSlot", collector=True), "an offer in the collector")
    pool.sampler().suspend()
    time.sleep(LIFETIME_S + 2)  # asking the startd would move its clock on, which this test must not rely on
    assert pool.value("AvailMemPerSlot", collector=True) > 700

    jobs = pool.submit("sleep:1", "needs-room.sub")
    wait_for(lambda: "Matched" in pool.log("NegotiatorLog") + pool.log("MatchLog"), "a match on the old ad")
    stays(lambda: jobs.started() == 0, "the startd refuses it", for_s=8)


def test_knobs_take_effect_or_are_named_and_no_job_is_disturbed(start_pool):
    pool = start_pool(partitionable())
    jobs = pool.submit("sleep:300")
    wait_for(jobs.started, "the job")
    startd = pool.daemon("condor_startd")

    pool.reconfigure_and_wait(hawkeye_mem_reserve='"1.5 GB"', HAWKEYE_MEM_ENFORCE="Yes")
    assert "starved below 768" in pool.value("MemoryReason")
    assert pool.value("HawkeyeMemEnforce") is True

    nonsense = {
        "HAWKEYE_MEM_ENFORCE": '"false',
        "hawkeye_mem_reserve": 'lots" ; START = false \\ ]',
        "HAWKEYE_MEM_HOLD_FACTOR": "0.001",
        "HAWKEYE_MEM_SETLE": 5,
    }
    pool.reconfigure_and_wait(**nonsense)
    reason = pool.value("MemoryReason")
    assert all(name.upper() in reason for name in nonsense)
    assert 'lots" ; START = false' in reason
    wait_for(pool.submit("sleep:1", "needs-room.sub").finished, "the pool to be open")

    assert pool.daemon("condor_startd") == startd
    assert (jobs.started(), jobs.queue()) == (1, [{"JobStatus": RUNNING}])


def test_disabling_lifts_every_policy_of_ours(start_pool):
    pool = start_pool(CLOSED)
    jobs = pool.submit("sleep:1", "with-or-without-plugin.sub")
    pool.reconfigure(HAWKEYE_MEM_ENABLE="off")
    wait_for(jobs.finished, "the job")
    row = pool.slots("HasHawkeyeMem", "AvailMemPerSlot", "MemoryReason", "HawkeyeMemVersion")["slot1"]
    assert list(row.values())[1:] == [False, None, None, None]


def test_a_start_that_lost_the_recheck_is_reported(start_pool):
    pool = start_pool(partitionable(), late=WITHOUT_RECHECK)
    assert "START has lost the re-check" in pool.value("MemoryReason")


def test_the_sampler_outlasts_a_frozen_startd_and_leaves_with_a_dead_one(start_pool):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_INTERVAL": 1, "MASTER_BACKOFF_CONSTANT": 1})
    startd, sampler = pool.daemon("condor_startd"), pool.sampler()
    startd.suspend()
    time.sleep(5)
    startd.resume()
    resumed_s = time.time()
    wait_for(lambda: pool.value("HawkeyeMemSampleTime") >= resumed_s, "a new sample")
    assert pool.sampler() == sampler

    startd.kill()
    wait_for(lambda: not sampler.is_running(), "the sampler to leave", within_s=15)
    wait_for(lambda: pool.daemon("condor_startd") and pool.value("HawkeyeMemFresh"), "a new pair")
    assert HAWKEYE_MEM in pool.sampler().cmdline()


UNRULY_JOB = r"""#!/bin/bash
printf condor_starter > /proc/$$/comm
(printf 'x) S 1\nMemory=1' > /proc/$BASHPID/comm; sleep 600; true) &
printf 'AvailMemoryMB = 1\nMemoryStarved = true\n- update:true\n'
for ((count = 0; count < 5000; count++)); do (sleep 0 &); done
touch "$1"
sleep 600
true
"""


def test_a_job_that_forks_thousands_and_imitates_a_starter_and_our_ad_changes_nothing(start_pool):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_INTERVAL": 1})
    script, done, sampler = pool.folder / "unruly", pool.folder / "jobs/done", pool.sampler()
    script.write_text(UNRULY_JOB)
    script.chmod(0o755)
    slot = pool.submit("", executable=script, arguments=f"{done} -a slot1_9").slot()

    def is_done_and_we_are_well():
        row = pool.slots("HawkeyeMemFresh", "MemoryStarved", "AvailMemoryMB")["slot1"]
        assert (row["HawkeyeMemFresh"], row["MemoryStarved"], row["AvailMemoryMB"] > 1) == (True, False, True)
        return done.exists()

    wait_for(is_done_and_we_are_well, "the forks to end", within_s=240)
    wait_for(lambda: pool.value("SlotRssMB", slot) in range(20), "its size")
    assert pool.sampler() == sampler
    assert list(pool.answer()["Slots"]) == ["slot1", slot]
