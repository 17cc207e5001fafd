"""The JSON keys and metric names that are released. Scripts and dashboards read them."""

import re

import pytest

from tests.support.paper_pool import PaperPool
from tests.support.samples import machine_ads, partitionable

WHY_GROUP = """
job status request_mib use_mib answer facts action notes count jobs dag_nodes
best_offer.machine best_offer.mib
machines.match machines.desktop_in_use machines.no_room machines.starved machines.full machines.stale
machines.no_plugin machines.too_small machines.drained machines.lacks_resource machines.refused_by_machine
machines.other_requirements
"""
ENDED = ("lost_to_memory", "failed_otherwise", "removed", "succeeded")
CAUSES = "killed held_by_htcondor held_by_hawkeye_mem held_by_site evicted"
# For each command, the keys under each path.
KEYS = {
    "why": {"": WHY_GROUP, "groups.": WHY_GROUP},
    "advise": {
        "": "limit",
        "batches.": """
            batch jobs measured lower_bounds unmeasured median_mib p95_mib peak_mib requested_mib unused_mib
            unused_gib_hours request_mib retry_mib user stage over_request times_request killed_unmeasured
            may_include_cache histogram.from_mib histogram.to_mib histogram.jobs
        """,
    },
    "pool": {
        "": "usual_version on_another_version history",
        "machines.": """
            name state since_s reason version total_mib available_mib jobs_mib desktop_mib desktop_in_use
            swap_pressure best_offer_mib idle_cores held_back_cores held_back_for lent_mib evictions
            lost_policy fault modes sampled_s faults
        """,
        "totals.": "with_faults idle_cores lent_mib evictions modes.enforce modes.evict modes.lend",
        "totals.machines.": "starved stale unreadable open no_plugin",
        "totals.held_back_cores.": "no_room desktop starved stale unreadable",
        "far_over_request.": "slot job user memory_mib use_mib",
        "black_holes.": "machine runs fast_failures peer_failure_share recorded short_of_memory",
    },
    "report": {
        "": "format from_s to_s jobs_read cut_short read_back_to_s starts.total starts.recorded unknown",
        "starts_without_room.": "total core_hours_saved core_hours_delayed",
        **{f"starts_without_room.ended.{ending}.": "jobs core_hours" for ending in ENDED},
        "incidents.by_cause.": CAUSES,
        "incidents.by_node.": f"node {CAUSES}",
        "incidents.by_day.": "DAY",
        "oversized.": "largest_request_mib most_room_mib kept_out_now requests",
        "lending.by_kind.": "jobs memory_mib cores nodes throughput least most cores_are_the_limit",
        "requests.": "user jobs requested_gib_hours unused_gib_hours",
        "lending.": """
            jobs memory_mib cores throughput failed evicted gained_core_hours lost_core_hours all_core_hours
            gained_share
        """,
    },
}
# Each with its labels.
METRICS = """
up last_run_timestamp_seconds machine_info{machine,state,version} starved{machine} available_bytes{machine}
best_offer_bytes{machine} jobs_bytes{machine} desktop_bytes{machine} desktop_in_use{machine}
swap_pressure_ratio{machine} lent_bytes{machine} evictions{machine} policy_lost{machine} fault{machine}
machines_with_faults mode{machine,mode} machines{state} idle_cores held_back_cores{reason}
jobs_far_over_request black_hole_fast_failures{machine} paused_jobs{machine} longest_pause_seconds{machine}
unprotected{machine} oversized_jobs retried_jobs
"""


@pytest.fixture
def pool(cli, monkeypatch):
    """It has one of everything, so that no list in an answer is empty."""
    pool = PaperPool(cli, monkeypatch)
    (slot,) = machine_ads(6000, partitionable(1, 16000), start="TARGET.RequestMemory <= AvailMemPerSlot")
    slot.update({"TotalCpus": 8, "DesktopMemoryMB": 0, "DesktopInUse": False, "SwapPressure": 0.0})
    slot.update({"MemoryLentMB": 0, "HawkeyeMemModes": "enforce"})
    glutton = {"Name": "slot1_1@host", "DynamicSlot": True, "State": "Claimed", "Memory": 9, "SlotRssMB": 99}
    pool.slots += [slot, type(slot)(glutton)]
    pool.queue.append(pool.job(RequestMemory=8000))
    pool.ran(300, count=5)
    pool.ran(9, run_s=5, count=5, LastRemoteHost="slot1@hole", ExitCode=137, MachineAttrAvailMemPerSlot0=1)
    return pool


def paths(value, path=""):
    if isinstance(value, dict):
        return {found for key, each in value.items() for found in paths(each, f"{path}{key}.")}
    if isinstance(value, list) and value:
        return paths(value[0], path)
    return {re.sub(r"\d{4}-\d\d-\d\d", "DAY", path[:-1])}


@pytest.mark.parametrize("command", KEYS)
def test_json_keys(pool, command):
    released = {path + key for path, keys in KEYS[command].items() for key in keys.split()}
    assert released - paths(pool.answer(command)) == set()


def test_metric_names_and_labels(pool):
    series = re.findall(r"(?m)^hawkeye_mem_(\S+) ", pool.printed("pool", "--format", "prometheus"))
    assert {re.sub('="[^"]*"', "", each) for each in series} == set(METRICS.split())
