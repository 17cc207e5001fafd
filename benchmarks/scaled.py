"""A queue, scaled down to a real pool in one guest, and in the model: scaled.py QUEUE POLICY SEED

One fixed queue runs to its end. A job that is held or fails is released, as its user would have to.
A run counts only if its guest was under half busy. On a busy host, the daemons wait for a core instead.
"""

import gzip
import itertools
import json
import random
import sys

from benchmarks.scaled_pool import Swap, measured
from hawkeye_mem.base.units import Size
from hawkeye_mem.simulation.jobs import job_from
from hawkeye_mem.simulation.machine import SWAP_MIB_PER_S, Machine
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.run import End, Simulation
from tests.support import workloads
from tests.support.guest import record
from tests.support.pool import partitionable
from tests.support.samples import settings_with

CORES = 256  # so many that memory is the limit
SHRINK, SPEED = 64, 15  # sizes and times are divided by these
RAM_MIB = 62 * 1024 // SHRINK
SWAP = Swap(RAM_MIB, SWAP_MIB_PER_S * SPEED // SHRINK)
# A start in the guest can take seconds, so shorter jobs would measure that. Longer ones would seldom end.
LEAST_RUN_S, MOST_RUN_S = 900, 2700
QUEUE_LENGTH = 32
GIVE_UP_S = {"eager": 1200, "late": 800}  # a fifth more than stock needs
SEEDS = (1, 2, 3)
KERNEL_MIB = 4  # of each request: a job's page tables and the like do not shrink with it
RESERVE_PERCENT = 2  # the default, but for its least size

DEFAULT_TIMERS_S = {
    "NEGOTIATOR_INTERVAL": 60,
    "NEGOTIATOR_CYCLE_DELAY": 20,
    "SCHEDD_INTERVAL": 300,
    "CLAIM_WORKLIFE": 1200,
    "UPDATE_INTERVAL": 300,
}
# HAWKEYE_MEM_INTERVAL stays at 5 s, which hinders lending, and no cycle is under 8 s: the guest has one core.
TIMERS_S = {name: max(8, seconds // SPEED) for name, seconds in DEFAULT_TIMERS_S.items()}
SETTLE_S = 120 // SPEED
NODE = {
    **partitionable(CORES),
    **TIMERS_S,
    "MEMORY": RAM_MIB,
    "MODIFY_REQUEST_EXPR_REQUESTMEMORY": f"quantize(RequestMemory, {{{128 // SHRINK}}})",
}
LENDING = {
    "HAWKEYE_MEM_OVERCOMMIT": True,
    "HAWKEYE_MEM_SETTLE": SETTLE_S,
    "HAWKEYE_MEM_RESERVE": f"{RESERVE_PERCENT}%",
}
SITES = {
    "stock": {},
    "fixed-2x": {"MEMORY": 2 * RAM_MIB},
    "overcommit": LENDING,
    "pause": {**LENDING, "HAWKEYE_MEM_PAUSE": True},
}


def late_jobs(seed):
    return [scaled_job(job) for job in workloads.late_peaks(seed, QUEUE_LENGTH)]


def scaled_job(job):
    steps = dict(zip(job.times_s, job.uses_mib))
    each_second = itertools.accumulate(range(job.run_s), lambda mib, at_s: steps.get(at_s, mib))
    return scaled(job.batch, job.cpus, job.request_mib, 1, list(each_second))


def eager_jobs(seed):
    with gzip.open("eager.jsonl.gz", "rt") as file:
        lines = map(json.loads, file)
        jobs = [scaled(**line) for line in lines if is_kept(line["step_s"] * len(line["use_mib"]))]
    return random.Random(seed).choices(jobs, k=QUEUE_LENGTH)


def is_kept(run_s):
    return LEAST_RUN_S <= run_s <= MOST_RUN_S


def scaled(batch, cpus, request_mib, step_s, use_mib):
    request_mib //= SHRINK
    uses_mib = [min(mib / SHRINK, request_mib - KERNEL_MIB) for mib in use_mib]
    return job_from(batch, cpus, request_mib, step_s / SPEED, uses_mib)


def modelled(jobs, policy, system_mib):
    """It does not run a killed job again."""
    timers = {"negotiation_s": TIMERS_S["NEGOTIATOR_INTERVAL"], "claim_life_s": TIMERS_S["CLAIM_WORKLIFE"]}
    swap = {"swap_mib": SWAP.mib, "swap_mib_per_s": SWAP.mib_per_s}
    machine = Machine(RAM_MIB, CORES, system_mib=system_mib, **timers, **swap)
    settings = settings_with(settle_s=SETTLE_S, reserve=Size(percent=RESERVE_PERCENT), polling_s=1)
    runs = Simulation(jobs, machine, POLICIES[policy], settings).run()
    ends = [run.end for run in runs]
    seconds = max(run.end_s for run in runs) - min(run.start_s for run in runs)
    return {"seconds": seconds, "killed": ends.count(End.KILLED), "evicted": ends.count(End.EVICTED)}


def main(queue, policy, seed):
    jobs = {"eager": eager_jobs, "late": late_jobs}[queue](int(seed))
    swap = SWAP if policy == "pause" else None
    figures = measured(jobs, {**NODE, **SITES[policy]}, RAM_MIB, swap, GIVE_UP_S[queue])
    record(f"{policy}, seed {seed}, pool", figures)
    record(f"{policy}, seed {seed}, model", modelled(jobs, policy, figures["daemons MB"]))


if __name__ == "__main__":
    main(*sys.argv[1:])
