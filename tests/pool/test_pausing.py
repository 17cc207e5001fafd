"""A pause beside the rest of HTCondor's policy. The tests name the job; a guest runs out for real."""

import pytest

from hawkeye_mem.ad.render import ad_text
from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.probes.htcondor.site_policy import lifts_swap_ban
from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from hawkeye_mem.probes.live import swap_ban
from hawkeye_mem.sample import Counters, Memory, Sample
from tests.support.pool import HELD, IDLE, RUNNING, USER, htcondor_version, partitionable
from tests.support.samples import settings_with, use
from tests.support.waiting import stays, wait_for

SUSPENDED = 7
# As on a desktop, whose CONTINUE may stay false for long.
SITE = {
    **partitionable(),
    "HAWKEYE_MEM_PAUSE": True,
    "HAWKEYE_MEM_INTERVAL": 60,
    "Busy": False,
    "STARTD_ATTRS": "Busy",
    "WANT_SUSPEND": "TARGET.Polite =?= true",
    "SUSPEND_VANILLA": "MY.Busy",
    "CONTINUE": False,
}


@pytest.fixture
def pool(start_pool, monkeypatch):
    pool = start_pool(SITE, set_up=True)
    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    return pool


def pause_all_but_the_oldest(pool, interval_s=60):
    """In the frozen sampler's place, from a sample in which only one job fits."""
    pool.sampler().suspend()
    slots = slots_in(Startd(None, pool.address).ask(with_jobs=True))
    jobs = {slot.name: use(10, swap_mib=80) for slot in slots if slot.running}
    memory = Memory(8000, 200, 200, disk_swap_mib=8000, disk_swap_free_mib=8000)
    sample = Sample(pool.value("time()") + 1, memory, Counters(0), True, slots, jobs)
    report, _ = decide(sample, Past(), settings_with(pause=True, interval_s=interval_s))
    with open(f"/proc/{pool.sampler().pid}/fd/1", "w") as output:
        output.write(ad_text(report) + "- update:true\n")


def start(pool, count, **lines):
    oldest = pool.submit("sleep:600")
    wait_for(oldest.is_running, "the oldest")
    stays(oldest.is_running, "the others are to be younger", for_s=1)
    jobs = [pool.submit("sleep:600", **lines) for _ in range(count)]
    wait_for(lambda: all(each.is_running() for each in jobs), "the others")
    return oldest, *jobs


def reach(job, status, what):
    wait_for(lambda: [ad["JobStatus"] for ad in job.queue()] == ([status] if status else []), what, 40)


def test_a_paused_job_is_explained_and_can_be_removed_held_and_drained(pool):
    assert pool.run("condor_config_val", "-macro", "$EVAL(DISABLE_SWAP_FOR_JOB)").stdout.strip() == "false"
    assert lifts_swap_ban(swap_ban()) == (htcondor_version() >= (24, 7, 3))  # by HTCondor's own default
    oldest, removed, held, drained = start(pool, 3)
    pause_all_but_the_oldest(pool)
    for job in (removed, held, drained):
        reach(job, SUSPENDED, "a pause")
    wait_for(lambda: pool.answer("why", held.cluster)["answer"] == "paused", "why to know it", 40)
    wait_for(
        lambda: pool.answer("pool")["totals"]["paused_jobs"] == 3, "the collector to know of all three", 40
    )
    assert oldest.is_running()

    removed.remove()
    pool.run("condor_hold", held.cluster, user=USER)
    reach(removed, None, "the removal")
    reach(held, HELD, "the hold")
    pool.run("condor_drain", pool.address)
    reach(drained, IDLE, "the drain")


def test_a_job_goes_on_without_the_sampler_and_the_sites_own_suspension_works_as_before(pool):
    oldest, job = start(pool, 1, **{"MY.Polite": True})
    pause_all_but_the_oldest(pool, interval_s=1)
    reach(job, SUSPENDED, "a pause")
    reach(job, RUNNING, "the sample to expire")
    assert job.started() == 1

    pool.sampler().resume()
    pool.reconfigure(Busy=True)
    polite = pool.submit("sleep:600", **{"MY.Polite": True})
    reach(polite, SUSPENDED, "the site's suspension")
    pool.reconfigure(Busy=False)
    stays(lambda: polite.queue() == [{"JobStatus": SUSPENDED}], "the site's CONTINUE is false", for_s=4)
    assert oldest.is_running()
