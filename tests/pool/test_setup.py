"""`hawkeye-mem setup` on sites with a policy of their own, and a file that an earlier release wrote."""

import shutil
from pathlib import Path

import pytest

from hawkeye_mem.install.configuration import template
from tests.support.pool import AS_ROOT, EVICT, HAWKEYE_MEM, OUR_FILE, USER, Pool, partitionable
from tests.support.room import NO_ROOM
from tests.support.waiting import stays, wait_for

HERE = Path(__file__).parent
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


@pytest.fixture
def stopped_pool():
    pool = Pool(partitionable(), plugin=False)
    yield pool
    shutil.rmtree(pool.folder)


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
    pool.set_up()
    local = pool.set_local_file("PREEMPT = false\n")
    pool.set_up()
    assert not list(pool.folder.glob("config.d/*hawkeye*"))
    with open(local, "a") as file:
        file.write("PREEMPT = TARGET.Late =?= true\nHAWKEYE_MEM_EVICT = Yes\n")
    pool.set_up()

    def value(name):
        return pool.run("condor_config_val", "-subsystem", "STARTD", name).stdout

    assert local.read_text().count("include") == 1
    assert "HawkeyeMemEvictReason" in value("PREEMPT")
    assert "TARGET.Late" in value("PREEMPT")
    assert value("POLLING_INTERVAL") == "1\n"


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


def test_a_syntax_error_in_the_sites_policy_stays_one_within_ours(stopped_pool):
    pool = stopped_pool
    pool.set_plugin(True)
    for name in ("PREEMPT", "WANT_VACATE", "MAXJOBRETIREMENTTIME"):
        for text, status in (("A && B", 0), ("A && $(NOT_SET)", 1)):
            pool.reconfigure_files(**{name: text})
            value = pool.run("condor_config_val", name).stdout
            assert "HawkeyeMem" in value
            parsed = pool.run("condor_status", "-ads", "/dev/null", "-af", value, check=False)
            assert parsed.returncode == status, value


@pytest.mark.parametrize("has_package", [True, False])
def test_the_list_of_health_checks_has_ours_once(stopped_pool, has_package):
    pool = stopped_pool
    pool.set_plugin(has_package)
    for local in ("", "STARTD_HEALTH_EXPRS = Mine\n", "STARTD_HEALTH_EXPRS = $(STARTD_HEALTH_EXPRS), Mine\n"):
        pool.set_local_file(local)
        pool.set_up()
        assert "Nothing to change" in pool.set_up().stdout
        checks = pool.run("condor_config_val", "STARTD_HEALTH_EXPRS").stdout
        assert (checks.count("MemoryStarved"), "Mine" in checks) == (1, bool(local)), local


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


@pytest.mark.parametrize("writer", ["the package", "setup"])
def test_a_file_of_format_2_goes_on_working(start_pool, writer):
    knobs = {"HAWKEYE_MEM_HOLD_FACTOR": 2, **EVICT, "HAWKEYE_MEM_ENFORCE": True}
    pool = start_pool({**partitionable(), **knobs}, plugin=writer == "setup")
    if writer == "setup":
        pool.copy_in(HERE / "zzz-format-2.conf", "zzz-hawkeye-mem.conf")
    else:
        pool.copy_in(HERE / "99-format-2.conf", OUR_FILE)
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
    assert start.startswith("(MY.HawkeyeMemAdmits")
    assert enforce == "true\n"
