"""Lending is one switch, and on every way back the node admits no more than stock HTCondor would."""

import json
import re

from tests.support import lending
from tests.support.lending import LARGE_MIB, STOCK_MIB
from tests.support.pool import OVERCOMMIT, partitionable
from tests.support.waiting import wait_for

GUARD_FILE = "config.d/zzz-hawkeye-mem-guard.conf"
LATER_START = "START = true\n"


def set_up(pool, *arguments):
    result = pool.set_up(*arguments)
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


def assert_finding(pool, name, level, words):
    findings = pool.check()[1]
    assert findings[name][0] == level, findings
    assert words in findings[name][1], findings


def test_the_knob_and_setup_lend_and_deleting_the_knob_is_enough(start_pool):
    pool = start_pool({**partitionable(), **lending.SITE, "HAWKEYE_MEM_OVERCOMMIT": None}, set_up=True)
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=True)
    assert "Lending begins when the startd restarts" in set_up(pool)
    assert_finding(pool, "overcommit", "warning", "when the startd restarts")
    wait_for(lambda: pool.answer("pool")["machines"][0]["needs_restart"], "pool to name the node")
    assert pool.answer("pool")["totals"]["modes"]["lend"] == 0

    pool.restart_startd("-peaceful")
    pool.wait_until_advertised()
    assert_finding(pool, "guard", "ok", f"within {STOCK_MIB} MB")
    lending.fill(pool)
    signal = pool.folder / "jobs/end"
    on_loan = pool.submit(f"until:{signal}", request_memory=LARGE_MIB)
    wait_for(on_loan.started, "a job on a loan")

    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=None)
    assert_finding(pool, "guard", "warning", "lending is off")
    successor = pool.submit("sleep:900", request_memory=LARGE_MIB)
    signal.touch()
    wait_for(lambda: on_loan.finished() and len(pool.slots()) == 3, "its claim to end")
    lending.assert_admits_as_stock(pool)
    assert successor.started() == 0
    successor.remove()

    # Within stock, a claim runs job after job as it always did.
    claims = pool.log("StartLog").count("Request accepted")
    in_turn = pool.submit("sleep:0", count=3, request_memory=lending.SMALL_MIB)
    wait_for(lambda: in_turn.finished() == 3, "three small jobs")
    assert pool.log("StartLog").count("Request accepted") == claims + 1

    assert "The guard keeps" in set_up(pool)
    pool.restart_startd()
    assert pool.value("TotalMemory") == STOCK_MIB
    assert re.search(f"Removed \\S+{GUARD_FILE}", set_up(pool))
    assert "guard" not in pool.check()[1]


def test_the_guard_outlasts_a_drain_a_later_file_and_a_removal(start_pool):
    site = {"NUM_CPUS": 8, "MAXJOBRETIREMENTTIME": 3600}  # HTCondor's own layout, which has no slot type
    pool = start_pool({**site, **lending.SITE}, set_up=True)
    lending.fill(pool)
    pool.sampler().suspend()
    pool.run("condor_drain", "-start", "true", pool.address)
    wait_for(lambda: pool.value("Draining") and not pool.value("HawkeyeMemFresh"), "a drain with no sample")
    lending.assert_admits_as_stock(pool)
    pool.run("condor_drain", "-cancel", pool.address)
    pool.sampler().resume()

    pool.set_local_file("STARTD_CRON_JOBLIST =\n")
    pool.reconfigure()
    wait_for(lambda: pool.value("TotalMemory") > STOCK_MIB, "the guard's job to be dropped")
    assert_finding(pool, "guard", "FAILED", "not in force")
    lending.assert_admits_as_stock(pool)

    pool.set_local_file(LATER_START)
    pool.set_plugin(False)
    assert "The guard keeps" in set_up(pool, "--remove")
    wait_for(lambda: pool.value("TotalMemory", collector=True) == STOCK_MIB, "the guard to be back")
    lending.assert_admits_as_stock(pool)

    (pool.folder / GUARD_FILE).unlink()
    pool.reconfigure()
    wait_for(lambda: pool.value("TotalMemory") > STOCK_MIB, "the guard's job to be dropped")
    pool.reconfigure()  # the startd's own copy of the slot keeps that job's output for one more
    wait_for(pool.submit("sleep:0", request_memory=LARGE_MIB).finished, "a third large job, with no guard")
    assert_finding(pool, "guard", "FAILED", "its file is missing")
    assert re.search(f"Wrote \\S+{GUARD_FILE}", set_up(pool, "--remove"))
    wait_for(lambda: pool.value("TotalMemory", collector=True) == STOCK_MIB, "the guard to be restored")


def test_at_default_timers_the_guard_alone_shows_memory_as_soon_as_it_is_free(start_pool):
    late = {"STARTD.UPDATE_INTERVAL": 300, "STARTD_CRON_JOBLIST": "HAWKEYEMEM_GUARD"}
    pool = start_pool({**partitionable(), **lending.SITE, "CLAIM_WORKLIFE": 0}, set_up=True)
    pool.set_local_file("".join(f"{name} = {text}\n" for name, text in late.items()))
    pool.reconfigure(HAWKEYE_MEM_OVERCOMMIT=None)
    jobs = pool.submit("sleep:2", count=4, request_memory=LARGE_MIB)
    wait_for(lambda: jobs.finished() == 4, "all four, in turn")
    assert jobs.most_at_once() == 2


def test_a_site_that_overcommits_has_what_it_had_once_lending_is_undone(start_pool):
    pool = start_pool({**partitionable(), **OVERCOMMIT, "MEMORY": "2 * $(DETECTED_MEMORY)"}, set_up=True)
    ram_mib = pool.value("DetectedMemory")
    assert pool.value("TotalMemory") == 2 * ram_mib
    pool.reconfigure_files(HAWKEYE_MEM_OVERCOMMIT=None)
    set_up(pool)
    jobs = pool.submit("sleep:900", count=3, request_memory=ram_mib * 3 // 4)
    wait_for(lambda: jobs.started() == 2, "more than RAM")
    wait_for(pool.submit("sleep:0").finished, "a small job, behind the third")
    assert jobs.started() == 2
    assert_finding(pool, "memory", "warning", "nothing watches it")

    # With every file of ours purged, the startd itself says that its size is false.
    assert pool.value("HawkeyeMemLost") is None
    for path in pool.folder.glob("config.d/*hawkeye-mem*"):
        path.unlink()
    pool.reconfigure()
    wait_for(lambda: "its guard is gone" in json.dumps(pool.answer("pool")), "pool to show the alarm")
    set_up(pool)
    wait_for(lambda: pool.value("TotalMemory", collector=True) == 2 * ram_mib, "setup to restore the guard")
    wait_for(lambda: pool.value("HawkeyeMemLost", collector=True) is None, "the alarm to end")


def test_slots_of_a_fixed_size_are_not_raised(start_pool):
    pool = start_pool({**partitionable(2), "SLOT_TYPE_1": "cpus=1, mem=1500", **lending.SITE})
    assert "No more jobs can start while SLOT_TYPE_1" in set_up(pool)
    assert not (pool.folder / GUARD_FILE).exists()
    assert_finding(pool, "overcommit", "warning", "as a share")
