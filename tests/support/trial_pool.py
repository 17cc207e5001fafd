"""A paper pool with twin nodes of 5,000 MB and 16 cores. `trial` lends, and `twin` does not."""

from tests.support.job_endings import EVICTED
from tests.support.samples import EPOCH_S, machine_ads, partitionable

HOUR_S = 3600


def add_twins(pool):
    add_node(pool, "trial", HawkeyeMemModes="enforce evict lend pause", InTrial=True)
    add_node(pool, "twin", InTrial=False)
    return pool


def add_node(pool, name, memory_mib=5000, cores=16, **attributes):
    (slot,) = machine_ads(memory_mib, partitionable(1, memory_mib), total_mib=max(16384, memory_mib))
    slot.update({"Name": f"slot1@{name}", "TotalCpus": cores, "TotalMemory": memory_mib})
    slot.update({"CondorVersion": "$CondorVersion: 25.14.1 $", "HawkeyeMemModes": "", **attributes})
    pool.slots.append(slot)


def ran(pool, machine, count, first=1, **attributes):
    """Jobs that requested 1,000 MB, used 100, and ran side by side in the last hour."""
    for number in range(first, first + count):
        pool.ran(100, **{"LastRemoteHost": f"slot1_{number}@{machine}", "RequestMemory": 1000, **attributes})


def evicted_run(pool, machine, **attributes):
    """A run of job 99 in the epoch history, which we evicted after two hours."""
    run = {"ClusterId": 99, "JobStatus": 2, "RemoteHost": f"slot1_99@{machine}", "LastRemoteHost": None}
    run |= {"JobCurrentStartDate": EPOCH_S - 5 * HOUR_S, "EpochWriteDate": EPOCH_S - 3 * HOUR_S}
    pool.ran(100, into=pool.epochs, **{**run, **EVICTED, **attributes})


def hours(row):
    """The core-hours gained and lost, in a part of an answer."""
    return tuple(round(row[f"{kind}_core_hours"], 1) for kind in ("gained", "lost"))
