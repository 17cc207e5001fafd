"""Lending and eviction on real daemons. The reserve makes room scarce; a guest runs out for real."""

import time
from concurrent.futures import ThreadPoolExecutor

import attr
import pytest

from hawkeye_mem.ad.render import ad_text
from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.probes.htcondor.slots import slots_in
from hawkeye_mem.probes.htcondor.startd import Startd
from hawkeye_mem.sample import Counters, Memory, Sample
from tests.support import lending
from tests.support.pool import OVERCOMMIT, htcondor_version, partitionable, static
from tests.support.room import available_mib, leaving
from tests.support.samples import settings_with
from tests.support.waiting import stays, wait_for

QUICK = {"HAWKEYE_MEM_INTERVAL": 1, "HAWKEYE_MEM_SETTLE": 15}


@pytest.mark.alone
def test_three_start_in_room_for_three_and_eight_run_once_they_have_settled(start_pool, layout):
    pool = start_pool({**layout(8), **OVERCOMMIT, **QUICK}, set_up=True)
    # Measured only now, since the last test's jobs give their memory back while the pool starts.
    request_mib = available_mib() // 8 // 128 * 128
    pool.reconfigure_and_wait(**leaving(3.5 * request_mib))
    jobs = pool.submit(f"take:{request_mib // 20} sleep:600", count=8, request_memory=request_mib)
    first_s = wait_for(lambda: jobs.times("start"), "a start")[0]
    wait_for(lambda: jobs.started() == 8, "all eight", within_s=150)
    assert sum(at_s < first_s + 15 for at_s in jobs.times("start")) == 3
    assert pool.value("MemoryLentMB") > 4 * request_mib
    assert pool.value("MemoryEvictions") == 0
    assert "MB lent; 0 jobs evicted" in pool.hawkeye_mem("status").stdout

    lent_mib = pool.value("MemoryLentMB")
    pool.reconfigure_and_wait()
    assert pool.value("MemoryLentMB") >= 0.95 * lent_mib
    assert sum(slot["lent_mib"] for slot in pool.answer("status")["slots"]) >= 0.95 * lent_mib


def leaving_4000_mib():
    return {"RESERVED_MEMORY": "$(DETECTED_MEMORY) - 4000"}


def test_a_node_that_lends_tells_its_real_size_and_its_claims_run_on(start_pool):
    pool = start_pool({**partitionable(9), **OVERCOMMIT, **leaving_4000_mib()}, set_up=True)
    assert pool.value("TotalSlotMemory") == pool.value("AvailMemPerSlot") == 4000
    too_large = pool.submit("sleep:1", requirements="TARGET.TotalMemory >= 8000")

    # The ninth core leaves the partitionable slot free, and its offer must cost no claim its next job.
    jobs = pool.submit("sleep:1", count=16, request_cpus=2, request_memory=896)
    wait_for(lambda: jobs.finished() == 16, "four jobs in each claim")
    assert pool.log("StartLog").count("Request accepted") == 4

    half = pool.submit("sleep:300", request_memory="TARGET.TotalMemory / 2")
    assert pool.value("Memory", half.slot()) in (2000, 2048)
    assert too_large.started() == 0
    assert "has not yet watched jobs" in " ".join(pool.hawkeye_mem("status").stdout.split())


