"""What `why` says of a job that runs, is held or has ended."""

import re

import classad2
import pytest

from hawkeye_mem.answers.why import explanation
from hawkeye_mem.answers.why.explanation import PoolFacts
from hawkeye_mem.pool import blame
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.machines import MachineStatus
from tests.support.job_endings import stopped
from tests.support.samples import EPOCH_S, job_ad, machine_ads, partitionable

EMPTY = partitionable(1, 16000)
OOM_HOLD = {
    **{"JobStatus": 5, "HoldReasonCode": 34, "HoldReasonSubCode": 102, "EnteredCurrentStatus": EPOCH_S},
    **{"HoldReason": "Job has gone over cgroup memory limit", "LastRemoteHost": "slot1_1@host"},
}


@pytest.mark.parametrize(
    ("more", "available_mib", "answer"),
    [
        ({"MachineAttrAvailMemPerSlot0": 300}, 9000, "over_request"),
        ({"MachineAttrAvailMemPerSlot0": 300, "EnteredCurrentStatus": EPOCH_S - 3600}, 9000, "unclear"),
        ({"EnteredCurrentStatus": EPOCH_S - 20}, 9000, "node_ran_out"),
        ({"JobStatus": 4, "ExitBySignal": True, "ExitSignal": 9, "ResidentSetSize": 2048}, 9000, "unclear"),
        ({}, 400, "node_ran_out"),
        ({}, 10, "node_ran_out"),
        ({"EnteredCurrentStatus": EPOCH_S - 3600}, 10, "over_request"),
        ({"MachineAttrAvailMemPerSlot0": 700}, 9000, "over_request"),
        ({"HoldReasonCode": 13, "HoldReasonSubCode": 2, "HoldReason": "no such file"}, 10, "not_memory"),
    ],
    ids=[
        "short at its start, but open at its end",
        "short at its start, end unknown",
        "reopened just after",
        "a SIGKILL far below its limit",
        "open, with less than its limit",
        "starved now",
        "starved only later",
        "had its room",
        "another hold",
    ],
)
def test_whose_fault_a_hold_is(more, available_mib, answer):
    job = JobRecord(job_ad(**{**OOM_HOLD, **more}))
    found = blame.weigh(job, MachineStatus(machine_ads(available_mib, EMPTY)), 0, EPOCH_S)
    assert explanation.explain(job, found, job.id, PoolFacts()).answer == answer


def test_a_job_knows_why_we_evicted_it_and_takes_no_other_vacate_for_ours():
    ours = "Error from slot1_2@node1: hawkeye-mem evicted the job: the machine had only 20 MB available"
    found = [JobRecord(job_ad(VacateReason=reason)).eviction for reason in (ours, "Claim preempted")]
    assert found == ["the machine had only 20 MB available", ""]


def test_a_job_outside_the_slots_runs_on_nothing():
    job = JobRecord(job_ad(JobStatus=2, JobUniverse=7))
    assert "outside the pool's slots" in explanation.explain(job, None, job.id, PoolFacts()).facts[0]


def test_a_dag_gives_its_state():
    ad = job_ad(JobStatus=2, JobUniverse=7, Cmd="/usr/bin/condor_dagman", DAG_NodesTotal=9, DAG_NodesDone=4)
    (fact,) = explanation.explain(JobRecord(ad), None, "7.0", PoolFacts()).facts
    assert fact == "It is a DAG of 9 nodes. DAGMan last reported 4 done."


@pytest.mark.parametrize(
    ("job_status", "status", "answer"),
    [(6, "running", "running"), (8, "finished", "ended"), (9, "blocked", "wait"), (10, "preparing", "wait")],
)
def test_each_status_has_its_own_words(pool, job_status, status, answer):
    stopped(pool, 100, JobStatus=job_status)
    found = pool.answer("why", 99)
    assert (found["status"], found["answer"]) == (status, answer)


def suspended(pool, **slot):
    stopped(pool, 100, JobStatus=7, LastSuspensionTime=EPOCH_S - 240, RemoteHost="slot1_1@host")
    pool.slots.append(classad2.ClassAd({"Name": "slot1_1@host", "JobId": "99.0", **slot}))
    return pool.answer("why", 99)


@pytest.mark.parametrize(
    ("activity", "since_s", "status"),
    [("Busy", EPOCH_S, "running"), ("Suspended", EPOCH_S, "suspended"), ("Busy", EPOCH_S - 999, "suspended")],
    ids=["it has gone on", "it has not", "the collector has not heard of the suspension"],
)
def test_the_slot_knows_whether_a_job_is_still_suspended(pool, activity, since_s, status):
    assert suspended(pool, Activity=activity, EnteredCurrentActivity=since_s)["status"] == status


@pytest.mark.parametrize(("commands", "line"), [("can_pause = true", "can_pause"), ("", "MY.can_pause")])
def test_the_owner_of_a_paused_job_is_told_how_to_prefer_an_eviction(pool, commands, line):
    pool.knobs["EXTENDED_SUBMIT_COMMANDS"] = commands
    found = suspended(pool, HawkeyeMemPauseReason="hawkeye-mem paused the job: short")
    assert found["notes"][-1].endswith(f"`{line} = false`")


@pytest.mark.parametrize("status", [1, 2])
def test_a_requeue_at_a_checkpoint_is_no_lost_run(pool, status):
    saved = {
        "NumVacatesByReason": {"SuccessfulCheckpoint": 1},
        "VacateReasonCode": 1025 if status == 1 else None,
    }
    stopped(pool, 100, JobStatus=status, NumJobStarts=status, **saved)
    assert not re.search("cut short|unfinished", pool.said("why", 99))


@pytest.mark.parametrize(
    ("job", "subject"),
    [
        ({"TotalSubmitProcs": 50}, " 99"),
        ({"TotalSubmitProcs": 1, "DAGManJobId": 12}, " 12"),
        ({"TotalSubmitProcs": 1}, " ada@lab"),
        ({"TotalSubmitProcs": 1, "User": "a; rm -r ~"}, ""),
    ],
)
def test_the_advise_command_reads_enough_jobs(pool, job, subject):
    stopped(pool, 100, **job)
    assert pool.answer("why", 99)["action"].endswith(f"hawkeye-mem advise{subject}")
