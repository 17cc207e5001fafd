"""`setup --access-point --retry`, and the submit file that does the same by itself."""

import getpass

from tests.support.pool import HAWKEYE_MEM, HELD, USER, htcondor_version, partitionable
from tests.support.waiting import wait_for

# As HTCondor 23 holds a job at its cgroup's limit, which only a guest has.
CGROUP_HOLD = {
    "HoldReasonCode": 34,
    "HoldReasonSubCode": 0,
    "HoldReason": '"Job has gone over cgroup memory limit of 128 megabytes. Peak usage: 250 megabytes."',
}


def held_as(pool, hold, **lines):
    jobs = pool.submit("sleep:0", hold=True, **lines)
    pool.run("condor_qedit", jobs.cluster, *(f"{name}={value}" for name, value in hold.items()))
    return jobs


def ended_with(jobs, *names):
    return wait_for(
        lambda: jobs.pool.run("condor_history", jobs.cluster, "-af", *names).stdout, "its end"
    ).split()


def retrying(pool):
    checks = pool.hawkeye_mem("check", check=False).stdout
    return " ".join(checks.split()).partition("retrying: ")[2]


def test_a_job_that_is_held_for_memory_runs_again_with_more(start_pool):
    site = {"HAWKEYE_MEM_HOLD_FACTOR": 1, "POLLING_INTERVAL": 1, "PERIODIC_EXPR_INTERVAL": 2}
    limits = {
        "SUBMIT_REQUIREMENT_NAMES": "Cap, Advice",
        "SUBMIT_REQUIREMENT_Cap": "TARGET.Capped =!= true || TARGET.RequestMemory <= 700 // MB",
        "SUBMIT_REQUIREMENT_Advice": "RequestMemory < 200",
        "SUBMIT_REQUIREMENT_Advice_IS_WARNING": True,
    }
    pool = start_pool({**partitionable(), **site, **limits, "MEMORY": 1000})
    assert pool.set_up("--access-point", "--retry").returncode == 0
    wait_for(lambda: retrying(pool).startswith("a job that is held"), "the master to run it")

    log = pool.folder / "jobs/small.log"
    small = pool.submit("take:300 sleep:8", count=2, log=log, request_memory=256)
    by_cgroup = held_as(pool, {**CGROUP_HOLD, "NumHolds": 1})
    unreleased = {
        "HawkeyeMemRetries": 3,
        "HawkeyeMemRaisedAtHold": 3,
        "NumHolds": 3,
        "MemoryProvisioned": 256,
    }
    half_done = held_as(pool, {**unreleased, **CGROUP_HOLD}, request_memory=384)
    on_the_largest = held_as(pool, CGROUP_HOLD, request_memory=1000)
    capped = held_as(pool, CGROUP_HOLD, request_memory=512, **{"MY.Capped": True})
    example = held_as(pool, CGROUP_HOLD, example="retry-with-more.sub")
    left_alone = {
        "by its user": pool.submit("sleep:0", hold=True),
        "for its disk": held_as(pool, {**CGROUP_HOLD, "HoldReason": '"Job has exceeded request_disk"'}),
        "the fourth time": held_as(pool, {"HawkeyeMemRetries": 3, **CGROUP_HOLD}),
        "over the largest node": held_as(
            pool, {**CGROUP_HOLD, "ResidentSetSize": 2**21}, request_memory=1000
        ),
        "it runs once": held_as(pool, CGROUP_HOLD, can_run_again=False),
        "its own rule": held_as(pool, CGROUP_HOLD, periodic_release="time() - EnteredCurrentStatus > 3600"),
    }
    if htcondor_version() >= (25, 2, 1):
        left_alone["its own sizes"] = held_as(pool, CGROUP_HOLD, retry_request_memory=200)

    wait_for(lambda: small.finished() == 2, "their second runs")
    assert small.started() == 4
    assert log.read_text().count("hawkeye-mem: retry 1 of 3, with request_memory = 512") == 2
    lines = [line for line in pool.log("HawkeyeMemRetryLog").splitlines() if f" job {small.cluster}." in line]
    assert len(lines) == 2
    assert (
        f"of {USER or getpass.getuser()}@test: retry 1 of 3, request_memory from 256 to 512 MB: " in lines[0]
    )
    assert pool.answer("pool")["totals"]["retried_jobs"] >= 2
    assert ended_with(by_cgroup, "RequestMemory", "HawkeyeMemRetries") == ["384", "1"]
    assert ended_with(half_done, "RequestMemory", "HawkeyeMemRetries") == ["384", "3"]
    assert ended_with(on_the_largest, "RequestMemory", "HawkeyeMemRetries") == ["1000", "1"]
    assert ended_with(capped, "RequestMemory") == ["640"]
    assert ended_with(example, "HawkeyeMemRetries") == ["undefined"]
    for name, jobs in left_alone.items():
        assert jobs.queue("HawkeyeMemRaisedAtHold") == [
            {"JobStatus": HELD, "HawkeyeMemRaisedAtHold": None}
        ], name

    users_own = pool.submit("sleep:0", "retry-with-more.sub", requirements=False)
    pool.run("condor_hold", users_own.cluster, user=USER)
    assert users_own.queue("RequestMemory") == [{"JobStatus": HELD, "RequestMemory": 128}]

    pool.reconfigure(IMMUTABLE_JOB_ATTRS="RequestMemory")
    refused = held_as(pool, CGROUP_HOLD)
    wait_for(lambda: "condor_qedit failed" in retrying(pool), "check to name the fault")
    pool.reconfigure(IMMUTABLE_JOB_ATTRS=None)
    wait_for(refused.finished, "the job to run after all")
    wait_for(lambda: retrying(pool).startswith("a job that is held"), "the fault to be gone")

    ours = pool.folder / "config.d/zzz-hawkeye-mem-access-point.conf"
    text, schedd, retrier = ours.read_text(), pool.daemon("condor_schedd"), pool.daemon("hawkeye-mem")
    assert retrier.username() == "condor"
    assert pool.set_up("--access-point", "--remove").returncode == 0
    wait_for(lambda: not retrier.is_running(), "the master to end it")

    ours.write_text(text.replace(HAWKEYE_MEM, "/no/more/hawkeye-mem"))  # as `pip uninstall` leaves it
    pool.reconfigure()
    wait_for(lambda: "/no/more/hawkeye-mem: Cannot execute" in pool.log("MasterLog"), "the master to try it")
    wait_for(pool.submit("sleep:0").finished, "a job, with the program gone")
    assert pool.daemon("condor_schedd") == schedd
    assert "obituary" not in pool.log("MasterLog")
