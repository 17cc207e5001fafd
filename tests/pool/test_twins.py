"""A site with every policy on, beside its twin without us."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.pool import RUNNING, USER, partitionable, static
from tests.support.twins import EVERY_POLICY, MAY_BE_SIGNIFICANT, config_differences, slot_differences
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


def ad_bytes(pool, slot):
    return len(pool.run("condor_status", "-long", f"{slot}@node1").stdout)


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
    assert ad_bytes(ours, "slot1_1") - ad_bytes(stock, "slot1_1") <= 4000
    assert ad_bytes(ours, "slot3") - ad_bytes(stock, "slot3") <= 5 * 1024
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


def significant_attributes(pool):
    """The job attributes that the negotiator has told the schedd to group jobs by."""
    cycles = pool.log("NegotiatorLog").count("Finished Negotiation Cycle")
    wait_for(lambda: pool.log("NegotiatorLog").count("Finished Negotiation Cycle") > cycles + 2, "a cycle")
    listed = pool.run("condor_q", "-allusers", "-constraint", "JobStatus == 1", "-af", "AutoClusterAttrs")
    return set(re.findall(r"\w+", listed.stdout.lower()))


def autoclusters(pool):
    return len(pool.run("condor_q", "-allusers", "-autocluster", "-af", "AutoClusterId").stdout.split())


def side_by_side(scenario, twins):
    with ThreadPoolExecutor() as threads:
        return list(threads.map(scenario, twins))


@pytest.mark.alone
def test_a_whole_node_job_starts_and_a_dag_makes_one_autocluster(start_twins):
    def scenario(pool):
        whole = pool.submit("sleep:300", request_memory="TARGET.Memory", request_cpus=8)
        wait_for(whole.started, "the job for the whole node")
        nodes = "".join(f"JOB n{number} node.sub\n" for number in range(10))
        (pool.folder / "jobs/node.sub").write_text(
            "executable = /bin/true\nperiodic_remove = NumJobStarts > 5\nqueue\n"
        )
        (pool.folder / "jobs/ten.dag").write_text(nodes)
        pool.run("condor_submit_dag", "ten.dag", user=USER)
        wait_for(
            lambda: pool.run("condor_q", "-allusers", "-af", "DAGNodeName").stdout.count("n9"), "the DAG"
        )
        found = significant_attributes(pool), autoclusters(pool), pool.value("Memory", whole.slot())
        whole.remove()
        wait_for(lambda: not pool.run("condor_q", "-allusers", "-af", "ProcId").stdout, "the DAG's end")
        return found

    quick = {"DAGMAN_USER_LOG_SCAN_INTERVAL": 1, "DAGMAN_STARTUP_CYCLE_DETECT": False}
    twins = start_twins({**partitionable(), **quick})
    (stock_names, *stock), (our_names, *ours) = side_by_side(scenario, twins)
    assert ours == stock
    is_explained = re.compile("|".join(MAY_BE_SIGNIFICANT), re.IGNORECASE).fullmatch
    assert [name for name in our_names - stock_names if not is_explained(name)] == []


def test_a_job_that_outranks_others_preempts_as_many_as_under_stock(start_twins):
    def scenario(pool):
        small = pool.submit("take:100 sleep:300", count=4, request_memory=512)
        wait_for(lambda: small.started() == 4 and len(pool.slots(collector=True)) == 5, "a full node")
        urgent = pool.submit("sleep:300", request_memory=1024, accounting_group="a", **{"MY.Urgent": True})
        wait_for(urgent.started, "the job that outranks them", within_s=40)
        return small.started(), sum(job["JobStatus"] == RUNNING for job in small.queue())

    ranks = {"ALLOW_PSLOT_PREEMPTION": True, "RANK": "TARGET.Urgent =?= true"}
    twins = start_twins({**partitionable(), "MEMORY": 2048, **ranks})
    assert side_by_side(scenario, twins) == [(4, 2), (4, 2)]


@pytest.mark.alone
def test_small_slots_that_overlap_a_whole_machine_slot_start_their_jobs_and_so_does_that(start_twins):
    def scenario(pool):
        whole_mib = pool.value("Memory", "slot5")
        small = pool.submit("sleep:300", count=4, request_memory=whole_mib // 8)
        wait_for(lambda: small.started() == 4, "a job in each small slot", within_s=40)
        pool.remove_jobs()
        whole = pool.submit("sleep:0", request_memory=whole_mib, **{"MY.Whole": True})
        return wait_for(whole.finished, "the job for the whole machine", within_s=40)

    overlapping = {
        **{"NUM_CPUS": 8, "MEMORY": "2 * $(DETECTED_MEMORY)"},
        **{"NUM_SLOTS_TYPE_1": 4, "SLOT_TYPE_1": "cpus=1, mem=1/8", "SLOT_TYPE_1_PARTITIONABLE": False},
        **{"NUM_SLOTS_TYPE_2": 1, "SLOT_TYPE_2": "cpus=4, mem=1/2", "SLOT_TYPE_2_PARTITIONABLE": False},
        "START": "(TARGET.Whole =?= true) == (SlotID == 5)",
    }
    assert side_by_side(scenario, start_twins(overlapping)) == [1, 1]
