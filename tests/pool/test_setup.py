"""`hawkeye-mem setup` on sites with a policy of their own, and a file that an earlier release wrote."""

import json
import shutil
import subprocess

import pytest

from hawkeye_mem.install.configuration import template
from tests.support import lending
from tests.support.pool import (
    AS_ROOT,
    EVICT,
    HAWKEYE_MEM,
    OUR_FILE,
    USER,
    partitionable,
    shipped_configuration,
)
from tests.support.project import PROJECT
from tests.support.room import NO_ROOM
from tests.support.waiting import stays, wait_for

STORED = PROJECT / "tests/stored"
# The desktop policy, with an owner who is always away.
LOCAL = """\
use POLICY : Desktop
use POLICY : Limit_Job_Runtimes
SLOT_TYPE_1_START = $(START)
StartIdleTime = -2
CPUIdle = true
KeyboardBusy = false
CPUBusy = false
SUSPEND = false
SLOT_TYPE_1_WANT_SUSPEND = true // no line end follows"""


def files(pool):
    paths = [*pool.folder.glob("*"), *pool.folder.glob("config.d/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def test_a_desktop_policy_in_the_local_file_is_reported_and_then_works_after_setup(start_pool):
    pool = start_pool({**partitionable(), "POLLING_INTERVAL": 1})
    pool.set_local_file(LOCAL)
    pool.reconfigure_and_wait(HAWKEYE_MEM_ENFORCE=True, HAWKEYE_MEM_HOLD_FACTOR=2)
    checked = pool.hawkeye_mem("check", check=False)
    assert (checked.returncode, "condor_config.local" in checked.stdout) == (1, True)
    assert "HAWKEYE_MEM_HOLD_FACTOR does not work: condor_config.local sets" in pool.value("MemoryReason")
    wait_for(lambda: "With a policy that is not working" in pool.hawkeye_mem("pool").stdout, "pool to say so")

    assert "has been reconfigured" in pool.set_up().stdout
    wait_for(lambda: pool.value("HawkeyeMemLost") is None, "the ad to clear")
    assert "is working" in pool.hawkeye_mem("check").stdout
    (held,) = wait_for(pool.submit("take:300 sleep:300", request_memory=128).held, "our hold")
    assert "hawkeye-mem: the job used" in held["HoldReason"]

    pool.reconfigure_and_wait(**NO_ROOM)
    jobs = pool.submit("sleep:1")
    stays(lambda: jobs.started() == 0, "a job without room waits", for_s=8)
    pool.reconfigure(HAWKEYE_MEM_RESERVE=None)
    wait_for(jobs.finished, "it to run with room")


@pytest.mark.parametrize("local", [None, LOCAL, "START = true\r\n"], ids=["none", "desktop", "crlf"])
def test_it_is_idempotent_and_removal_restores_every_byte(stopped_pool, local):
    pool = stopped_pool
    if local:
        pool.set_local_file(local)
    before = files(pool)
    assert "Would write" in pool.set_up("--dry-run").stdout
    assert files(pool) == before

    assert "No startd is running" in pool.set_up().stdout
    installed = files(pool)
    assert "HAWKEYE_MEM" in pool.run("condor_config_val", "STARTD_CRON_JOBLIST").stdout
    assert "Nothing to change" in pool.set_up().stdout
    assert "Would remove" in pool.set_up("--remove", "--dry-run").stdout
    assert files(pool) == installed

    assert pool.set_up("--remove").returncode == 0
    assert files(pool) == before


def test_a_second_run_follows_the_sites_changes(stopped_pool):
    pool = stopped_pool
    local = pool.set_local_file("CONDOR_ADMIN = ann\n")
    pool.set_up()
    assert "include" not in local.read_text()
    local.write_text("PREEMPT = false\n")
    pool.set_up()
    with open(local, "a") as file:
        file.write("PREEMPT = TARGET.Late =?= true\nHAWKEYE_MEM_EVICT = Yes\n")
    pool.set_up()

    assert local.read_text().count("include") == 1
    assert "HawkeyeMemEvictReason" in value(pool, "PREEMPT")
    assert "TARGET.Late" in value(pool, "PREEMPT")
    assert value(pool, "POLLING_INTERVAL") == "1"


@pytest.mark.parametrize("doubt", ["PREEMPT", "START", "a command that comes last", "another account"])
def test_on_any_doubt_it_changes_nothing_and_says_why(stopped_pool, doubt):
    pool, user = stopped_pool, None
    if doubt.isupper():
        pool.set_local_file(f"{doubt} = (1 +\n")
        cause = f"{doubt} is not a valid expression"
    elif doubt == "a command that comes last":
        pool.reconfigure_files(LOCAL_CONFIG_FILE="/bin/echo STARTD_CRON_JOBLIST = other |")
        cause = "still replaces STARTD_CRON_JOBLIST"
    else:
        (pool.folder / "config.d").chmod(0o555)
        user, cause = USER, "this account cannot write"
    before = files(pool)
    result = pool.hawkeye_mem("setup", user=user, check=False)
    (pool.folder / "config.d").chmod(0o755)
    assert (result.returncode, result.stderr.count("\n"), cause in result.stderr) == (1, 1, True), result
    assert files(pool) == before


def value(pool, name):
    return pool.run("condor_config_val", "-subsystem", "STARTD", name, check=False).stdout.strip()


@pytest.mark.parametrize("name", ["START", "PREEMPT", "WANT_VACATE", "MAXJOBRETIREMENTTIME"])
def test_a_syntax_error_in_the_sites_policy_stays_one_within_ours(stopped_pool, name):
    pool = stopped_pool
    pool.set_plugin(True)
    for text, status in (("A && B", 0), ("A && $(NOT_SET)", 1)):
        pool.reconfigure_files(**{name: text})
        parsed = pool.run("condor_status", "-ads", "/dev/null", "-af", f"({value(pool, name)})", check=False)
        assert parsed.returncode == status, value(pool, name)


@pytest.mark.parametrize("local", [None, "CONDOR_ADMIN = ann\n"], ids=["config.d", "local file"])
def test_beside_the_packages_file_everything_is_applied_once(stopped_pool, local):
    pool = stopped_pool
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True, PREEMPT="Theirs")
    if local:
        pool.set_local_file(local)
    pool.install()
    assert value(pool, "STARTD_CRON_JOBLIST").split().count("HAWKEYE_MEM") == 1
    assert (value(pool, "START") + value(pool, "PSLOT_REQUIREMENTS_CLAUSES")).count("HawkeyeMemAdmits") == 1
    assert value(pool, "PREEMPT").count("HawkeyeMemEvictReason") == 1
    assert value(pool, "STARTD_HEALTH_EXPRS").count("MemoryStarved") == 1


def test_without_its_include_the_guard_the_sampler_and_the_packages_policies_stay(stopped_pool):
    pool = stopped_pool
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True, MEMORY=1000)
    local = pool.set_local_file("START = $(START) && Mine\n")
    pool.install()
    assert memory_mib(pool) == 4000
    local.write_text("START = $(START) && Mine\n")  # as Puppet would
    assert "HawkeyeMemEvictReason" in value(pool, "PREEMPT")
    pool.set_plugin(False)
    assert set(value(pool, "STARTD_CRON_JOBLIST").split()) == {"HAWKEYE_MEM", "HAWKEYEMEM_GUARD"}


