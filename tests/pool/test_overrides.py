"""Knobs that are set after every file: by `condor_config_val -set`, and by _condor_ variables."""

import shutil

import pytest

from hawkeye_mem.install import configuration
from hawkeye_mem.probes.htcondor.site_policy import lifts_swap_ban
from hawkeye_mem.probes.htcondor.tools import evaluate_knob
from hawkeye_mem.probes.live import swap_ban
from hawkeye_mem.settings import UNREAD
from tests.support import lending
from tests.support.pool import HAWKEYE_MEM, partitionable
from tests.support.waiting import wait_for

SETTABLE = {
    "ENABLE_PERSISTENT_CONFIG": True,
    "ENABLE_RUNTIME_CONFIG": True,
    "SETTABLE_ATTRS_ADMINISTRATOR": "*",
}
REFUSES_THE_SAMPLER = {"STARTD.SEC_READ_AUTHENTICATION": "REQUIRED", "STARTD.DENY_READ": "condor@*"}


def runaway_is_held(pool):
    (held,) = wait_for(pool.submit("take:300 sleep:300", request_memory=128).held, "our hold")
    return "hawkeye-mem: the job used" in held["HoldReason"]


@pytest.mark.system  # the fault needs daemons that run as root
def test_everything_works_after_condor_config_val_set(start_pool, open_folder):
    site = {**partitionable(), **lending.SITE, **SETTABLE, "PERSISTENT_CONFIG_DIR": open_folder}
    quick = {"POLLING_INTERVAL": 1, "PERIODIC_EXPR_INTERVAL": 1}
    pool = start_pool({**site, **quick, "HAWKEYE_MEM_OVERCOMMIT": None}, set_up=True, asks_collector=True)
    for how, line in (
        ("-set", "Draining_by_script = true"),
        ("-set", "HAWKEYE_MEM_HOLD_FACTOR = 2"),
        ("-rset", "HAWKEYE_MEM_ENFORCE = true"),
    ):
        pool.run("condor_config_val", "-address", pool.address, how, line)
    pool.run("condor_config_val", "-schedd", "-set", "MAX_JOBS_RUNNING = 50")
    assert pool.run("condor_config_val", "-subsystem", "STARTD", "LOG", user="condor", check=False).returncode
    pool.reconfigure_and_wait()
    assert (pool.value("HawkeyeMemModes"), pool.value("HawkeyeMemFault")) == ("enforce", None)
    assert runaway_is_held(pool)

    pool.set_local_file("DAEMON_LIST = $(DAEMON_LIST)\n")  # so that the access point's file is read twice
    assert pool.set_up("--access-point", "--retry").returncode == 0
    wait_for(
        lambda: "retry 1 of" in pool.run("condor_q", "-allusers", "-af", "ReleaseReason").stdout, "a retry"
    )
    assert pool.run("pgrep", "-c", "-P", pool.master.pid, "-f", "hawkeye-mem retry").stdout == "1\n"
    pool.remove_jobs()
    wait_for(lambda: pool.hawkeye_mem("check", check=False).returncode == 0, "check to pass for any user")
    assert pool.answer("status")["measured"]["HawkeyeMemFresh"]

    # The guard's own job reads the configuration too, and a sampler may be unable to ask its startd.
    for line in ("HAWKEYE_MEM_OVERCOMMIT = true", "RESERVED_MEMORY = 1500"):
        pool.run("condor_config_val", "-address", pool.address, "-set", line)
    assert pool.set_up().returncode == 0
    pool.reconfigure(**REFUSES_THE_SAMPLER)
    pool.restart_startd()
    wait_for(
        lambda: pool.value("HawkeyeMemModes") == "enforce evict unasked", "the knobs, without the startd"
    )
    assert (pool.value("HawkeyeMemIsRaised"), pool.value("TotalMemory")) == (True, 2500)

    shutil.chown(open_folder, "root")
    open_folder.chmod(0o700)
    pool.reconfigure()
    wait_for(lambda: UNREAD in (pool.value("HawkeyeMemFault") or ""), "the sampler to say what it lacks")
    assert pool.check()[1]["sampler"][0] == "FAILED"


