"""What `why` says of an idle job."""

import re
from types import SimpleNamespace

import classad2
import pytest

from hawkeye_mem.answers.why import idle as idle_answers
from hawkeye_mem.pool import match_limit, obstacles, surveys
from hawkeye_mem.pool.obstacles import IdleJob, Obstacle
from hawkeye_mem.pool.surveys import Survey
from hawkeye_mem.sample import Logins
from tests.support.samples import (
    busy,
    job_ad,
    machine_ads,
    partitionable,
    report,
    sample,
    settings_with,
    slot_ad,
    static,
)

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
    for slots in machines:
        surveys._keep([survey], surveys._examine([survey], slots))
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
    job = IdleJob(idle(f"{ROOM} && TARGET.DesktopInUse =!= true"))
    assert obstacles.examine([job], slots())[job].obstacle is obstacle


def test_the_answer_counts_machines_and_ends_in_what_to_do():
    answer = explain(idle(), machine_ads(6427, EMPTY), machine_ads(3000, EMPTY), without_plugin())
    assert answer.facts == [
        "It needs 8,000 MB.",
        "Of 3 machines that it could otherwise use, 2 lack room (the best has 6,100 MB, on host) "
        "and 1 has no plugin.",
    ]
    assert (answer.answer, "If it can do with 6,068 MB" in answer.action) == ("wait", True)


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


def enforcing(*claims_mib, system_mib=300, **attributes):
    """A node of 16,384 MB that enforces. Each job uses its whole request."""
    slots = partitionable(1, 16384, *claims_mib)
    uses = {slot.name: slot.memory_mib for slot in slots[1:]}
    last = report(
        sample(16384 - system_mib - sum(claims_mib), slots, 0, uses), settings=settings_with(enforce=True)
    )
    start = (
        "TARGET.RequestMemory <= Memory && (TARGET.RequestMemory <= AvailMemPerSlot || !HawkeyeMemEnforce)"
    )
    own = {"Cpus": 8, "DetectedMemory": 16384, "Requirements": classad2.ExprTree(start)}
    return [slot_ad(last, slots[0], **{**own, **attributes})]


def requesting(request, requirements="true"):
    return job_ad(RequestMemory=classad2.ExprTree(str(request)), Requirements=classad2.ExprTree(requirements))


@pytest.mark.parametrize("request_memory", [16384, "TARGET.Memory"])
@pytest.mark.parametrize(
    ("node", "requirements", "answer"),
    [
        pytest.param(lambda: enforcing(1000), "true", "wait", id="a busy node"),
        pytest.param(lambda: enforcing(16000), "true", "wait", id="a node that its jobs have starved"),
        pytest.param(lambda: enforcing(1000, HawkeyeMemCeilingMB=15700), "true", "wait", id="a low ceiling"),
        pytest.param(enforcing, "true", "matches", id="an empty node"),
        pytest.param(lambda: enforcing(1000), ROOM, "never", id="the job asks for room"),
        pytest.param(lambda: enforcing(1000, system_mib=4000), "true", "never", id="a large system"),
        pytest.param(
            lambda: enforcing(1000, HawkeyeMemEnforce=True, HawkeyeMemVersion="0.3.0"),
            "true",
            "never",
            id="a release without the exemption",
        ),
    ],
)
def test_a_whole_node_job_is_told_to_wait_only_where_that_helps(request_memory, node, requirements, answer):
    assert explain(requesting(request_memory, requirements), node()).answer == answer


@pytest.mark.parametrize("ceiling", [{}, {"HawkeyeMemCeilingMB": 16000}], ids=["a true ceiling", "a guess"])
def test_the_size_that_it_names_starts(ceiling):
    def node():
        return enforcing(system_mib=4000, **ceiling)

    for request_mib in (15000, 20000):
        action = explain(requesting(request_mib), node()).action
        assert "Wait" not in action
        advised_mib = re.search(r"(at most|can do with) ([\d,]+) MB", action)[2].replace(",", "")
        assert explain(requesting(advised_mib), node()).answer == "matches"


def test_requirements_that_ask_for_more_than_the_request_get_no_size_that_would_not_start():
    action = explain(requesting(9000, "TARGET.AvailMemPerSlot >= 2 * RequestMemory"), enforcing()).action
    assert "ask for more memory than it requests" in action


def test_a_node_that_has_our_configuration_and_no_sampler_is_stale():
    silent = with_attributes(without_plugin(), HawkeyeMemAdmits=classad2.ExprTree("TARGET.Fits"))
    answer = explain(idle(), silent)
    assert ("1 is stale" in answer.facts[1], "hawkeye-mem check" in answer.action) == (True, True)


def test_jobs_that_are_tried_together_get_what_each_gets_alone():
    def jobs():
        many_cores = idle(f"{ROOM} && TARGET.Cpus >= RequestCpus")
        many_cores["RequestCpus"] = 99
        plain = [requesting(mib, ROOM) for mib in (100, 5900, 9000, 10**6)]
        return [IdleJob(job) for job in (many_cores, idle("TARGET.Cpus > 50"), *plain)]

    def found(each):
        results = obstacles.examine(each, machine_ads(15000, partitionable(1, 16000, 10000)))
        return [results[job].obstacle for job in each]

    assert found(jobs()) == [found([job])[0] for job in jobs()]
    assert len(set(found(jobs()))) == 6


def test_an_attribute_with_any_name_is_only_a_name():
    assert explain(idle(r"TARGET.'a\' + b\\' > 1"), machine_ads(9000, EMPTY)).answer == "not_memory"


def test_an_older_release_whose_ceiling_ignores_the_system_is_not_worth_waiting_for():
    older = {"HawkeyeMemVersion": "0.3.0", "HawkeyeMemEnforce": True, "HawkeyeMemCeilingMB": 16000}
    action = explain(requesting(15900), enforcing(system_mib=1000, **older)).action
    assert action.startswith("The end of other jobs will not be enough")