def test_a_file_that_is_applied_twice_raises_memory_once(stopped_pool):
    pool = stopped_pool
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True, MEMORY=1000)
    pool.set_local_file(f"include ifexist : {pool.folder}/config.d/zzz-hawkeye-mem-node.conf\n")
    pool.install()
    assert value(pool, "STARTD_CRON_JOBLIST").split().count("HAWKEYE_MEM") == 2
    assert memory_mib(pool) == 4000


def memory_mib(pool):
    return int(pool.run("condor_config_val", "-subsystem", "STARTD", "-macro", "$INT(MEMORY)").stdout)


@pytest.mark.parametrize(
    "name", ["zzz-hawkeye-mem-set-up.conf", "zzz-hawkeye-mem.conf", "zzz-hawkeye-mem-node.conf"]
)
def test_no_stray_file_switches_the_packages_file_off(stopped_pool, name):
    """The mark of format 4, and what `hawkeye-mem config` prints, saved under one of our names."""
    pool = stopped_pool
    pool.reconfigure_files(HAWKEYE_MEM_EVICT=True)
    pool.copy_in(PROJECT / "startd_cron" / OUR_FILE, OUR_FILE)
    text = (STORED / "format-4" / name).read_text() if "set-up" in name else shipped_configuration()
    (pool.folder / "config.d" / name).write_text(text)
    assert "HAWKEYE_MEM" in value(pool, "STARTD_CRON_JOBLIST")
    assert "HawkeyeMemEvictReason" in value(pool, "PREEMPT")


