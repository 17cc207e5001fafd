"""On a site with a policy of its own, we crash no daemon, block no queue and evict no job."""

import json
import re

import pytest

from tests.support.pool import (
    EVICT,
    IDLE,
    OVERCOMMIT,
    RUNNING,
    free_port,
    htcondor_version,
    partitionable,
    static,
)
from tests.support.room import NO_ROOM
from tests.support.waiting import stays, wait_for

REFUSAL = "(?i)Requirements (not satisfied|check failed)"


def lose_room_unknown_to_the_collector(pool):
    """The startd goes on sending its ads, but to a port on which nothing listens."""
    wait_for(lambda: pool.value("AvailMemPerSlot", "slot2", collector=True), "an offer in the collector")
    pool.reconfigure_and_wait(**NO_ROOM, **{"STARTD.COLLECTOR_HOST": f"127.0.0.1:{free_port()}"})
    assert (
        pool.value("AvailMemPerSlot", "slot2") == 0 < pool.value("AvailMemPerSlot", "slot2", collector=True)
    )


@pytest.mark.parametrize("asker", ["the job", "the site"])
def test_a_claim_on_room_that_was_just_lost_only_waits(start_pool, asker):
    pool = start_pool({**static(2), "HAWKEYE_MEM_ENFORCE": asker == "the site"})
    neighbour = pool.submit("sleep:300", requirements="TARGET.SlotID == 1")
    wait_for(lambda: pool.value("Activity", collector=True) == "Busy", "the neighbour")
    startd = pool.daemon("condor_startd")

    lose_room_unknown_to_the_collector(pool)
    jobs = pool.submit("sleep:1", "needs-room.sub" if asker == "the job" else None)
    wait_for(lambda: re.search(REFUSAL, pool.log("StartLog")), "the startd to refuse it", 30)
    stays(lambda: jobs.started() == 0, "the job waits", for_s=6)
    assert pool.daemon("condor_startd") == startd
    assert neighbour.is_running()


def test_no_requirement_is_refused_by_the_slot_that_was_made_for_it(start_pool):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_ENFORCE": True})
    conditions = [
        "TARGET.AvailMemPerSlot >= 1000",
        "TARGET.AvailMemPerSlot >= 3 * RequestMemory",
        'TARGET.AvailMemPerSlot >= RequestMemory && TARGET.State == "Unclaimed"',
        "TARGET.MemoryStarved =?= false && TARGET.Cpus >= 2",
        "TARGET.HasHawkeyeMem && TARGET.PartitionableSlot =?= true && TARGET.LastHeardFrom > 0",
        "true",
    ]
    clusters = [pool.submit("sleep:1", count=2, request_memory=512, requirements=text) for text in conditions]
    for text, jobs in zip(conditions, clusters):
        wait_for(lambda jobs=jobs: jobs.finished() == 2, text)


def test_values_with_comments_are_kept_and_a_frozen_sampler_evicts_nobody(start_pool):
    site = {
        "START": "TARGET.Refuse =!= true // open to most",
        "PREEMPT": "START =!= true // as some sites have it",
        "WANT_VACATE": "true // gently",
        "WANT_HOLD_REASON": "",
        "UPDATE_INTERVAL": "3 // quick",
        "POLLING_INTERVAL": 1,
    }
    pool = start_pool({**partitionable(), **site, "HAWKEYE_MEM_INTERVAL": 1, "HAWKEYE_MEM_ENFORCE": True})
    refused = pool.submit("sleep:1", **{"MY.Refuse": "true"})
    jobs = pool.submit("sleep:300", "needs-room.sub")
    wait_for(jobs.is_running, "the job")
    pool.reconfigure_and_wait(**NO_ROOM)
    stays(jobs.is_running, "it runs on without room", for_s=3)
    pool.sampler().suspend()
    wait_for(lambda: pool.value("HawkeyeMemFresh") is False, "the expiry")
    stays(jobs.is_running, "it runs on without a sample", for_s=4)
    assert refused.started() == 0


def test_empty_values_stop_nothing(start_pool):
    empty = dict.fromkeys(("PREEMPT", "WANT_HOLD", "WANT_SUSPEND", "MAXJOBRETIREMENTTIME"), "")
    pool = start_pool({**partitionable(), **empty, **dict.fromkeys(("KILL", "START"), "$(NOT_SET)"), **EVICT})
    jobs = pool.submit("sleep:4")
    wait_for(jobs.finished, "a job")
    assert jobs.started() == 1


def test_like_jobs_stay_in_one_autocluster(start_pool):
    """If our clause made any unique attribute significant, each job would be negotiated by itself."""
    pool = start_pool({**partitionable(1), **OVERCOMMIT}, set_up=True)
    jobs = pool.submit("sleep:300", "needs-room.sub", count=5)
    wait_for(jobs.started, "a negotiation")
    waiting = [ad for ad in jobs.queue("AutoClusterId", "AutoClusterAttrs") if ad["JobStatus"] == IDLE]
    assert len({ad["AutoClusterId"] for ad in waiting}) == 1
    assert "RequestMemory" in waiting[0]["AutoClusterAttrs"]
    assert "GlobalJobId" not in waiting[0]["AutoClusterAttrs"]


