"""What `why` concludes from slot ads and job ads."""

import classad2
import pytest

from hawkeye_mem.pool import explanation, obstacles, selection
from hawkeye_mem.pool.jobs import read_job
from hawkeye_mem.pool.machines import read_machine
from hawkeye_mem.pool.obstacles import Obstacle
from hawkeye_mem.sample import Logins
from tests.support.samples import EPOCH_S, busy, job_ad, machine_ads, partitionable, static

ROOM = "TARGET.AvailMemPerSlot >= RequestMemory"
EMPTY = partitionable(1, 16000)
OOM_HOLD = {
    **{"JobStatus": 5, "HoldReasonCode": 34, "HoldReasonSubCode": 102, "EnteredCurrentStatus": EPOCH_S},
    **{"HoldReason": "Job has gone over cgroup memory limit", "LastRemoteHost": "slot1_1@host"},
}


def idle(requirements=ROOM):
    return job_ad(RequestMemory=8000, Requirements=classad2.ExprTree(requirements))


def without_plugin():
    return [
        classad2.ClassAd('[Name = "slot1@bare"; State = "Unclaimed"; Memory = 16000; Requirements = true]')
    ]


def explain(job, *machines):
    found = explanation.survey(obstacles.examine(job, slots) for slots in machines)
    return explanation.explain_idle(read_job(job), found, obstacles.our_names_in(job), hidden_behind=0)


@pytest.mark.parametrize(
    ("slots", "obstacle"),
    [
        (lambda: machine_ads(9000, EMPTY), Obstacle.NONE),
        (lambda: machine_ads(6100, EMPTY), Obstacle.NO_ROOM),
        (lambda: machine_ads(10, EMPTY), Obstacle.STARVED),
        (lambda: machine_ads(12000, EMPTY, logins=Logins(True, 1)), Obstacle.DESKTOP),
        (lambda: machine_ads(16000, partitionable(1, 16000, 10000)), Obstacle.FULL),
        (lambda: machine_ads(16000, [busy(1, 8000), busy(2, 8000)]), Obstacle.FULL),
        (lambda: machine_ads(9000, [busy(1, 8000), static(2, 8000)]), Obstacle.NO_ROOM),
        (lambda: machine_ads(9000, EMPTY, age_s=60), Obstacle.STALE),
        (lambda: machine_ads(16000, [static(1, 4000), static(2, 4000)]), Obstacle.TOO_SMALL),
        (lambda: machine_ads(7000, partitionable(1, 8050), total_mib=8050), Obstacle.TOO_SMALL),
        (lambda: machine_ads(9000, EMPTY, start="false"), Obstacle.REFUSED),
        (without_plugin, Obstacle.NO_PLUGIN),
    ],
)
def test_each_obstacle(slots, obstacle):
    assert obstacles.examine(idle(f"{ROOM} && TARGET.DesktopInUse =!= true"), slots()).obstacle is obstacle


def test_the_answer_counts_machines_and_ends_in_what_to_do():
    answer = explain(idle(), machine_ads(6427, EMPTY), machine_ads(3000, EMPTY), without_plugin())
    assert answer.facts == (
        "It needs 8,000 MB.",
        "Of 3 machines that it could otherwise use, 2 lack room (best offer 6,100 MB, on host) "
        "and 1 has no plugin.",
    )
    assert (answer.answer, "If it can do with 6,100 MB" in answer.action) == ("wait", True)


def test_wait_is_told_from_never_and_from_other_causes():
    small = explain(idle(), machine_ads(16000, [static(1, 4000)]))
    assert (small.answer, "at most 4,000 MB" in small.action) == ("never", True)
    assert "HasHawkeyeMem =!= true" in explain(idle(), without_plugin()).action
    other = explain(idle(f'{ROOM} && TARGET.Name == "elsewhere"'), machine_ads(100, EMPTY))
    assert (other.answer, "better-analyze 7.0" in other.action) == ("not_memory", True)
    assert explain(idle()).answer == "no_machines"


@pytest.mark.parametrize(
    ("requirements", "note"),
    [
        ("target.freememorymb > 1", "compares FreeMemoryMB"),
        ('Name != "AvailMemPerSlot"', "names no attribute"),
    ],
)
def test_notes_on_the_requirements(requirements, note):
    (found,) = explain(idle(requirements), machine_ads(9000, EMPTY)).notes
    assert note in found


@pytest.mark.parametrize(
    ("more", "available_mib", "answer"),
    [
        ({"MachineAttrAvailMemPerSlot0": 300}, 9000, "node_ran_out"),
        ({}, 10, "node_ran_out"),
        ({"EnteredCurrentStatus": EPOCH_S - 3600}, 10, "over_request"),
        ({"MachineAttrAvailMemPerSlot0": 700}, 9000, "over_request"),
        ({"HoldReasonCode": 13, "HoldReasonSubCode": 2, "HoldReason": "no such file"}, 10, "not_memory"),
    ],
    ids=["no room at its start", "starved now", "starved only later", "had its room", "another hold"],
)
def test_whose_fault_a_hold_is(more, available_mib, answer):
    job = read_job(job_ad(**{**OOM_HOLD, **more}))
    assert explanation.explain_ended(job, read_machine(machine_ads(available_mib, EMPTY))).answer == answer


@pytest.mark.parametrize("typed", ["12.3", " 12.3 ", "012.03"])
def test_a_job_id_as_people_type_it(typed):
    assert selection.job_constraint(typed) == "ClusterId == 12 && ProcId == 3"


@pytest.mark.parametrize("typed", ['a" || true || "', "a\\", 'a\\"', "a) || (true"])
def test_a_user_name_stays_text(typed):
    constraint = classad2.ExprTree(selection.job_or_user_constraint(typed))
    assert constraint.eval(classad2.ClassAd({"Owner": typed})) is True
    assert constraint.eval(classad2.ClassAd({"Owner": "b"})) is False


def test_a_job_knows_why_we_evicted_it_and_takes_no_other_vacate_for_ours():
    ours = "Error from slot1_2@node1: hawkeye-mem evicted the job: the machine had only 20 MB available"
    found = [read_job(job_ad(VacateReason=reason)).eviction for reason in (ours, "Claim preempted")]
    assert found == ["the machine had only 20 MB available", None]