@pytest.mark.parametrize("is_set_up", [False, True], ids=["the package's file", "setup"])
def test_with_no_policy_on_it_adds_little_and_leaves_preempt_alone(stopped_pool, is_set_up):
    pool = stopped_pool
    off = {"HAWKEYE_MEM_EVICT": '"No"', "HAWKEYE_MEM_OVERCOMMIT": False, "HAWKEYE_MEM_HOLD_FACTOR": "0.0"}
    pool.reconfigure_files(PREEMPT="Theirs", **off)
    before = pool.run("condor_config_val", "-summary").stdout
    pool.install() if is_set_up else pool.copy_in(PROJECT / "startd_cron" / OUR_FILE, OUR_FILE)
    after = pool.run("condor_config_val", "-summary").stdout
    assert value(pool, "PREEMPT") == "Theirs"
    assert len(after) - len(before) <= 5000
    assert max(map(len, after.splitlines())) <= 200


@pytest.mark.parametrize(
    ("text", "factor"),
    [
        *((text, 4) for text in ("true", '"Yes"', "ON", "1")),
        *((text, 1) for text in ("false", "'off'", "0", "")),
    ],
)
def test_memory_is_raised_only_while_the_knob_is_on_and_only_for_the_startd(stopped_pool, text, factor):
    pool = stopped_pool
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True, MEMORY=1000)
    pool.install()
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=text)
    for daemon, mib in (("STARTD", 1000 * factor), ("SCHEDD", 1000)):
        assert pool.run(
            "condor_config_val", "-subsystem", daemon, "-macro", "$INT(MEMORY)"
        ).stdout.split() == [str(mib)]


@pytest.mark.parametrize("text", ['tr"ue', "a\\ ", '" + 1 + "', "$(", "true |"])
def test_no_typo_in_a_knob_keeps_the_files_from_being_read(stopped_pool, text):
    stopped_pool.install()
    stopped_pool.reconfigure_files(HAWKEYE_MEM_EVICT=f"{text} x", PREEMPT="Theirs")
    assert "Theirs" in value(stopped_pool, "PREEMPT")


@pytest.mark.parametrize(
    ("site", "knob"),
    [
        ({"MEMORY": 4000, "START": "TARGET.RequestMemory <= $(MEMORY) / 4"}, "START reads $(MEMORY)"),
        ({"MEMORY": 4000, "RESERVED_MEMORY": "$INT(memory) / 10"}, "RESERVED_MEMORY reads $(MEMORY)"),
        ({"PROPORTIONAL_SWAP_ASSIGNMENT": True}, "PROPORTIONAL_SWAP_ASSIGNMENT"),
        ({"ADVERTISE_PSLOT_ROLLUP_INFORMATION": "False"}, "ADVERTISE_PSLOT_ROLLUP_INFORMATION"),
        ({"STARTD_SLOT_ATTRS": "State,memory"}, "STARTD_SLOT_ATTRS lists Memory"),
        ({"STARTD.startd_slot_exprs": "Memory Cpus"}, "STARTD_SLOT_EXPRS lists Memory"),
        ({"NUM_SLOTS_TYPE_2": 1, "SLOT_TYPE_2_BACKFILL": True}, "SLOT_TYPE_2_BACKFILL"),
    ],
)
def test_it_refuses_to_lend_where_a_knob_of_the_sites_would_change_its_meaning(stopped_pool, site, knob):
    pool = stopped_pool
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True, **site)
    before = files(pool)
    result = pool.set_up()
    assert result.returncode == 1
    assert knob in result.stderr
    assert files(pool) == before