def test_a_drain_raises_no_alarm_and_keeps_enforcement_or_says_that_it_cannot(start_pool):
    site = {"HAWKEYE_MEM_ENFORCE": True, "MAXJOBRETIREMENTTIME": 3600}
    pool = start_pool({**partitionable(), **site})
    running = pool.submit("sleep:300")
    wait_for(running.is_running, "a job")
    pool.reconfigure_and_wait(**NO_ROOM)

    pool.run("condor_drain", pool.address)
    wait_for(lambda: pool.value("Draining"), "the drain")
    assert (pool.hawkeye_mem("check", check=False).returncode, pool.value("HawkeyeMemLost")) == (0, None)

    pool.run("condor_drain", "-cancel", pool.address)
    pool.run("condor_drain", "-start", "true", pool.address)
    wait_for(lambda: pool.value("Draining") and pool.value("Start"), "the second drain")
    checked = pool.hawkeye_mem("check", check=False)
    if htcondor_version() >= (25, 10, 1):
        jobs = pool.submit("sleep:1")
        stays(lambda: jobs.started() == 0, "a job without room waits", for_s=8)
        assert (checked.returncode, pool.value("HawkeyeMemLost")) == (0, None)
    else:
        assert (checked.returncode, "drain: its -start" in checked.stdout) == (1, True)
        assert "a drain replaces it" in pool.value("MemoryReason")


def test_a_hold_that_lapses_in_a_peaceful_shutdown_is_reported(start_pool):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_HOLD_FACTOR": 2, "HAWKEYE_MEM_INTERVAL": 1})
    jobs = pool.submit("sleep:300")
    wait_for(jobs.is_running, "a job")
    pool.run("condor_off", "-peaceful", "-daemon", "startd")
    assert "HOLD_FACTOR cannot work" in wait_for(lambda: pool.value("HawkeyeMemLost"), "the ad to say so")
    checked = pool.hawkeye_mem("check", check=False)
    assert (checked.returncode, "shutting down" in checked.stdout) == (1, True)
    assert jobs.queue() == [{"JobStatus": RUNNING}]

    wait_for(lambda: pool.answer("pool")["totals"]["machines"]["stopping"], "pool to see the shutdown")
    assert pool.answer("pool")["totals"]["with_faults"] == 0


def test_check_is_quiet_while_a_job_vacates_and_on_an_access_point(start_pool):
    pool = start_pool({**static(2), "MachineMaxVacateTime": 60})
    stubborn = pool.folder / "stubborn"
    stubborn.write_text("#!/bin/sh\ntrap '' TERM\nsleep 300\n")
    stubborn.chmod(0o755)
    jobs = pool.submit("", executable=stubborn)
    slot = jobs.slot()
    wait_for(lambda: pool.value("SlotRssMB", slot) is not None, "the job to be measured")
    pool.run("condor_vacate", "-addr", pool.address)
    wait_for(lambda: pool.value("Activity", slot) == "Vacating", "it to vacate")
    assert "is working" in pool.hawkeye_mem("check").stdout

    jobs.remove()
    pool.run("condor_off", "-fast", "-daemon", "startd")
    wait_for(lambda: not pool.daemon("condor_startd"), "the startd to stop")
    pool.reconfigure(DAEMON_LIST="MASTER COLLECTOR NEGOTIATOR SCHEDD")
    assert "runs no startd" in pool.hawkeye_mem("check").stdout


def test_a_reconfig_keeps_a_static_jobs_peak(start_pool):
    pool = start_pool({**static(1), "HAWKEYE_MEM_INTERVAL": 1})
    pool.submit("take:400 sleep:5 free:0 sleep:300")
    wait_for(lambda: (pool.value("SlotRssMB") or 0) >= 400, "the peak")
    wait_for(lambda: pool.value("SlotRssMB") < 50, "the job to shrink")
    for _ in range(2):
        pool.reconfigure_and_wait()
    (job,) = json.loads(pool.log("HawkeyeMemState"))["tracks"].values()
    assert 400 <= job["certain_peak_mib"] < 450


def test_text_that_is_not_utf_8_gets_an_answer(start_pool):
    pool = start_pool({**static(1), "HAWKEYE_MEM_EVICT": True, "HAWKEYE_MEM_INTERVAL": 1})
    odd = {"batch_name": "caf\udce9\tslot9", "MY.SlotType": '"Static"', "MY.SlotID": 9, "MY.Memory": 1}
    running = pool.submit("sleep:300", **odd)
    wait_for(lambda: pool.value("SlotRssMB"), "the job to be measured")
    assert list(pool.answer()["Slots"]) == ["slot1"]
    idle = pool.submit("sleep:1", requirements='TARGET.Machine != "caf\udce9"', **odd)
    for jobs, status in ((running, "running"), (idle, "idle")):
        assert pool.answer("why", jobs.cluster)["status"] == status
