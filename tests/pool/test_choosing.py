"""Which job would go, which lends and what that gains, by real jobs' ads."""

import pytest

from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from tests.support import lending
from tests.support.pool import EVICT, htcondor_version, partitionable
from tests.support.waiting import stays, wait_for


def order(pool, clusters):
    """The names of these clusters, as `status` lists their jobs."""
    status = pool.answer("status")
    jobs = {slot["name"]: slot["job"] for slot in status["slots"]}
    names = {f"{each.cluster}.0": name for name, each in clusters.items()}
    return [names[jobs[slot]] for slot in status["eviction_order"]]


def test_the_order_by_default_and_by_the_sites_rank(start_pool):
    pool = start_pool({**partitionable(), **EVICT, "MACHINE_RESOURCE_GPUs": 4})
    kinds = {
        "once": {"MY.can_run_again": False, "MY.Guest": True},
        "nice": {"nice_user": True},
        "batch": {},
        "GPUs": {"request_gpus": 4},
        "interactive": {"MY.InteractiveJob": True},
    }
    clusters = {name: pool.submit("sleep:600", **lines) for name, lines in kinds.items()}
    expected = ["nice", "batch", "GPUs", "interactive", "once"]
    wait_for(lambda: order(pool, clusters) == expected, "our own order", 40)

    pool.reconfigure_and_wait(HAWKEYE_MEM_EVICT_RANK="TARGET.Guest ?: (-RequestGPUs) // guests first")
    assert order(pool, clusters) == ["once", "nice", "batch", "interactive", "GPUs"]
    assert "The first, since its HAWKEYE_MEM_EVICT_RANK is 1" in " ".join(
        pool.hawkeye_mem("status").stdout.split()
    )

    for bad, words in (("Guest &&", "is not a ClassAd expression"), ("Owner", "gives an error or text")):
        pool.reconfigure_and_wait(HAWKEYE_MEM_EVICT_RANK=bad)
        assert order(pool, clusters) == expected
        assert words in pool.value("MemoryReason")
        assert words in str(pool.check()[1])


SAVES_ITS_WORK = {"checkpoint_exit_code": 85, "should_transfer_files": "YES"}


def test_an_old_job_that_has_just_saved_its_work_goes_before_a_young_one(start_pool):
    pool = start_pool({**partitionable(), **EVICT})
    saver = pool.submit("sleep:2 exit:85", **SAVES_ITS_WORK)
    wait_for(saver.started, "the old job")
    clusters = {"saver": saver, "young": pool.submit("sleep:600")}
    wait_for(lambda: clusters["young"].started() and saver.started() >= 6, "five checkpoints")
    assert order(pool, clusters) == ["saver", "young"]


@pytest.mark.skipif(htcondor_version() < (25, 10, 1), reason="older releases requeue no job at a checkpoint")
def test_a_requeue_at_a_checkpoint_is_no_lost_run(start_pool):
    pool = start_pool({**partitionable(), **EVICT, "CLAIM_WORKLIFE": 2})
    saver = pool.submit("sleep:4 exit:85", **SAVES_ITS_WORK)
    wait_for(lambda: saver.queue("NumJobStarts")[0]["NumJobStarts"] >= 2, "a requeue")
    startd = Startd(None, pool.address)
    (job,) = wait_for(
        lambda: [each.job for each in slots_in(startd.ask(with_jobs=True)) if each.job], "its ad"
    )
    assert job.earlier_runs == 0


def test_a_job_that_the_site_does_not_lend_from_keeps_its_request(start_pool):
    site = {**partitionable(), **lending.SITE, "HAWKEYE_MEM_LEND_FROM": "MY.Kept =!= true"}
    pool = start_pool(site, set_up=True)
    kept, lender = (
        pool.submit("sleep:600", request_memory=1280, **{"MY.Kept": is_kept}) for is_kept in (True, False)
    )
    wait_for(lambda: pool.value("MemoryLentMB"), "a job to lend")
    slots = {slot["job"]: slot for slot in pool.answer("status")["slots"]}
    assert slots[f"{lender.cluster}.0"]["lent_mib"] > 0
    assert "LEND_FROM" in slots[f"{kept.cluster}.0"]["lends_nothing_because"]


def test_without_cgroups_a_job_counts_what_each_of_its_processes_has_taken(start_pool):
    pool = start_pool({**partitionable(), **EVICT, "HAWKEYE_MEM_INTERVAL": 1})
    clusters = {
        "guilty": pool.submit("workers:10,60 sleep:600", request_memory=128),
        "sharing": pool.submit("take:100 fork:8 sleep:600", request_memory=128, request_cpus=4),
    }
    wait_for(lambda: (pool.value("JobsMemoryMB") or 0) > 1400, "all their processes")
    clusters["young"] = pool.submit("take:30 sleep:600")
    wait_for(lambda: len(order(pool, clusters)) == 3, "the young job")
    stays(
        lambda: order(pool, clusters) == ["guilty", "young", "sharing"], "the guilty one goes first", for_s=2
    )


def test_report_and_the_node_agree_on_what_lending_gained(start_pool):
    pool = start_pool({**partitionable(), **lending.SITE}, set_up=True)
    lending.fill(pool)
    wait_for(pool.submit("sleep:12", request_memory=lending.LARGE_MIB).finished, "a third large job")

    def gained_s(figures):
        return 3600 * figures["gained_core_hours"]

    wait_for(lambda: 9 < gained_s(pool.answer("pool")["totals"]) < 30, "the node's own figure", 30)
    found = pool.answer("report", "-global", "--machines", 'regexp("lend", HawkeyeMemModes)')["lending"]
    assert 9 < gained_s(found) < 30
    assert (found["lost_core_hours"], len(found["by_user"])) == (0, 1)