def slow_tool(pool, waits_for):
    """An environment in which setup's last check of its files takes a while."""
    tools = pool.folder / "tools"
    tools.mkdir()
    (tools / "condor_config_val").symlink_to(shutil.which("condor_config_val"))
    (tools / "condor_status").write_text(
        f"#!/bin/sh\ntouch {tools}/reached\nuntil [ -e {waits_for} ]; do sleep 0.1; done\n"
    )
    (tools / "condor_status").chmod(0o755)
    return {**pool.environment, "CONDOR_BIN": str(tools)}


def test_a_sigterm_leaves_no_file_that_was_not_checked(stopped_pool):
    pool, before = stopped_pool, files(stopped_pool)
    with subprocess.Popen([HAWKEYE_MEM, "setup"], env=slow_tool(pool, "/never")) as setup:
        wait_for((pool.folder / "tools/reached").exists, "it to check its files")
        setup.terminate()
    assert files(pool) == before


def test_a_second_run_waits_for_the_first_and_neither_loses_a_file(stopped_pool):
    pool, go = stopped_pool, stopped_pool.folder / "jobs/go"
    local = pool.set_local_file("START = true\nJOB_TRANSFORM_NAMES =\n")
    with subprocess.Popen([HAWKEYE_MEM, "setup"], env=slow_tool(pool, go)):
        wait_for((pool.folder / "tools/reached").exists, "the first to check its files")
        with subprocess.Popen([HAWKEYE_MEM, "setup", "--access-point"], env=pool.environment) as second:
            try:
                stays(lambda: second.poll() is None, "the second waits", for_s=3)
            finally:
                go.touch()
    assert local.read_text().count("include") == 2


def test_the_files_that_a_site_copied_under_0_4_0_go_on_working(start_pool):
    pool = start_pool({**partitionable(), **lending.SITE}, plugin=False)
    for path in (PROJECT / "startd_cron" / OUR_FILE, *STORED.glob("format-4/*")):
        pool.copy_in(path, path.name)
    pool.restart_startd()
    pool.wait_until_advertised()
    assert (pool.value("TotalSlotMemory"), pool.value("HawkeyeMemLost")) == (lending.STOCK_MIB, None)
    status, findings = pool.check()
    assert (status, findings["overcommit"][0], findings["guard"][0]) == (0, "ok", "ok")

    pool.reconfigure(STARTD_SLOT_ATTRS="Memory")
    status, findings = pool.check()
    assert (status, "STARTD_SLOT_ATTRS lists Memory" in findings["overcommit"][1]) == (1, True)


def test_json_tells_whether_anything_changes_and_a_knob_needs_only_setup(start_pool):
    pool = start_pool({**partitionable(), "MEMORY": 4000}, set_up=True)

    def plan(*arguments):
        found = json.loads(pool.set_up(*arguments, "--format", "json").stdout)
        assert list(found) == ["changed", "files", "needs_reconfig", "needs_restart", "notes"]
        actions = [file["action"] for file in found["files"]]
        return found["changed"], actions, found["needs_reconfig"], found["needs_restart"]

    unchanged = (False, [], False, False)
    assert plan("--dry-run") == unchanged
    # A startd that has more than a lowered MEMORY needs no guard.
    pool.reconfigure_files(HAWKEYE_MEM_ENFORCE=True, MEMORY=1500)
    assert plan("--dry-run") == (True, [], True, False)
    assert pool.check()[1]["reconfig"][0] == "warning"
    assert [plan(), plan()] == [(True, [], False, False), unchanged]
    wait_for(lambda: pool.value("HawkeyeMemEnforce"), "the knob to be read")

    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True, MEMORY=4000)
    assert plan("--dry-run") == (True, ["write", "change"], True, True)
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=None, HAWKEYE_MEM_ENFORCE=None)
    for arguments, actions in ((["--access-point"], ["write"]), (["--remove"], ["remove", "remove"])):
        assert plan(*arguments, "--dry-run") == (True, actions, True, False)
        assert plan(*arguments) == (True, actions, False, False)
        assert plan(*arguments, "--dry-run") == unchanged
    wait_for(lambda: pool.value("HawkeyeMemEnforce") is False, "the knob to be gone")


