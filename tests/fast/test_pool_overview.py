"""What `pool` concludes from slot ads and the history."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hawkeye_mem.answers.overview import prometheus
from hawkeye_mem.answers.overview.black_holes import find_black_holes
from hawkeye_mem.answers.overview.totals import Overview
from hawkeye_mem.commands.pool import _text
from hawkeye_mem.pool.jobs import Job
from hawkeye_mem.pool.machines import Machine, State
from hawkeye_mem.sample import Logins
from tests.support.samples import job_ad, machine_ads, partitionable

EMPTY = partitionable(1, 16000)


def machine(available_mib, more=None, **options):
    (slot,) = machine_ads(available_mib, EMPTY, **options)
    slot.update(more or {})
    return Machine([slot])


def test_worst_first_and_the_cores_held_back_by_reason():
    machines = [
        machine(16384),
        machine(8327),
        machine(5965, logins=Logins(True, 1)),
        machine(9000, age_s=60),
        machine(10),
    ]
    overview = Overview(machines, [], None)
    assert overview.machines == machines[::-1]
    assert overview.idle_cores == 5 * 8
    assert overview.held_back_cores == {"no_room": 4, "desktop": 6, "stale": 8, "starved": 8, "unreadable": 0}


def test_the_odd_version_out_is_listed():
    old = machine(9000, {"HawkeyeMemVersion": "0.0.1"})
    assert Overview([machine(9000), old, machine(9000)], [], None).on_another_version == [old]


def test_prometheus_parses_whatever_the_names():
    names = ['a"b', "a\\", "a\nb", "a\x1bb", "é{},="]
    machines = [machine(9000, {"Name": f"slot1@{name}"}) for name in names] + [machine(9000, age_s=60)]
    text = "\n".join(prometheus.metrics(Overview(machines, [], []), 0)) + "\n"
    families = {family.name: family.samples for family in text_string_to_metric_families(text)}
    assert {(s.labels["machine"], s.value) for s in families["hawkeye_mem_available_bytes"]} == {
        (name, 9000 * 2**20) for name in ('a"b', "a\\", "a?b", "é{},=")
    }
    assert {s.labels["state"] for s in families["hawkeye_mem_machines"]} == {state.value for state in State}


def runs(count, host, exit_code=0, run_s=5, **more):
    ad = job_ad(JobStatus=4, LastRemoteHost=f"slot1@{host}", ExitCode=exit_code, RemoteWallClockTime=run_s)
    ad.update(more)
    return [Job(ad)] * count


def test_a_black_hole_and_whether_its_memory_was_short():
    history = runs(30, "good") + runs(1, "good", 1) + runs(2, "hole") + runs(4, "hole", 1)
    history += runs(5, "hole", 1, MachineAttrAvailMemPerSlot0=10)
    (hole,) = find_black_holes(history)
    assert (hole.machine, hole.runs, hole.failures, hole.recorded, hole.short_of_memory) == (
        "hole",
        *(11, 9, 5, 5),
    )


@pytest.mark.parametrize(
    "suspect",
    [
        runs(50, "x"),
        runs(4, "x", 1),
        runs(50, "x", 1, run_s=3600),
        runs(50, "x", 1, Cmd="only here"),
        runs(50, "x", 1, Cmd="broken") + runs(10, "good", 1, Cmd="broken"),
        runs(50, "x", 1, JobStatus=3),
    ],
    ids=["short jobs", "too few", "slow failures", "no peers", "fails everywhere", "removed"],
)
def test_what_is_no_evidence(suspect):
    assert find_black_holes(runs(30, "good") + suspect) == []


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_every_fault_has_a_line_and_a_total_at_any_width(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    typo = machine(
        9000, {"HawkeyeMemFault": "HAWKEYE_MEM_EVCIT is not a knob", "HawkeyeMemModes": "enforce lend"}
    )
    machines = [
        typo,
        typo,
        machine(9000, {"HawkeyeMemLost": "lost"}),
        machine(9000, age_s=60),
        machine(10),
    ]
    overview = Overview(machines, [], [])
    text = " ".join(" ".join(_text(overview, "", 0)).split())
    assert "4 machines with a fault" in text
    assert "(HAWKEYE_MEM_EVCIT is not a knob), 2 machines" in text
    assert "EL open!" in text
    assert "Enforcing: 2. Evicting: 0. Lending: 2." in text
    assert "hawkeye_mem_machines_with_faults 4" in prometheus.metrics(overview, 0)
