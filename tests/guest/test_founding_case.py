"""Two slots, and an owner whose programs leave room for one job of 700 MB."""

import time

import pytest

from tests.support.guest import owner_leaving, record, vmstat
from tests.support.pool import RECORD_LINE, Pool, htcondor_version, static
from tests.support.waiting import wait_for

JOB = "take:690 sleep:3"  # any shorter, and two can miss each other by luck
LEFT_MIB = 1050


def test_all_20_jobs_finish():
    kills = vmstat("oom_kill")
    with Pool(static(2)) as pool, owner_leaving(LEFT_MIB):
        wait_for(lambda: pool.value("AvailMemoryMB") in range(LEFT_MIB + 100), "the owner to be seen")
        started_s = time.time()
        jobs = pool.submit(JOB, "needs-room.sub", count=20)
        wait_for(lambda: jobs.finished() == 20 or vmstat("oom_kill") > kills, "the jobs", within_s=600)
        record("founding case", {"finished": jobs.finished(), "seconds": round(time.time() - started_s)})
        assert (jobs.finished(), vmstat("oom_kill") - kills, jobs.held()) == (20, 0, [])
        assert jobs.started() == 20
        assert pool.log("HawkeyeMemLog") == ""


def test_control_without_the_plugin_the_node_kills_them():
    kills = vmstat("oom_kill")
    with Pool(static(2), plugin=False) as pool, owner_leaving(LEFT_MIB):
        jobs = pool.submit(JOB, count=20, request_memory=700)
        wait_for(lambda: vmstat("oom_kill") >= kills + 2, "two kills", within_s=300)
        record("founding case, control", {"starts": jobs.started(), "OOM kills": vmstat("oom_kill") - kills})
        assert jobs.finished() < jobs.started() < 20


@pytest.mark.skipif(htcondor_version() < (25,), reason="earlier releases requeue the job")
def test_why_blames_the_node_for_a_hold_that_blames_the_job():
    name, _, recorded = RECORD_LINE.partition(" = ")
    with Pool({**static(2), name: recorded}) as pool, owner_leaving(400):
        wait_for(lambda: pool.value("AvailMemPerSlot", collector=True) in range(500), "the owner to be seen")
        jobs = pool.submit(JOB, request_memory=700)
        (held,) = wait_for(jobs.held, "the hold")
        assert "memory limit" in held["HoldReason"]
        assert pool.answer("why", jobs.cluster)["answer"] == "node_ran_out"
