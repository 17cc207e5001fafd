"""What `why` says of a job that runs, is held or has ended."""

import pytest

from hawkeye_mem.answers.why import explanation
from hawkeye_mem.pool import blame
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.machines import MachineStatus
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
    assert explanation.explain(job, found, job.id).answer == answer


def test_a_job_knows_why_we_evicted_it_and_takes_no_other_vacate_for_ours():
    ours = "Error from slot1_2@node1: hawkeye-mem evicted the job: the machine had only 20 MB available"
    found = [JobRecord(job_ad(VacateReason=reason)).eviction for reason in (ours, "Claim preempted")]
    assert found == ["the machine had only 20 MB available", ""]


def test_a_job_outside_the_slots_runs_on_nothing():
    job = JobRecord(job_ad(JobStatus=2, JobUniverse=7))
    assert "outside the pool's slots" in explanation.explain(job, None, job.id).facts[0]


def test_a_dag_gives_its_state():
    ad = job_ad(JobStatus=2, JobUniverse=7, Cmd="/usr/bin/condor_dagman", DAG_NodesTotal=9, DAG_NodesDone=4)
    (fact,) = explanation.explain(JobRecord(ad), None, "7.0").facts
    assert fact == "It is a DAG of 9 nodes. DAGMan last reported 4 done."
