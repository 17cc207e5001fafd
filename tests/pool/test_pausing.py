"""A pause beside the rest of HTCondor's policy. The tests name the job; a guest runs out for real."""

import pytest

from hawkeye_mem.ad.render import ad_text
from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.probes.htcondor.site_policy import lifts_swap_ban
from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.live import open_installation, swap_ban
from hawkeye_mem.sample import Counters, Memory, Sample
from tests.support.pool import HELD, IDLE, RUNNING, USER, htcondor_version, partitionable, static
from tests.support.samples import settings_with, use
from tests.support.waiting import stays, wait_for

SUSPENDED = 7
ROOM_FOR_ONE_MIB = 200
# As on a desktop, whose CONTINUE may stay false for long.
SITE = {
    **partitionable(),
    "HAWKEYE_MEM_PAUSE": True,
    "HAWKEYE_MEM_INTERVAL": 60,
    "Busy": False,
    "STARTD_ATTRS": "Busy",
    "WANT_SUSPEND": "TARGET.Polite =?= true",
    "SUSPEND_VANILLA": "MY.Busy",
    "use POLICY : Hold_If_Runtime_Exceeds(TARGET.Hours * 3600)\nCONTINUE": False,
}


@pytest.fixture
def pool(start_pool, monkeypatch):
    pool = start_pool(SITE, set_up=True)
    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    return pool


class StandIn:
    """It decides in the frozen sampler's place, from the real slots and from memory that it makes up."""

    def __init__(self, pool, interval_s=60):
        pool.sampler().suspend()
        self._pool, self._past, self._startd = pool, Past(), open_installation().startd
        self._settings = settings_with(pause=True, interval_s=interval_s, polling_s=1)

    def step(self, at_s, available_mib):
        slots = slots_in(self._startd.ask(with_jobs=True))
        jobs = {slot.name: use(10, swap_mib=80) for slot in slots if slot.running}
        memory = Memory(8000, available_mib, available_mib, disk_swap_mib=8000, disk_swap_free_mib=8000)
        sample = Sample(self._pool.value("time()") + 1, memory, Counters(at_s), True, slots, jobs)
        report, self._past = decide(sample, self._past, self._settings)
        with open(f"/proc/{self._pool.sampler().pid}/fd/1", "w") as output:
            output.write(ad_text(report) + "- update:true\n")
        return report.evictions


def pause_all_but_the_oldest(pool, interval_s=60):
    return StandIn(pool, interval_s).step(0, ROOM_FOR_ONE_MIB)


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


def test_a_job_that_a_pause_would_harm_is_evicted(pool):
    over_an_hour = "time() - JobCurrentStartDate{} > 3600"
    start(pool, 0)
    evicted = {
        "the node limits its run time": {"MY.Hours": 2},
        "it limits its own": {"periodic_remove": over_an_hour.format("")},
        "it prefers an eviction": {"MY.can_pause": False},
    }
    paused = {
        "the node's limit is far off": {"MY.Hours": 100},
        "its limit leaves pauses out": {
            "periodic_remove": "JobStatus == 2 && " + over_an_hour.format(" - CumulativeSuspensionTime")
        },
    }
    cases = {**evicted, **paused}
    jobs = {case: pool.submit("sleep:600", can_run_again=True, **lines) for case, lines in cases.items()}
    wait_for(lambda: all(each.is_running() for each in jobs.values()), "every job")
    case_of = {each.slot(): case for case, each in jobs.items()}
    named = StandIn(pool).step(0, available_mib=160)
    assert {case_of[victim.slot_name] for victim in named.victims} == set(evicted)
    assert {case_of[name] for name in named.paused} == set(paused)


def test_a_job_that_its_user_has_suspended_is_not_the_oldest_and_stays_suspended(pool):
    suspended, oldest, youngest = *start(pool, 1), pool.submit("sleep:600")
    wait_for(youngest.is_running, "the youngest")
    pool.run("condor_suspend", suspended.cluster, user=USER)
    reach(suspended, SUSPENDED, "its user's suspension")
    stand_in = StandIn(pool)
    assert list(stand_in.step(0, available_mib=160).paused) == [youngest.slot()]
    reach(youngest, SUSPENDED, "a pause")
    stand_in.step(60, available_mib=7000)
    reach(youngest, RUNNING, "its resumption")
    assert (suspended.queue(), oldest.is_running()) == ([{"JobStatus": SUSPENDED}], True)


def test_a_job_that_the_startd_does_not_resume_runs_again(start_pool, monkeypatch):
    # After a condor_suspend, the slot does not follow CONTINUE, even for later jobs.
    pool = start_pool({**SITE, **static(2)}, set_up=True)
    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    _, removed = start(pool, 1)
    slot = removed.slot()
    pool.run("condor_suspend", removed.cluster, user=USER)
    reach(removed, SUSPENDED, "its user's suspension")
    removed.remove()
    reach(removed, None, "the removal")
    job = pool.submit("sleep:600")
    wait_for(job.is_running, "a later job")
    assert job.slot() == slot

    stand_in = StandIn(pool)
    stand_in.step(0, available_mib=160)
    reach(job, SUSPENDED, "a pause")
    stand_in.step(60, available_mib=7000)
    stays(lambda: pool.value("Activity", slot) == "Suspended", "HTCondor ignores the resumption", for_s=3)
    (victim,) = stand_in.step(120, available_mib=7000).victims
    assert "the startd did not let it go on" in victim.reason
    wait_for(lambda: pool.value("Activity", slot) != "Suspended", "the eviction")
    pool.sampler().resume()
    wait_for(lambda: job.started() == 2, "its second run")
