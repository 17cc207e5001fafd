"""What `pool` concludes from slot ads."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hawkeye_mem.answers.overview import prometheus
from hawkeye_mem.answers.overview.totals import Overview
from hawkeye_mem.commands.pool import _text
from hawkeye_mem.pool.machines import MachineState, MachineStatus
from hawkeye_mem.sample import Logins
from tests.support.samples import machine_ads, partitionable

EMPTY = partitionable(1, 16000)


def machine(available_mib, more=None, **options):
    (slot,) = machine_ads(available_mib, EMPTY, **options)
    slot.update(more or {})
    return MachineStatus([slot])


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
    assert {s.labels["state"] for s in families["hawkeye_mem_machines"]} == {
        state.value for state in MachineState
    }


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
