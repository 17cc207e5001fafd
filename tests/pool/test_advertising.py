"""What condor_status shows."""

import os
import time

import pytest

from hawkeye_mem.ad.attributes import PUBLIC
from tests.support import public
from tests.support.pool import AS_ROOT, htcondor_version, partitionable, static
from tests.support.room import NO_ROOM
from tests.support.waiting import wait_for

NAMES = [attribute.name for attribute in PUBLIC]
TYPES = {"integer": int, "real": float, "boolean": bool, "string": str}
# What a machine without PSI or logind cannot tell.
NEEDS = {"MemoryStallPct": "/proc/pressure/memory"} | dict.fromkeys(
    ("DesktopUserCount", "DesktopInUse", "HasDesktop"), "/run/systemd/sessions"
)


def is_whole(row):
    return all(
        type(row[attribute.name]) is TYPES[public.TYPES[attribute.name]]
        for attribute in PUBLIC
        if os.path.exists(NEEDS.get(attribute.name, "/"))
    )


def rss_is_right(pool, touched_mib, collector=True):
    """`touched_mib` is by job id. Every other slot is idle or partitionable."""
    rows = pool.slots("JobId", "SlotRssMB", collector=collector).values()
    shown = {row["JobId"]: row["SlotRssMB"] for row in rows if row["JobId"]}
    return shown.keys() == touched_mib.keys() and all(
        shown[job] == pytest.approx(mib, rel=0.03, abs=10) for job, mib in touched_mib.items()
    )


def test_every_slot_shows_every_attribute_and_its_own_jobs_size(start_pool, layout):
    pool = start_pool(layout(4))
    touched_mib = {}
    for mib in (30, 90, 150):
        jobs = pool.submit(f"take:{mib} sleep:300", "needs-room.sub")
        touched_mib[f"{jobs.cluster}.0"] = mib

    wait_for(lambda: rss_is_right(pool, touched_mib), "each slot to show its job's size")

    slots = pool.slots(*NAMES, "JobId", "PartitionableSlot", collector=True)
    assert len(slots) == 4
    assert [name for name, row in slots.items() if not is_whole(row)] == []
    (without_job,) = (row for row in slots.values() if not row["JobId"])
    assert without_job["JobsMemoryMB"] == pytest.approx(270, abs=30)
    assert without_job["SlotRssMB"] == (without_job["JobsMemoryMB"] if layout is partitionable else 0)
    assert "{" not in pool.run("condor_status", "-af:r", "SlotRssMB").stdout, "an ad has every job's size"
    assert pool.sampler().username() == "condor" or not AS_ROOT
    assert "Failed to" not in "".join(line for line in pool.log("StartLog").splitlines() if "Cron" in line)


def test_256_slots_lose_nothing_as_jobs_come_and_go(start_pool, layout):
    pool = start_pool({**layout(256), "MEMORY": 256 * 128, "UPDATE_INTERVAL": 10, "HAWKEYE_MEM_INTERVAL": 5})
    count = 253 if layout is partitionable else 20  # static slots exist without jobs
    sleepers = pool.submit("", count=count, executable="/bin/sleep", arguments=900)
    touched_mib = {f"{sleepers.cluster}.{process}": 0 for process in range(count)}
    first = pool.submit("take:40 sleep:900", count=3)
    touched_mib |= {f"{first.cluster}.{process}": 40 for process in range(3)}

    wait_for(lambda: rss_is_right(pool, touched_mib), "every job to be measured", 400)
    slots = pool.slots(*NAMES, collector=True)
    assert len(slots) >= 256
    assert [name for name, row in slots.items() if not is_whole(row)] == []

    sleepers.remove()
    first.remove()
    second = pool.submit("take:80 sleep:900", count=2)
    touched_mib = {f"{second.cluster}.{process}": 80 for process in range(2)}
    wait_for(lambda: rss_is_right(pool, touched_mib), "only the new jobs to be shown", 300)
    wait_for(lambda: (pool.value("JobsMemoryMB") or 0) in range(160, 180), "the old jobs to be forgotten")
    assert all(map(is_whole, pool.slots(*NAMES).values()))


@pytest.mark.parametrize("log_name", [None, "JobId"])
def test_a_lone_static_slot_is_measured_whatever_names_the_starters_log(start_pool, log_name):
    pool = start_pool({**static(1), "STARTER_LOG_NAME_APPEND": log_name})
    jobs = pool.submit("take:60 sleep:300", "needs-room.sub")
    wait_for(lambda: rss_is_right(pool, {f"{jobs.cluster}.0": 60}, collector=False), "its size")


def test_the_one_shot_form_works_as_a_periodic_job(start_pool):
    periodic = {
        "STARTD_CRON_HAWKEYE_MEM_MODE": "Periodic",
        "STARTD_CRON_HAWKEYE_MEM_ARGS": "",
        "STARTD_CRON_HAWKEYE_MEM_PERIOD": "4s",
        "STARTD_CRON_HAWKEYE_MEM_RECONFIG": False,
        "HAWKEYE_MEM_INTERVAL": 4,
    }
    pool = start_pool({**partitionable(), **NO_ROOM}, late=periodic)
    jobs = pool.submit("take:50 sleep:300", "needs-room.sub")
    first_s = pool.value("HawkeyeMemSampleTime")
    wait_for(lambda: pool.value("HawkeyeMemSampleTime") > first_s + 4, "two more runs")
    assert jobs.started() == 0

    pool.reconfigure(HAWKEYE_MEM_RESERVE=None)
    wait_for(lambda: rss_is_right(pool, {f"{jobs.cluster}.0": 50}), "the job to run and be measured")


def test_the_update_interval_is_capped_only_where_a_push_is_ignored(start_pool):
    classad2 = pytest.importorskip("classad2")
    pool = start_pool({**partitionable(), **NO_ROOM, "UPDATE_INTERVAL": 300})
    interval = pool.run("condor_config_val", "-startd", "UPDATE_INTERVAL").stdout.strip()
    assert classad2.ExprTree(interval).eval() == (20 if htcondor_version() < (24,) else 300)

    pool.reconfigure(HAWKEYE_MEM_RESERVE=None)
    reconfigured_s = time.time()
    wait_for(lambda: pool.value("AvailMemPerSlot", collector=True), "the collector to learn of the room")
    assert time.time() - reconfigured_s < 60
