"""With every policy on, a job has the cgroup and the CPU figures that it has without us."""

from pathlib import Path

import psutil

from tests.support.pool import Pool, partitionable
from tests.support.twins import EVERY_POLICY
from tests.support.waiting import wait_for

# The static slot has a share of MEMORY, which lending raises.
SITE = {
    **partitionable(4),
    "SLOT_TYPE_1": "cpus=3",
    "NUM_SLOTS_TYPE_2": 1,
    "SLOT_TYPE_2": "cpus=1, mem=20%",
    "STARTER_UPDATE_INTERVAL": 2,
    "UPDATE_INTERVAL": 5,
}
LIMITS = ("cpu.weight", "memory.max", "memory.high", "memory.swap.max", "memory.oom.group")


def cgroups(pool):
    """From the root down to each job's: their names, and their limits."""
    family = pool.daemon("condor_startd").children(recursive=True)
    pids = [
        each.pid for each in family if each.username() == "alice" and each.status() != psutil.STATUS_ZOMBIE
    ]
    leaves = [Path(Path(f"/proc/{pid}/cgroup").read_text().strip().partition("::/")[2]) for pid in pids]
    found = {}
    for cgroup in {each for leaf in leaves for each in (leaf, *leaf.parents)}:
        files = (Path("/sys/fs/cgroup", cgroup, name) for name in LIMITS)
        name = str(cgroup).replace(pool.folder.name, "pool")
        found[name] = {file.name: file.read_text() for file in files if file.exists()}
    return found


def measured(pool):
    with pool:
        spinning = pool.submit("spin:300", request_cpus=3, request_memory=256)
        sleeping = pool.submit("sleep:300", requirements="SlotID == 2")
        wait_for(lambda: spinning.started() and sleeping.started(), "both jobs", 180)
        for figure in ("CpusUsage", "CondorLoadAvg"):
            wait_for(lambda name=figure: (pool.value(name, "slot1_1") or 0) > 0.1, f"the job's {figure}")
        found = cgroups(pool)
        pool.remove_jobs()
        return found


def test_the_jobs_cgroups_and_cpu_figures_are_those_of_stock():
    ours = Pool({**SITE, **EVERY_POLICY})
    ours.install()
    stock_cgroups = measured(Pool(SITE, plugin=False))
    assert {limits.get("cpu.weight") for limits in stock_cgroups.values()} >= {"100\n", "300\n"}
    assert measured(ours) == stock_cgroups