def test_a_variable_in_the_startd_alone_works_or_is_named(start_pool):
    variables = "_condor_MaxJobRetirementTime=3600 _CONDOR_MEMORY=3000 _condor_HAWKEYE_MEM_HOLD_FACTOR=2"
    site = {"NUM_CPUS": 2, "POLLING_INTERVAL": 1, "STARTD_ENVIRONMENT": f'"{variables}"'}
    pool = start_pool(site)
    assert "the variable _condor_MAXJOBRETIREMENTTIME sets" in pool.value("HawkeyeMemLost")
    assert pool.set_up().returncode == 0
    assert not pool.answer("setup", "--dry-run")["changed"]
    wait_for(lambda: pool.value("HawkeyeMemLost") is None, "the hold to work")
    assert pool.value("MaxJobRetirementTime") == 3600
    assert runaway_is_held(pool)

    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=True)
    status, findings = pool.check()
    assert status == 1
    for text in (pool.set_up().stderr, findings["overcommit"][1]):
        assert ("the variable _condor_MEMORY sets" in text, "restart" in text) == (True, False)

    pool.reconfigure(HAWKEYE_MEM_OVERCOMMIT=None, STARTD_ENVIRONMENT='"_condor_STARTD_CRON_JOBLIST=mine"')
    pool.restart_startd()
    for text in (pool.set_up().stderr, pool.check()[1]["cron job"][1]):
        assert "the variable _condor_STARTD_CRON_JOBLIST" in text
        assert "without the variable" in text


@pytest.mark.parametrize(
    ("variable", "value", "is_refused"),
    [
        ("_condor_MEMORY", "3000", True),
        ("_condor_STARTD_CRON_JOBLIST", "mine", True),
        ("_condor_WANT_VACATE", "true", True),
        ("_CONDOR_MaxJobRetirementTime", "3600", False),
        ("_condor_START", "TARGET.Mine", False),
    ],
)
def test_a_variable_of_setups_own_works_or_is_named(stopped_pool, variable, value, is_refused):
    stopped_pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True)
    result = stopped_pool.run(HAWKEYE_MEM, "setup", environment={variable: value}, check=False)
    is_named = f"the variable {variable} " in result.stderr and "without the variable" in result.stderr
    assert (result.returncode, is_named) == (int(is_refused), is_refused), result.stderr


def test_htcondor_evaluates_a_sites_values():
    texts = {"!true": 0, "2 * (3 + 4) // x": 14, "min({5, 7}) > 4": 1, "yes": None, "1 +": None, "$(": None}
    assert {text: evaluate_knob(text) for text in texts} == texts


@pytest.mark.parametrize(
    ("ban", "is_lifted"),
    [("true // mine", True), ("1 < 2", True), ("!true", False), ("false && (true)", False)],
)
def test_the_sites_ban_on_swap_is_read_through_ours(stopped_pool, monkeypatch, ban, is_lifted):
    stopped_pool.reconfigure_files(HAWKEYE_MEM_PAUSE=True, DISABLE_SWAP_FOR_JOB=ban)
    (stopped_pool.folder / "config.d/zzz-twice.conf").write_text(
        2 * configuration.pause(configuration.Needs())
    )
    monkeypatch.setenv("CONDOR_CONFIG", stopped_pool.environment["CONDOR_CONFIG"])
    assert (evaluate_knob(swap_ban()), lifts_swap_ban(swap_ban())) == (0, is_lifted)


def test_the_same_in_format_4():
    assert [lifts_swap_ban(text) for text in ("false && (true)", "false && (!true)", "true")] == [
        True,
        False,
        False,
    ]