def test_a_site_keeps_its_periodic_job(stopped_pool):
    stopped_pool.set_local_file("STARTD_CRON_HAWKEYE_MEM_MODE = Periodic\n")
    stopped_pool.set_up()
    assert stopped_pool.run("condor_config_val", "STARTD_CRON_HAWKEYE_MEM_MODE").stdout == "Periodic\n"


def test_a_personal_pool_in_a_private_home_needs_no_root_and_gets_no_warning(stopped_pool):
    pool = stopped_pool
    if AS_ROOT:
        pool.run("chown", "-R", USER, pool.folder)
    launcher = shutil.copy(HAWKEYE_MEM, pool.folder)
    pool.folder.chmod(0o700)
    assert pool.run(launcher, "config", user=USER).stderr == ""
    assert "Wrote" in pool.run(launcher, "setup", user=USER).stdout


@pytest.mark.parametrize("name", ["zzz-format-2.conf", "99-format-3.conf"])
def test_a_file_of_an_earlier_format_goes_on_working(start_pool, name):
    knobs = {"HAWKEYE_MEM_HOLD_FACTOR": 2, **EVICT, "HAWKEYE_MEM_ENFORCE": True}
    pool = start_pool({**partitionable(), **knobs}, plugin=False)
    pool.copy_in(STORED / name, "zzz-hawkeye-mem.conf" if name.startswith("zzz") else OUR_FILE)
    pool.reconfigure()
    pool.wait_until_advertised()
    wait_for(pool.submit("take:300 sleep:300", request_memory=128).held, "our hold")
    assert pool.value("HawkeyeMemLost") is None

    checked = pool.answer("check")
    assert list(checked) == ["working", "runs_startd", "checks"]
    assert (checked["working"], checked["runs_startd"]) == (True, True)
    assert {tuple(check) for check in checked["checks"]} == {("level", "text", "cure")}
    assert {check["level"] for check in checked["checks"]} == {"ok", "warning"}

    pool.reconfigure_and_wait(**NO_ROOM)
    jobs = pool.submit("sleep:1")
    stays(lambda: jobs.started() == 0, "a job without room waits", for_s=5)
    assert pool.set_up("--remove").returncode == 0
    assert not list(pool.folder.glob("config.d/zzz*"))


def test_lending_under_a_format_that_is_too_old_shows_as_broken(start_pool):
    pool = start_pool({**partitionable(), **lending.SITE}, plugin=False)
    pool.copy_in(STORED / "99-format-3.conf", OUR_FILE)
    pool.reconfigure()
    assert "old format 3" in wait_for(lambda: pool.value("HawkeyeMemLost"), "the sampler to say so")
    assert (pool.check()[0], "lend" in pool.value("HawkeyeMemModes")) == (1, False)


def test_it_migrates_a_file_of_format_1_and_keeps_a_backup(stopped_pool):
    pool = stopped_pool
    path = pool.folder / "config.d" / OUR_FILE
    old = f"START = TARGET.Mine\n{template('format-1')}HAWKEYE_MEM_ENFORCE = true\n"
    path.write_text(old)
    assert pool.set_up().returncode == 0
    assert (pool.folder / f"{OUR_FILE}.format-1~").read_text() == old
    assert "Nothing to change" in pool.set_up().stdout

    pool.set_up("--remove")
    start, enforce = (pool.run("condor_config_val", name).stdout for name in ("START", "HAWKEYE_MEM_ENFORCE"))
    assert "TARGET.Mine" in start
    assert "HawkeyeMemRecheck" not in start
    assert enforce == "true\n"
