"""ENFORCE, HOLD_FACTOR and the site's own rules beside them."""

import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.pool import RUNNING, partitionable, static
from tests.support.room import NO_ROOM, available_mib
from tests.support.waiting import stays, wait_for

ENFORCE = {"HAWKEYE_MEM_ENFORCE": "yes"}
HOLD = {"HAWKEYE_MEM_HOLD_FACTOR": 2, "POLLING_INTERVAL": 1}


def test_enforce_makes_every_job_wait_for_room(start_pool, layout):
    pool = start_pool({**layout(2), **ENFORCE, **NO_ROOM})
    jobs = pool.submit("sleep:1")
    stays(lambda: jobs.started() == 0, "the job waits", for_s=8)
    pool.reconfigure(HAWKEYE_MEM_RESERVE=None)
    wait_for(jobs.finished, "the job")


@pytest.fixture
def gated_shadow():
    """A folder with a `shadow` that waits while the file `closed` is there, so that claims stay idle."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        real = shutil.which("condor_shadow")
        (folder / "shadow").write_text(
            f'#!/bin/sh -p\nwhile [ -e {folder}/closed ]; do sleep 0.2; done\nexec {real} "$@"\n'
        )
        for path in (folder, folder / "shadow"):
            path.chmod(0o755)
        yield folder


def test_a_parallel_jobs_claims_count_before_it_starts_and_then_it_runs(start_pool, gated_shadow):
    dedicated = {
        "DedicatedScheduler": '"DedicatedScheduler@$(FULL_HOSTNAME)"',
        "STARTD_ATTRS": "DedicatedScheduler",
        # On 23.9, a second match against a slot ad that is not yet updated loses the first claim.
        "NEGOTIATOR_CYCLE_DELAY": 7,
    }
    pool = start_pool({**partitionable(4), **ENFORCE, **dedicated, "SHADOW": gated_shadow / "shadow"})
    vanilla = pool.submit("sleep:300", count=2)
    wait_for(lambda: vanilla.started() == 2, "the vanilla jobs")
    (gated_shadow / "closed").touch()
    node_mib = available_mib() // 5
    parallel = pool.submit("sleep:3", universe="parallel", machine_count=2, request_memory=node_mib)

    def parent_of_two_idle_claims():
        slots = pool.slots("State", "Activity", "AvailMemPerSlot", "AvailMemoryMB")
        idle = [row for row in slots.values() if (row["State"], row["Activity"]) == ("Claimed", "Idle")]
        return len(idle) == 2 and slots["slot1"]

    parent = wait_for(parent_of_two_idle_claims, "it to claim the two free cores")
    assert parallel.started() == 0
    assert parent["AvailMemPerSlot"] <= parent["AvailMemoryMB"] - 2 * node_mib

    (gated_shadow / "closed").unlink()
    wait_for(lambda: parallel.started() == 2, "its two nodes")
    assert [ad["JobStatus"] for ad in vanilla.queue()] == [RUNNING, RUNNING]


def test_the_sites_start_still_decides(start_pool, layout):
    rule = "TARGET.RequestCpus == 1 && TARGET.Refuse =!= true || false"
    pool = start_pool({**layout(2), **ENFORCE, "START": rule})
    refused = [
        pool.submit("sleep:1", request_cpus=2),
        pool.submit("sleep:1", "needs-room.sub", **{"MY.Refuse": "true"}),
    ]
    accepted = pool.submit("sleep:1", "needs-room.sub")
    wait_for(accepted.finished, "the job that the site accepts")
    stays(lambda: not any(jobs.started() for jobs in refused), "the others wait", for_s=4)


def test_start_is_true_with_no_job_and_with_no_request(start_pool, layout):
    classad2 = pytest.importorskip("classad2")
    pool = start_pool({**layout(2), **ENFORCE, **NO_ROOM, "IS_OWNER": "START =!= true"})
    assert {(row["Start"], row["State"]) for row in pool.slots("Start", "State").values()} == {
        (True, "Unclaimed")
    }
    slot = classad2.parseNext(pool.run("condor_status", "-long", "-constraint", "SlotID == 1").stdout)
    slot["Requirements"] = classad2.ExprTree("Start && HawkeyeMemAdmits")
    assert classad2.ClassAd("[Requirements = true]").symmetricMatch(slot)
    assert not classad2.ClassAd("[Requirements = true; RequestMemory = 1]").symmetricMatch(slot)


def test_a_runaway_is_held_beside_the_sites_own_rule(start_pool):
    site_rule = {
        "SITE_RULE": "TARGET.Unwanted =?= true",
        "use POLICY : WANT_HOLD_IF(SITE_RULE, 7, the site said so)\nWANT_SUSPEND": True,
        "WANT_SUSPEND": "TARGET.Unwanted =!= true",
        "MAXJOBRETIREMENTTIME": "TARGET.Unwanted =?= true ? 0 : 3600",
    }
    pool = start_pool({**partitionable(), **HOLD, **site_rule})
    runaway = pool.submit("take:300 sleep:300", request_memory=128)
    unwanted = pool.submit("sleep:300", **{"MY.Unwanted": "true"})
    modest = pool.submit("take:200 fork:8 sleep:300", request_memory=128)

    (ours,) = wait_for(runaway.held, "our hold")
    (theirs,) = wait_for(unwanted.held, "the site's hold")
    assert ours["HoldReasonSubCode"] == 102
    assert "over its limit of 256 MB (2 times its slot's 128 MB). Raise request_memory" in ours["HoldReason"]
    assert theirs["HoldReasonSubCode"] == 7
    assert "the site said so" in theirs["HoldReason"]
    wait_for(lambda: (pool.value("SlotRssMB", modest.slot()) or 0) > 1000, "its workers' repeated pages")
    stays(lambda: not modest.held(), "a job whose workers share its memory is left alone", for_s=5)


def test_a_runaway_is_held_where_the_site_has_rules_for_the_vanilla_universe(start_pool):
    site_rules = {"PREEMPT_VANILLA": False, "WANT_SUSPEND_VANILLA": True, "WANT_VACATE_VANILLA": True}
    pool = start_pool({**partitionable(), **HOLD, **site_rules})
    (held,) = wait_for(pool.submit("take:300 sleep:300", request_memory=128).held, "our hold", 45)
    assert "hawkeye-mem: the job used" in held["HoldReason"]


@pytest.mark.parametrize("slots", [partitionable(1), {**static(1), "MEMORY": 128}], ids=["dynamic", "static"])
def test_the_next_job_in_the_slot_is_not_held_for_its_predecessor(start_pool, slots):
    # A long interval keeps the predecessor's figure in the ad while the next job starts.
    pool = start_pool({**slots, **HOLD, "HAWKEYE_MEM_INTERVAL": 10})
    runaway = pool.submit("take:300 sleep:300", request_memory=128, priority=1)
    wait_for(runaway.started, "the runaway")
    slot = runaway.slot()
    wait_for(lambda: pool.value("HawkeyeMemOverMB", slot) or runaway.held(), "it to be noticed")
    sampler = pool.sampler()
    sampler.suspend()
    successor = pool.submit("sleep:300", request_memory=128)

    wait_for(successor.started, "the next job")
    assert runaway.held()
    assert successor.slot() == slot
    stays(lambda: successor.queue()[0]["JobStatus"] != 5, "it is not held", for_s=5)
    assert pool.value("SlotRssMB", slot) is None
    sampler.resume()
    wait_for(lambda: pool.value("SlotRssMB", slot) in range(20), "its own size")
