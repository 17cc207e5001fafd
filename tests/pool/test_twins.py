"""A site with every policy on, beside its twin without us."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pool import partitionable, static
from tests.support.twins import EVERY_POLICY, config_differences, slot_differences
from tests.support.waiting import stays, wait_for

# Two partitionable slots, static ones with a share and with a size, and a policy that reads their sizes.
MIXED = {
    "NUM_CPUS": 8,
    "MEMORY": 7001,
    "RESERVED_MEMORY": 300,
    **{"NUM_SLOTS_TYPE_1": 2, "SLOT_TYPE_1": "cpus=2", "SLOT_TYPE_1_PARTITIONABLE": True},
    **{"NUM_SLOTS_TYPE_2": 2, "SLOT_TYPE_2": "cpus=1, mem=7%"},
    **{"NUM_SLOTS_TYPE_3": 1, "SLOT_TYPE_3": "cpus=1, mem=300"},
    "SLOT_WEIGHT": "max({Cpus, Memory / 1500})",
    "START": "TARGET.RequestMemory <= TotalMemory / 2",
    "STARTD_CRON_JOBLIST": "MINE",
    "STARTD_CRON_MINE_EXECUTABLE": "/bin/echo",
    "STARTD_CRON_MINE_ARGS": "Mine=1",
    "STARTD_CRON_MINE_MODE": "OneShot",
    "use POLICY : Hold_If_Memory_Exceeded\nMAXJOBRETIREMENTTIME": 3600,
}


@pytest.fixture
def start_twins(start_pool):
    def start(site):
        with ThreadPoolExecutor() as threads:
            stock = threads.submit(start_pool, site, plugin=False)
            ours = threads.submit(start_pool, {**site, **EVERY_POLICY}, set_up=True)
            return stock.result(), ours.result()

    return start


def assert_alike(stock, ours):
    """Their collectors are not updated in the same second."""
    try:
        wait_for(lambda: not slot_differences(stock, ours), "the same slots", within_s=20)
    except AssertionError:
        assert slot_differences(stock, ours) == {}


def ad_bytes(pool):
    return len(pool.run("condor_status", "-long", "slot1_1@node1").stdout)


def test_every_slot_and_every_knob_is_the_same_empty_and_with_jobs(start_twins):
    stock, ours = twins = start_twins(MIXED)
    assert ours.value("HawkeyeMemModes").split()[:3] == ["enforce", "evict", "lend"]
    assert config_differences(stock, ours) == {}
    assert_alike(stock, ours)

    # No job lends yet. A loan is the one difference in Memory that lending is for.
    for slot_id, request in ((1, 1000), (2, "TARGET.Memory"), (3, 200)):
        for pool in twins:
            jobs = pool.submit("sleep:300", request_memory=request, requirements=f"SlotID == {slot_id}")
        wait_for(jobs.started, f"the job for slot {slot_id}")
    assert_alike(stock, ours)
    assert ad_bytes(ours) - ad_bytes(stock) <= 4000
    for query in (
        ("-compact", "-af", "Memory", "TotalMemory"),
        ("-af", "MaxJobRetirementTime", "SlotWeight"),
    ):
        assert ours.run("condor_status", *query).stdout == stock.run("condor_status", *query).stdout


def submitters(pool):
    return len(
        pool.run("condor_status", "-submitters", "-af", "Name", "-constraint", "IdleJobs").stdout.split()
    )


def test_quotas_that_weigh_memory_give_the_same_cores(start_twins):
    quotas = {
        "GROUP_NAMES": "small, large",
        "GROUP_QUOTA_DYNAMIC_small": 0.25,
        "GROUP_QUOTA_DYNAMIC_large": 0.75,
        "SLOT_WEIGHT": "max({Cpus, Memory / 500})",
        "CONSUMPTION_POLICY": True,
        "CLAIM_PARTITIONABLE_LEFTOVERS": False,
    }
    twins = start_twins({**partitionable(8), "MEMORY": 4000, **quotas})
    clusters = []
    for pool in twins:
        pool.daemon("condor_negotiator").suspend()
        groups = [
            pool.submit("sleep:300", count=8, request_memory=500, accounting_group=name)
            for name in ("small", "large")
        ]
        wait_for(lambda pool=pool: submitters(pool) == 2, "the collector to have both groups")
        pool.daemon("condor_negotiator").resume()
        clusters.append(groups)
    wait_for(lambda: all(sum(jobs.started() for jobs in groups) >= 7 for groups in clusters), "full nodes")

    def cores(groups):
        return [jobs.started() for jobs in groups]

    # One node may be a start ahead of the other.
    wait_for(lambda: cores(clusters[0]) == cores(clusters[1]), "the same cores for each group", 20)


def test_a_start_that_keeps_memory_unclaimed_keeps_it(start_pool):
    keeps = "TARGET.Gpu =?= true || DynamicSlot =?= true || Memory - TARGET.RequestMemory >= 2000"
    pool = start_pool({**partitionable(), "MEMORY": 4200, "START": keeps, **EVERY_POLICY}, set_up=True)
    ordinary = pool.submit("sleep:300", count=8, request_memory=1024)
    wait_for(lambda: ordinary.started() == 2, "the ordinary jobs")
    wait_for(
        pool.submit("sleep:300", request_memory=2000, **{"MY.Gpu": True}).started,
        "the job that it is kept for",
    )
    stays(lambda: ordinary.started() == 2, "no third", for_s=2)


def test_a_static_slot_keeps_its_size_and_the_sites_hold(start_pool):
    site = {**static(4), "MEMORY": 1000, "use POLICY : Hold_If_Memory_Exceeded\nSTARTER_UPDATE_INTERVAL": 2}
    pool = start_pool({**site, "HAWKEYE_MEM_OVERCOMMIT": True}, set_up=True)
    assert pool.value("Memory") == 250
    (held,) = wait_for(pool.submit("take:600 sleep:300", request_memory=200).held, "the site's hold")
    assert "memory usage exceeded" in held["HoldReason"]


def autoclusters(pool):
    """Once the negotiator has told the schedd which attributes the machines read."""
    cycles = pool.log("NegotiatorLog").count("Finished Negotiation Cycle")
    wait_for(lambda: pool.log("NegotiatorLog").count("Finished Negotiation Cycle") > cycles + 2, "a cycle")
    return len(pool.run("condor_q", "-allusers", "-autocluster", "-af", "AutoClusterId").stdout.split())


def test_like_jobs_in_clusters_of_their_own_make_one_autocluster(start_twins):
    stock, ours = twins = start_twins(partitionable())
    for pool in twins:
        for _ in range(10):
            pool.submit("sleep:0", request_cpus=100)
    assert autoclusters(ours) == autoclusters(stock) == 1