def test_every_static_slot_of_an_empty_node_starts_a_job_at_once(start_pool):
    pool = start_pool({**static(16), **OVERCOMMIT, "HAWKEYE_MEM_INTERVAL": 300}, set_up=True)
    jobs = pool.submit("sleep:300", count=16, request_memory=pool.value("Memory") * 2 // 3)
    wait_for(lambda: jobs.started() == 16, "a job on each slot, from the first offers")


def test_a_slot_that_is_kept_for_the_owner_takes_no_room_from_the_others(start_pool):
    kept = {"NUM_SLOTS_TYPE_2": 1, "SLOT_TYPE_2": "cpus=1, mem=1/3", "SLOT_TYPE_2_START": "SlotID < 0"}
    special = {
        "NUM_SLOTS_TYPE_3": 1,
        "SLOT_TYPE_3": "cpus=1, mem=100",
        "SLOT_TYPE_3_START": "Special =?= true",
    }
    site = {**partitionable(), "SLOT_TYPE_1": "auto", **kept, **special, "HAWKEYE_MEM_RESERVE": "33%"}
    pool = start_pool(site, set_up=True)
    rooms_mib = {name: row["AvailMemPerSlot"] for name, row in pool.slots("AvailMemPerSlot").items()}
    assert rooms_mib["slot3"] == 100
    assert rooms_mib["slot1"] > pool.value("DetectedMemory") // 3


def ad_that_evicts(pool, slot_name):
    slots = slots_in(Startd(None, pool.address).ask())
    (slot,) = (slot for slot in slots if slot.name == slot_name)
    now = Sample(int(time.time()), Memory(4000, 4000, 4000), Counters(0), has_startd=True, slots=slots)
    settings = settings_with(evict=True, gives_reason=htcondor_version() >= (25, 2, 1))
    victim = Victim(slot.name, slot.job_id, slot.job_start_s, 0, Cause.SHORTAGE, 20, 200)
    return ad_text(attr.evolve(decide(now, Past(), settings)[0], evictions=Evictions((victim,), 1)))


@pytest.mark.system
def test_only_the_named_job_goes_back_to_idle_through_a_days_retirement(start_pool, layout, monkeypatch):
    """The test names the victim in the frozen sampler's place, so the name outlives the job."""
    site = {
        "MAXJOBRETIREMENTTIME": 86400,
        "WANT_SUSPEND": True,
        "WANT_HOLD_SUBCODE": 7,
        "POLLING_INTERVAL": 1,
    }
    pool = start_pool({**layout(2), **site, "HAWKEYE_MEM_EVICT": True, "HAWKEYE_MEM_INTERVAL": 10})
    neighbour = pool.submit("take:30 sleep:300")
    wait_for(neighbour.is_running, "the neighbour")
    time.sleep(2)
    victim = pool.submit("take:200 sleep:300", request_memory=256, log="victim.log")
    slot = victim.slot()
    wait_for(lambda: (pool.value("SlotRssMB", slot) or 0) >= 200, "the victim to be measured")

    monkeypatch.setenv("CONDOR_CONFIG", pool.environment["CONDOR_CONFIG"])
    pool.sampler().suspend()
    with open(f"/proc/{pool.sampler().pid}/fd/1", "w") as output:
        output.write(ad_that_evicts(pool, slot) + "-\n")
    wait_for(lambda: victim.started() == 2, "the victim to be evicted, and to start again")
    assert victim.slot() == slot
    assert pool.value("HawkeyeMemFresh")
    stays(lambda: victim.started() == 2 and not victim.held(), "its successor stays", for_s=5)
    assert neighbour.is_running()
    slots = slots_in(Startd(None, pool.address).ask(with_jobs=True))
    assert {each.name: each.job.earlier_runs for each in slots if each.job} == {neighbour.slot(): 0, slot: 1}
    if htcondor_version() >= (25, 2, 1):
        assert (
            "hawkeye-mem evicted the job: the machine had only 20 MB"
            in (pool.folder / "jobs/victim.log").read_text()
        )


def test_a_restart_closes_the_node_and_keeps_the_sampler_until_the_last_job_ends(start_pool):
    pool = start_pool({**partitionable(), **lending.SITE, "MASTER_BACKOFF_CONSTANT": 1}, set_up=True)
    signal, old_startd = pool.folder / "jobs/end", pool.daemon("condor_startd")
    running = pool.submit(f"until:{signal}", count=3, request_memory=lending.LARGE_MIB)
    wait_for(lambda: running.started() == 3, "a job on lent memory")

    with ThreadPoolExecutor() as threads:
        restart = threads.submit(pool.hawkeye_mem, "restart", user=None)
        wait_for(lambda: pool.answer("pool")["totals"]["machines"]["stopping"], "the node to close")
        later = pool.submit("sleep:0", request_memory=1)
        stays(lambda: pool.value("HawkeyeMemFresh") and not later.started(), "a closed node", for_s=6)
        assert pool.answer("pool")["totals"]["with_faults"] == 0
        signal.touch()
        assert "waits for 3 jobs" in restart.result().stdout
    wait_for(lambda: pool.daemon("condor_startd") not in (old_startd, None), "a new startd")
    wait_for(later.finished, "the node to open")
    assert (running.started(), running.finished()) == (3, 3)
