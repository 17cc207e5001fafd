"""The eager trace, scaled down to a real pool in one guest, and in the model: scaled.py POLICY SEED

Work is request times run time, of the runs that have finished or are still running when the time is up.
It is given as a multiple of what the pool's RAM holds in that time.

A run counts only if its guest was under half busy. On a busy host, the daemons wait for a core instead.
"""

import gzip
import json
import math
import random
import sys

from benchmarks.scaled_pool import measured
from hawkeye_mem.base.units import Size
from hawkeye_mem.simulation.jobs import job_from
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.run import End, Simulation
from tests.support.guest import record
from tests.support.pool import partitionable
from tests.support.samples import settings_with

NODES, CORES = 4, 256  # so many cores that memory is the limit
SHRINK, SPEED = 64, 5  # sizes and times are divided by these
RAM_MIB = 62 * 1024 // SHRINK
DURATION_S = 600
# A start in the guest can take seconds, so shorter jobs would measure that. Longer ones would seldom end.
LEAST_RUN_S, MOST_RUN_S = 900, 3600
QUEUE_LENGTH = 200  # more than any policy starts
SEEDS = (1, 2, 3)
KERNEL_MIB = 4  # of each request: a job's page tables and the like do not shrink with it
RESERVE_PERCENT = 2  # the default, but for its least size

DEFAULT_TIMERS_S = {
    "NEGOTIATOR_INTERVAL": 60,
    "NEGOTIATOR_CYCLE_DELAY": 20,
    "SCHEDD_INTERVAL": 300,
    "CLAIM_WORKLIFE": 1200,
    "UPDATE_INTERVAL": 300,
    "HAWKEYE_MEM_SETTLE": 120,
}
# HAWKEYE_MEM_INTERVAL stays at 5 s: the guest's one core runs four samplers. That hinders lending.
TIMERS_S = {name: seconds // SPEED for name, seconds in DEFAULT_TIMERS_S.items()}
NODE = {
    **partitionable(CORES),
    **TIMERS_S,
    "MODIFY_REQUEST_EXPR_REQUESTMEMORY": f"quantize(RequestMemory, {{{128 // SHRINK}}})",
    "HAWKEYE_MEM_RESERVE": f"{RESERVE_PERCENT}%",
}
SITES = {
    "stock": {"MEMORY": RAM_MIB},
    "fixed-2x": {"MEMORY": 2 * RAM_MIB},
    "overcommit": {"MEMORY": RAM_MIB, "HAWKEYE_MEM_OVERCOMMIT": True},
}


def scaled_jobs(trace, seed):
    with gzip.open(trace, "rt") as file:
        lines = map(json.loads, file)
        jobs = [scaled(**line) for line in lines if is_kept(line["step_s"] * len(line["use_mib"]))]
    jobs *= math.ceil(QUEUE_LENGTH / len(jobs))
    random.Random(seed).shuffle(jobs)
    return jobs[:QUEUE_LENGTH]


def is_kept(run_s):
    return LEAST_RUN_S <= run_s <= MOST_RUN_S


def scaled(batch, cpus, request_mib, step_s, use_mib):
    request_mib //= SHRINK
    uses_mib = [min(mib / SHRINK, request_mib - KERNEL_MIB) for mib in use_mib]
    return job_from(batch, cpus, request_mib, step_s / SPEED, uses_mib)


def modelled(jobs, policy, system_mib):
    """The model has one node, so each gets its share of the queue."""
    timers = {"negotiation_s": TIMERS_S["NEGOTIATOR_INTERVAL"], "claim_life_s": TIMERS_S["CLAIM_WORKLIFE"]}
    machine = Machine(RAM_MIB, CORES, system_mib=system_mib, **timers)
    reserve = Size(percent=RESERVE_PERCENT)
    settings = settings_with(settle_s=TIMERS_S["HAWKEYE_MEM_SETTLE"], reserve=reserve, polling_s=1)
    nodes = [Simulation(jobs[at::NODES], machine, POLICIES[policy], settings) for at in range(NODES)]
    runs = [run for node in nodes for run in node.run(DURATION_S)]
    ends = [run.end for run in runs]
    kills = ends.count(End.KILLED)
    return {
        "finished": [run.queued.job for run in runs if run.end is End.FINISHED],
        "running": [(run.queued.job, run.end_s - run.start_s) for run in runs if run.end is End.RUNNING],
        "counts": {
            "kills": kills,
            "evicted": ends.count(End.EVICTED),
            "failed": kills + ends.count(End.OVER_LIMIT),
        },
    }


def figures(finished, running, counts):
    full_mib_s = NODES * RAM_MIB * DURATION_S
    finished_mib_s = sum(job.request_mib * job.run_s for job in finished)
    running_mib_s = sum(job.request_mib * min(job.run_s, max(0, age_s)) for job, age_s in running)
    return {
        "work": round((finished_mib_s + running_mib_s) / full_mib_s, 3),
        "finished work": round(finished_mib_s / full_mib_s, 3),
        "finished": len(finished),
        **counts,
    }


def main(policy, seed):
    jobs = scaled_jobs("eager.jsonl.gz", int(seed))
    outcome, load = measured(jobs, TIMERS_S, [{**NODE, **SITES[policy]}] * NODES, RAM_MIB, DURATION_S)
    record(f"{policy}, seed {seed}, pool", {**figures(**outcome), **load})
    record(f"{policy}, seed {seed}, model", figures(**modelled(jobs, policy, load["daemons MB"])))


if __name__ == "__main__":
    main(*sys.argv[1:])
