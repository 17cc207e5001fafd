"""Each check, broken on a real pool, and `status` beside the running sampler."""

import pytest

from tests.support.pool import AS_ROOT, htcondor_version, partitionable, static
from tests.support.room import WITHOUT_CLAUSES, available_mib, leaving
from tests.support.waiting import wait_for


def assert_finding(pool, name, level, *words, wrapper=()):
    status, findings = pool.check(*wrapper)
    assert (status, findings[name][0]) == (int(level == "FAILED"), level), findings
    assert all(word in findings[name][1] for word in (*words, "-> ")), findings


def test_a_working_node_passes_with_only_this_beds_warnings(start_pool):
    pool = start_pool(partitionable())
    status, findings = pool.check()
    unwell = {name for name, (level, _) in findings.items() if level != "ok"} - {"PSI"}
    assert (status, len(findings)) == (0, 11)
    assert unwell == ({"cgroups", "version"} if htcondor_version() < (24,) else {"cgroups"})
    assert "is working" in pool.hawkeye_mem("check").stdout


def test_the_steps_of_an_installation(start_pool):
    pool = start_pool(partitionable(), plugin=False)
    assert_finding(pool, "cron job", "FAILED", "hawkeye-mem config >")
    pool.set_plugin(True)
    assert_finding(pool, "cron job", "FAILED", "does not have it yet", "condor_reconfig")
    pool.reconfigure()
    wait_for(lambda: pool.check()[0] == 0, "the check to pass")
    pool.reconfigure(late={"STARTD_CRON_JOBLIST": "other"})
    assert_finding(pool, "cron job", "FAILED", "replaces the list")


def test_mistakes_that_leave_it_working_are_warnings(start_pool):
    mistakes = {"HAWKEYE_MEM_RESERVE": "lots", "HAWKEYE_MEM_ENFORCED": True, "START": "freememorymb =!= 0"}
    pool = start_pool({**partitionable(), **mistakes})
    assert_finding(pool, "knobs", "warning", "HAWKEYE_MEM_RESERVE = lots")
    assert_finding(pool, "knob names", "warning", "Did you mean HAWKEYE_MEM_ENFORCE?")
    assert_finding(pool, "policy", "warning", "START reads FreeMemoryMB", "AvailMemoryMB")


def test_one_slot_type_without_the_recheck_is_named(start_pool):
    halves = {
        f"{key}_{n}": text for n in (1, 2) for key, text in (("SLOT_TYPE", "50%"), ("NUM_SLOTS_TYPE", 1))
    }
    pool = start_pool({"NUM_CPUS": 2, **halves}, late={"SLOT_TYPE_2_START": True, **WITHOUT_CLAUSES})
    if htcondor_version() < (25, 10, 1):
        assert_finding(pool, "START", "FAILED", "missing on slot2 ", "zz-late.conf sets SLOT_TYPE_2_START")
    else:
        assert_finding(
            pool, "START", "FAILED", "on slot1, slot2 ", "zz-late.conf sets PSLOT_REQUIREMENTS_CLAUSES"
        )


def test_a_frozen_sampler_and_a_stopped_startd_fail(start_pool):
    pool = start_pool({**partitionable(), "HAWKEYE_MEM_INTERVAL": 1})
    pool.sampler().suspend()
    wait_for(lambda: pool.value("HawkeyeMemFresh") is False, "the expiry")
    assert_finding(pool, "sample", "FAILED", "no fresh one")
    assert "no fresh sample" in pool.hawkeye_mem("status").stdout

    pool.sampler().kill()
    pool.run("condor_off", "-fast", "-daemon", "startd")
    wait_for(lambda: not pool.daemon("condor_startd"), "the startd to stop")
    assert_finding(pool, "sample", "FAILED", "no startd is running")


def test_an_executable_that_condor_cannot_run_fails(start_pool, tmp_path):
    pool = start_pool(partitionable())
    private = tmp_path / "hawkeye-mem"
    private.write_text("#!/bin/sh\n")
    private.chmod(0o700 if AS_ROOT else 0o600)
    pool.reconfigure(late={"STARTD_CRON_HAWKEYE_MEM_EXECUTABLE": private})
    assert_finding(pool, "executable", "FAILED", "Permission denied")


@pytest.mark.system
@pytest.mark.parametrize(
    ("name", "mount", "cure"),
    [
        ("PSI", "[ ! -e /proc/pressure ] || mount -t tmpfs none /proc/pressure", "psi=1"),
        ("hidepid", "mount -t proc -o hidepid=2 proc /proc", "gid="),
    ],
    ids=["PSI", "hidepid"],
)
def test_what_the_kernel_withholds_is_a_warning(start_pool, name, mount, cure):
    own_mounts = (
        "unshare",
        "--mount",
        "--propagation",
        "unchanged",
        "sh",
        "-c",
        f'{mount} && exec "$@"',
        "sh",
    )
    assert_finding(start_pool(partitionable()), name, "warning", cure, wrapper=own_mounts)


def test_status_agrees_with_the_running_sampler(start_pool, layout):
    pool = start_pool({**layout(3), **leaving(available_mib() / 2)})
    jobs = pool.submit("take:100 sleep:300", "needs-room.sub")
    slot = jobs.slot()
    wait_for(lambda: (pool.value("SlotRssMB", slot) or 0) >= 100, "the job to be measured")
    pool.sampler().suspend()  # so that the offers stand still

    screen = pool.hawkeye_mem("status").stdout
    rows = {row[0]: row for row in map(str.split, screen.replace(",", "").splitlines()) if len(row) == 8}
    slots = pool.slots("AvailMemPerSlot", "MemoryReason")
    assert {name: int(rows[name][-1]) for name in slots} == {
        name: row["AvailMemPerSlot"] for name, row in slots.items()
    }
    assert (rows[slot][2], int(rows[slot][5])) == (f"{jobs.cluster}.0", pytest.approx(105, abs=10))
    assert slots[slot]["MemoryReason"] in " ".join(screen.split())
    assert rows[slot][4].startswith("~") is (layout is static)
