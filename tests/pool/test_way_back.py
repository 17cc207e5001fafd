"""Lending is one switch, and on every way back the node admits no more than stock HTCondor would."""

import re

from tests.support import lending
from tests.support.lending import LARGE_MIB, STOCK_MIB
from tests.support.pool import partitionable, static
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


def lending_node(start_pool, layout):
    """The package's file is there too, as on most nodes."""
    pool = start_pool({**layout, **lending.BY_SETUP, "MAXJOBRETIREMENTTIME": 3600})
    assert "Lending begins when the startd restarts" in set_up(pool)
    assert "Nothing to change" in set_up(pool)
    assert_finding(pool, "overcommit", "warning", "when the startd restarts")
    pool.restart_startd("-peaceful")
    return pool.wait_until_advertised()


def test_the_knob_and_setup_lend_and_deleting_the_knob_is_enough(start_pool):
    pool = lending_node(start_pool, partitionable())
    assert pool.value("Memory") == 4 * 4000 - 1000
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

    assert "A guard keeps" in set_up(pool)
    pool.restart_startd()
    assert pool.value("TotalMemory") == STOCK_MIB
    assert re.search(f"Removed \\S+{GUARD_FILE}", set_up(pool))
    assert "guard" not in pool.check()[1]


def test_the_guard_outlasts_a_drain_a_removal_and_a_later_start(start_pool):
    pool = lending_node(start_pool, {"NUM_CPUS": 8})  # HTCondor's own layout, which has no slot type
    lending.fill(pool)
    pool.sampler().suspend()
    pool.run("condor_drain", "-start", "true", pool.address)
    wait_for(lambda: pool.value("Draining") and not pool.value("HawkeyeMemFresh"), "a drain with no sample")
    lending.assert_admits_as_stock(pool)
    pool.run("condor_drain", "-cancel", pool.address)
    pool.sampler().resume()

    assert "A guard keeps" in set_up(pool, "--remove")
    pool.wait_for_sample(after_s=6)
    assert_finding(pool, "overcommit", "FAILED", "a removal has ended lending")
    lending.assert_admits_as_stock(pool)

    pool.set_plugin(False)
    pool.set_local_file(LATER_START)
    pool.reconfigure(HAWKEYE_MEM_OVERCOMMIT=None)
    lending.assert_admits_as_stock(pool)
    assert_finding(pool, "guard", "warning", "A guard keeps requests")

    (pool.folder / GUARD_FILE).unlink()
    pool.reconfigure()
    wait_for(pool.submit("sleep:0", request_memory=LARGE_MIB).finished, "a third large job, with no guard")


def test_a_static_slot_falls_back_to_its_stock_size_under_a_later_start(start_pool):
    pool = lending_node(start_pool, static(2))
    pool.set_local_file(LATER_START)
    pool.reconfigure_and_wait()
    assert pool.check()[1]["START"][0] == "ok"
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT="off")
    large = pool.submit("sleep:0", request_memory=STOCK_MIB // 2 + 1)
    wait_for(pool.submit("sleep:1", request_memory=STOCK_MIB // 2).finished, "the job that fits")
    assert large.started() == 0


def test_with_only_the_printed_file_deleting_both_lines_is_safe(start_pool):
    pool = start_pool({**partitionable(), **lending.BY_HAND})
    assert_finding(pool, "guard", "warning", "would not outlast")
    lending.fill(pool)
    pool.reconfigure_and_wait(HAWKEYE_MEM_OVERCOMMIT=None, MEMORY=None)
    lending.assert_admits_as_stock(pool)

    pool.copy_in(lending.FORMAT_2, "99-hawkeye-mem.conf")
    pool.reconfigure_and_wait()
    assert_finding(pool, "guard", "FAILED", "not in force")
    assert "A guard keeps" in set_up(pool, "--remove")
    lending.assert_admits_as_stock(pool)


def test_a_site_that_overcommits_without_us_is_left_alone(start_pool):
    pool = start_pool({**partitionable(), **lending.BY_HAND, "HAWKEYE_MEM_OVERCOMMIT": None})
    set_up(pool)
    assert not (pool.folder / GUARD_FILE).exists()
    assert "guard" not in pool.check()[1]
    jobs = pool.submit("sleep:900", count=2, request_memory=pool.value("DetectedMemory") * 3 // 4)
    wait_for(lambda: jobs.started() == 2, "more than RAM")


def test_slots_of_a_fixed_size_are_not_raised(start_pool):
    pool = start_pool({**static(2), "SLOT_TYPE_1": "cpus=1, mem=1500", **lending.BY_SETUP})
    assert "Nothing can be lent while SLOT_TYPE_1" in set_up(pool)
    assert pool.run("condor_config_val", "MEMORY").stdout.startswith("8 * 500")
    assert_finding(pool, "overcommit", "warning", "as a share")
