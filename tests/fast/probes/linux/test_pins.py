"""The part of a job's memory that cannot go to swap."""

import pytest

from tests.support.cgroups import JOB_CGROUP
from tests.support.machines import ALICE, STARTD


def locked_mib(machine):
    return {name: use and use.locked_mib for name, use in machine.report().sample.jobs.items()}


@pytest.mark.parametrize(
    ("unevictable_mib", "worker", "expected_mib"),
    [
        (0, {"pinned": 200}, 230),
        (200, {"locked": 200}, 230),  # the cgroup and the process show the same pages
        (250, {}, 250),  # locked shared memory, which no process has mapped
        (0, {"locked": 9000}, 300),  # locked addresses, most of them without a page
    ],
)
def test_a_cgroups_locked_memory_includes_what_its_processes_have_pinned(
    machine, unevictable_mib, worker, expected_mib
):
    machine.startd().job(1, cgroup=JOB_CGROUP, anon=100, pinned=30)
    machine.process(7, "worker", 1, ALICE, anon=200, cgroup=f"{JOB_CGROUP}/inner", **worker)
    machine.process(8, "another", 1, ALICE, anon=500, pinned=500)
    machine.cgroup(JOB_CGROUP, anon=300, unevictable=unevictable_mib)
    assert locked_mib(machine) == {"slot1": expected_mib}


def test_without_a_cgroup_locked_and_pinned_memory_count_too(machine):
    assert locked_mib(machine.startd().job(1, anon=300, locked=100, pinned=50)) == {"slot1": 150}


@pytest.mark.parametrize(
    ("counts_mib", "expected_mib"),
    [
        ({"nr_foll_pin_acquired": 5200, "nr_foll_pin_released": 5000}, (50, 150)),
        ({"nr_foll_pin_acquired": 9000, "nr_foll_pin_released": 0}, (100, 300)),
        ({"nr_foll_pin_acquired": 0, "nr_foll_pin_released": 10}, (0, 20)),  # counts of different instants
        ({}, (0, 20)),  # an older kernel
    ],
)
def test_under_hidepid_the_jobs_share_the_machines_pinned_pages_by_size(machine, counts_mib, expected_mib):
    machine.startd().job(1).job(2).job(3).vmstat(**counts_mib)
    machine.cgroup("/htcondor/condor_x_slot1@host", anon=100)
    machine.cgroup("/htcondor/condor_x_slot2@host", anon=300, unevictable=20)
    (machine.folder / "manifest").write_text(f"format 1\nstartd_pid {STARTD}\n")
    for folder in list((machine.root / "proc").glob("[0-9]*")):
        machine.end(folder.name)
    assert locked_mib(machine) == {"slot1": expected_mib[0], "slot2": expected_mib[1], "slot3": None}
