"""What `pool` concludes from slot ads."""

import classad2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from hawkeye_mem.answers.overview import prometheus
from hawkeye_mem.answers.overview.totals import Overview, ScheddTotals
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
    text = "\n".join(prometheus.metrics(Overview(machines, [], ScheddTotals([])), 0)) + "\n"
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
    overview = Overview(machines, [], ScheddTotals([]))
    text = " ".join(" ".join(_text(overview, "", 0)).split())
    assert "4 machines with a fault" in text
    assert "(HAWKEYE_MEM_EVCIT is not a knob), 2 machines" in text
    assert "EL open!" in text
    assert "Enforcing: 2. Evicting: 0. Lending: 2." in text
    assert "hawkeye_mem_machines_with_faults 4" in prometheus.metrics(overview, 0)


def only_machine(pool):
    (found,) = pool.answer("pool")["machines"]
    return found


@pytest.mark.parametrize(
    ("attributes", "state", "faults"),
    [
        pytest.param("HawkeyeMemAdmits = TARGET.Fits", "stale", 1, id="our configuration, and no sampler"),
        pytest.param("HawkeyeMemJobIsShort = TARGET.Short", "stale", 1, id="the same in a drain"),
        pytest.param(
            "HawkeyeMemAdmits = TARGET.Fits; HasHawkeyeMem = false", "no_plugin", 0, id="switched off"
        ),
        pytest.param("", "no_plugin", 0, id="not installed"),
    ],
)
def test_a_silent_sampler_is_a_fault_where_the_configuration_has_us(pool, attributes, state, faults):
    pool.slots.append(classad2.ClassAd(f'[Name = "slot1@host"; {attributes}]'))
    assert (only_machine(pool)["state"], len(only_machine(pool)["faults"])) == (state, faults)
    assert ('hawkeye_mem_fault{machine="host"} 1' in pool.printed("pool", "--format", "prometheus")) == faults


@pytest.mark.parametrize("age_s", [0, 60], ids=["its last sample looks fresh", "stale"])
@pytest.mark.parametrize(("claims_mib", "faults"), [([9000, 7000], 0), ([9000, 9000], 1)])
def test_a_peaceful_shutdown_is_a_fault_if_the_claims_pass_the_stock_memory(pool, age_s, claims_mib, faults):
    pool.slots += machine_ads(9000, EMPTY, age_s)
    pool.slots[0]["ChildMemory"] = claims_mib
    claim = {"Name": "slot1_1@host", "DynamicSlot": True, "State": "Claimed", "Requirements": False}
    pool.slots.append(classad2.ClassAd(claim))
    assert (only_machine(pool)["state"], len(only_machine(pool)["faults"])) == ("stopping", faults)
    assert ("`hawkeye-mem restart`" in pool.said("pool")) == faults
    assert f'hawkeye_mem_unprotected{{machine="host"}} {faults}' in pool.printed(
        "pool", "--format", "prometheus"
    )


@pytest.mark.parametrize(("age_s", "state", "faults"), [(0, "stopping", 0), (60, "stale", 1)])
def test_a_node_that_closes_for_our_own_restart_holds_no_core_back(pool, age_s, state, faults):
    pool.slots += machine_ads(1000, EMPTY, age_s)
    pool.slots[0].update({"HawkeyeMemModes": "enforce lend restart closing", "ChildMemory": [9000, 9000]})
    found = only_machine(pool)
    assert (found["state"], len(found["faults"])) == (state, faults)
    assert (found["held_back_cores"], found["needs_restart"]) == (0, False)


def test_retried_jobs_count_in_the_queue_and_in_the_last_day(pool):
    pool.queue += [pool.job(HawkeyeMemRetries=1), pool.job()]
    pool.ran(100, HawkeyeMemRetries=2)
    pool.ran(100, HawkeyeMemRetries=2, EnteredCurrentStatus=1)
    assert "hawkeye_mem_retried_jobs 2" in pool.printed("pool", "--format", "prometheus")


def test_a_pool_that_is_read_in_parts_has_each_machine_once(pool, monkeypatch):
    monkeypatch.setattr("hawkeye_mem.pool.collector.BATCH_SLOTS", 2)
    for name in "aBcDe":
        pool.slots.append(classad2.ClassAd({"Name": f"slot1@{name}", "Machine": name, "SlotID": 1}))
    assert sorted(each["name"] for each in pool.answer("pool")["machines"]) == sorted("aBcDe")
