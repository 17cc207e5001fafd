"""What `why` says of an idle job."""

from types import SimpleNamespace

import classad2
import pytest

from hawkeye_mem.answers.why import idle as idle_answers
from hawkeye_mem.pool import match_limit, obstacles
from hawkeye_mem.pool.obstacles import IdleJob, Obstacle
from hawkeye_mem.pool.surveys import Survey
from hawkeye_mem.sample import Logins
from tests.support.samples import busy, job_ad, machine_ads, partitionable, static

ROOM = "TARGET.AvailMemPerSlot >= RequestMemory"
EMPTY = partitionable(1, 16000)


def idle(requirements=ROOM):
    return job_ad(RequestMemory=8000, Requirements=classad2.ExprTree(requirements))


def without_plugin():
    return [
        classad2.ClassAd('[Name = "slot1@bare"; State = "Unclaimed"; Memory = 16000; Requirements = true]')
    ]


def surveyed(job, *machines):
    survey = Survey(job)
    survey.add(dict(enumerate(machines)))
    return survey


def explain(job, *machines):
    return idle_answers.explain(surveyed(job, *machines))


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
    assert (
        obstacles.examine(IdleJob(idle(f"{ROOM} && TARGET.DesktopInUse =!= true")), slots()).obstacle
        is obstacle
    )


def test_the_answer_counts_machines_and_ends_in_what_to_do():
    answer = explain(idle(), machine_ads(6427, EMPTY), machine_ads(3000, EMPTY), without_plugin())
    assert answer.facts == [
        "It needs 8,000 MB.",
        "Of 3 machines that it could otherwise use, 2 lack room (the best has 6,100 MB, on host) "
        "and 1 has no plugin.",
    ]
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


def with_attributes(slots, **attributes):
    for slot in slots:
        slot.update(attributes)
    return slots


@pytest.mark.parametrize(
    ("resource", "present", "words"),
    [
        ("Cpus", {"TotalSlotCpus": 8}, "it needs 99 cores, and host has 8"),
        ("Disk", {"Disk": 10, "TotalSlotDisk": 50}, "it needs 99 KB of disk, and host has 50"),
        ("GPUs", {}, "it needs 99 GPUs, and host has 0"),
        ("Licences", {"Licences": 2}, "it needs 99 Licences, and host has 2"),
    ],
)
def test_a_lacking_resource_is_named_with_both_figures(resource, present, words):
    job = idle(f"{ROOM} && TARGET.{resource} >= Request{resource}")
    job[f"Request{resource}"] = 99
    answer = explain(job, with_attributes(machine_ads(9000, EMPTY), **present))
    assert (answer.answer, words in answer.facts[1]) == ("not_memory", True)
    assert f"request_{resource.lower()}" in answer.action


def test_cores_that_other_jobs_hold_are_worth_waiting_for():
    job = idle(f"{ROOM} && TARGET.Cpus >= RequestCpus")
    job["RequestCpus"] = 12
    answer = explain(job, with_attributes(machine_ads(9000, EMPTY), TotalSlotCpus=16))
    assert (answer.answer, "it needs 12 cores, and host has left 8" in answer.facts[1]) == ("wait", True)


@pytest.mark.parametrize("state", [{"State": "Drained"}, {"Draining": True}])
def test_a_drained_node_is_named_as_that(state):
    answer = explain(idle(), with_attributes(machine_ads(9000, EMPTY, start="false"), **state))
    assert "1 is drained or draining" in answer.facts[1]


def test_examining_leaves_the_slot_as_it_was():
    (slot,) = machine_ads(10, EMPTY, start="false")
    before = sorted(str(slot).splitlines())
    explain(idle(), [slot])
    assert [line.rstrip(";") for line in sorted(str(slot).splitlines())] == [
        line.rstrip(";") for line in before
    ]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("TARGET.AvailMemPerSolt", "AvailMemPerSlot"),
        ("RequestMemroy", "RequestMemory"),
        ("DesktopInUsed", "DesktopInUse"),
    ],
)
def test_a_misspelt_attribute_is_named(typed, meant):
    job = idle(f"{typed} >= 1 && TARGET.availmemperslot > 0 && TARGET.HasFileTransfer")
    answer = explain(job, machine_ads(9000, EMPTY))
    assert answer.answer == "misspelt"
    assert answer.action.startswith(f"No machine has {typed.rpartition('.')[2]}: did you mean {meant}? Mend")


@pytest.mark.parametrize(
    ("request_mib", "words"),
    [
        (4_000_000, "meant KB, write `request_memory = 3907`"),
        (4 * 2**30, "meant bytes"),
        (64_000, "another pool"),
    ],
)
def test_a_slip_of_the_unit_is_named(request_mib, words):
    job = job_ad(RequestMemory=request_mib, Requirements=classad2.ExprTree(ROOM))
    assert words in explain(job, machine_ads(9000, EMPTY)).action


@pytest.mark.parametrize(
    "slots", [with_attributes(machine_ads(9000, EMPTY), HawkeyeMemEnforce=True), without_plugin()]
)
def test_a_plain_job_is_not_told_to_ask_where_that_gains_nothing(slots):
    assert explain(idle("true"), slots).notes == []


@pytest.mark.parametrize(
    ("release", "modes", "requirements", "answer"),
    [
        pytest.param("25.7.2", "unasked", ROOM, "wait", id="it lags"),
        pytest.param("25.7.2", "", ROOM, "matches", id="the sampler cures it"),
        pytest.param("25.7.2", "unasked", "true", "matches", id="the job does not ask"),
        pytest.param("25.14.1", "unasked", ROOM, "matches", id="a mended release"),
    ],
)
def test_a_startd_whose_policy_lags_may_refuse_a_job_that_asks(release, modes, requirements, answer):
    slots = with_attributes(machine_ads(9000, EMPTY), CondorVersion=release, HawkeyeMemModes=modes)
    found = explain(idle(requirements), slots)
    assert found.answer == answer
    assert ("HTCONDOR-3709" in found.action) is (answer == "wait")


def test_a_loan_and_the_access_point_are_named():
    job = idle()
    job["HawkeyeMemAskedByAccessPoint"] = True
    notes = " ".join(explain(job, with_attributes(machine_ads(6000, EMPTY), MemoryLentMB=900)).notes)
    assert "Memory is lent on 1 machine" in notes
    assert "ask_for_room = false" in notes


@pytest.mark.parametrize(
    ("version", "settings", "ahead"),
    [
        ((25, 10, 1), {"SCHEDD_ENABLE_PER_USER_MATCH_LIMITS": "true"}, 0),
        ((25, 11, 0), {"MAX_CONCURRENT_UPLOADS_PER_USER": "-1"}, 25),
        ((25, 11, 0), {"SCHEDD_ENABLE_PER_USER_MATCH_LIMITS": "False"}, 0),
        ((25, 11, 0), {"MAX_CONCURRENT_UPLOADS": "500"}, 0),
    ],
)
def test_the_limit_of_20_jobs_is_blamed_only_where_it_exists(version, settings, ahead):
    schedd = SimpleNamespace(version=version, setting=settings.get, queue=lambda *_, limit: [{}] * 25)
    survey = surveyed(idle(), machine_ads(9000, EMPTY))
    match_limit.count_ahead(schedd, [survey])
    assert survey.hidden_behind == ahead
