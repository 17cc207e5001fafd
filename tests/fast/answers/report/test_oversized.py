"""Jobs that stock HTCondor would start, and for which no node could offer room."""

import classad2
import pytest

from tests.support.samples import machine_ads, partitionable

RAM_MIB = 16384
ASKS = classad2.ExprTree("TARGET.AvailMemPerSlot >= RequestMemory")


def add_node(pool, system_mib, **attributes):
    (slot,) = machine_ads(RAM_MIB - system_mib, partitionable(1, RAM_MIB))
    slot.update({"Name": f"slot1@node{len(pool.slots)}", **attributes})
    pool.slots.append(slot)


def named(pool):
    rows = pool.answer("report")["oversized"]["requests"]
    return [(row["user"], row["request_mib"], row["idle_jobs"], row["ended_jobs"]) for row in rows]


def counted(pool, *arguments):
    return pool.answer("pool", *arguments)["totals"]["oversized_jobs"]


def test_report_names_the_users_and_requests_before_any_node_enforces(pool):
    add_node(pool, 4000)
    pool.ran(100, count=3, RequestMemory=14000, User="bob@lab")
    pool.ran(100, RequestMemory=8000)
    pool.queue += [pool.job(RequestMemory=mib) for mib in (8000, 15000, 15000)]
    assert named(pool) == [("bob@lab", 14000, 0, 3), ("ada@lab", 15000, 2, 0)]
    assert "bob@lab 14,000 0 3" in pool.said("report")
    assert counted(pool) == pool.answer("report")["oversized"]["kept_out_now"] == 0


def test_the_metric_counts_the_idle_ones_once_the_nodes_enforce(pool):
    add_node(pool, 4000, HawkeyeMemModes="enforce")
    pool.queue += [pool.job(RequestMemory=mib) for mib in (8000, 15000, 15000)]
    assert "hawkeye_mem_oversized_jobs 2" in pool.printed("pool", "--format", "prometheus")
    assert "hawkeye_mem_report_oversized_jobs 2" in pool.printed("report", "--format", "prometheus")
    assert "2 idle jobs can never start" in pool.said("pool")


@pytest.mark.parametrize(
    "job",
    [
        pytest.param({"RequestMemory": RAM_MIB + 1}, id="no stock slot fits it either"),
        pytest.param({"RequestMemory": 15000, "JobUniverse": 12}, id="it runs on the access point"),
        pytest.param({"RequestMemory": classad2.ExprTree("TARGET.Memory ?: 15000")}, id="by the machine"),
    ],
)
def test_a_job_that_enforcing_does_not_keep_out_is_not_named(pool, job):
    add_node(pool, 4000, HawkeyeMemModes="enforce")
    pool.queue.append(pool.job(**job))
    assert (named(pool), counted(pool)) == ([], 0)


@pytest.mark.parametrize(
    ("release", "requirements", "count"),
    [("0.5.0", True, 0), ("0.5.0", ASKS, 1), ("0.3.0", True, 1)],
    ids=["a plain job", "it asks for room", "a release without the exemption"],
)
def test_an_empty_healthy_node_takes_a_whole_node_job(pool, release, requirements, count):
    add_node(pool, 300, HawkeyeMemModes="enforce", HawkeyeMemVersion=release)
    pool.queue.append(pool.job(RequestMemory=RAM_MIB, Requirements=requirements))
    assert (len(named(pool)), counted(pool)) == (count, count)


def test_a_node_that_is_not_shown_still_counts(pool):
    add_node(pool, 4000, HawkeyeMemModes="enforce", Shown=True)
    add_node(pool, 4000)
    pool.queue.append(pool.job(RequestMemory=15000))
    assert counted(pool, "-constraint", "Shown") == 0


def test_a_large_static_slot_behind_small_ones_counts(pool):
    for number, mib in ((1, 1000), (2, 9000)):
        slot = {"Name": f"slot{number}@host", "SlotID": number, "SlotTypeID": number, "Memory": mib}
        pool.slots.append(classad2.ClassAd(slot))
    assert pool.answer("report")["oversized"]["largest_request_mib"] == 9000


def test_nothing_is_claimed_where_no_node_is_known(pool):
    pool.queue.append(pool.job(RequestMemory=15000))
    assert pool.answer("report")["oversized"] is None
