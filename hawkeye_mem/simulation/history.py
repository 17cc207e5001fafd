"""Jobs for the model from a schedd's history, which has peaks and no curves."""

from __future__ import annotations

import argparse
import random
import statistics
from collections.abc import Iterable, Mapping, Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool import jobs as job_ads
from hawkeye_mem.pool import selection
from hawkeye_mem.pool.machines import NodeSpec, read_nodes
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.stages import by_stage
from hawkeye_mem.settings import Settings, Site
from hawkeye_mem.simulation import outcome
from hawkeye_mem.simulation.jobs import Job, job_from
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.outcome import Outcome
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.traces import MAX_MIB, MAX_RUN_S

_FINISHED_ON_A_NODE = "JobStatus == 4 && JobUniverse != 7 && JobUniverse != 9 && JobUniverse != 12"
_READINGS = 20
_DRAWS, _JOBS_IN_A_DRAW = 3, 400
_LEAST_GAIN = 1.05
_FORECAST_KEYS = (
    *("jobs", "memory_mib", "cores", "nodes", "throughput", "least", "most", "failed", "evicted"),
    *("twice_ram", "cores_are_the_limit"),
)


def read_history(options: argparse.Namespace) -> tuple[list[Job], list[str], int]:
    """The jobs that the options select, what was assumed about them, and the pool's number of nodes."""
    wanted = selection.all_of(_FINISHED_ON_A_NODE, selection.checked(options.constraint))
    history = Schedd(options.pool, options.name).history(wanted, options.limit)
    jobs, assumptions = from_jobs(map(job_ads.JobRecord, history))
    if not jobs:
        raise Failure("the history has no finished job that matches: name a trace, or another schedd")
    return jobs, assumptions, len(read_nodes(options.pool)) or 1


def forecast(finished: Iterable[job_ads.JobRecord], nodes: Sequence[NodeSpec]) -> Mapping[str, object]:
    """For the JSON of `report`: on the pool's commonest kind of node. Unknown if no job fits that."""
    kinds = [(node.ram_mib, node.cores) for node in nodes if node.ram_mib and node.cores]
    machine = Machine(*statistics.mode(kinds or [(0, 0)]), nodes=len(nodes))
    jobs = [job for job in from_jobs(finished)[0] if outcome.fits(job, machine)]
    if not jobs:
        return dict.fromkeys(_FORECAST_KEYS)
    policies = {name: POLICIES[name] for name in ("overcommit", "fixed-2x")}
    settings = Settings(site=Site(polling_s=1))
    draws = [outcome.compare(_drawn(jobs, seed), machine, policies, settings) for seed in range(_DRAWS)]
    lending, twice_ram = (_over_draws([draw[name] for draw in draws]) for name in policies)
    asked_mib_s = sum(job.request_mib * job.run_s for job in jobs)
    had_mib_s = sum(job.cpus * job.run_s for job in jobs) * machine.ram_mib / machine.cores
    return {
        "jobs": _DRAWS * _JOBS_IN_A_DRAW,
        "memory_mib": machine.ram_mib,
        "cores": machine.cores,
        "nodes": machine.nodes,
        **lending,
        "twice_ram": twice_ram,
        "cores_are_the_limit": asked_mib_s <= had_mib_s and lending["throughput"] < _LEAST_GAIN,
    }


def _drawn(jobs: Sequence[Job], seed: int) -> list[Job]:
    """In their own order. Jobs repeat, so that a short history still gives a node the time to learn."""
    places = random.Random(seed).choices(range(len(jobs)), k=_JOBS_IN_A_DRAW)
    return [jobs[place] for place in sorted(places)]


def _over_draws(outcomes: Sequence[Outcome]) -> dict[str, float]:
    work = [each.throughput or 0 for each in outcomes]
    return {
        "throughput": round(statistics.mean(work), 3),
        "least": min(work),
        "most": max(work),
        "failed": sum(each.failed for each in outcomes),
        "evicted": sum(each.evicted for each in outcomes),
    }


def from_jobs(finished: Iterable[job_ads.JobRecord]) -> tuple[list[Job], list[str]]:
    staged = [(job, str(stage)) for stage, jobs in by_stage(finished).items() for job in jobs]
    modelled, unmeasured = [], 0
    for job, stage in sorted(staged, key=lambda pair: pair[0].start_s):
        request_mib = job.request_mib or job.limit_mib
        if 0 < request_mib <= MAX_MIB and 0 < job.run_s <= MAX_RUN_S:
            unmeasured += not job.peak_mib
            # It finished, so it was within whatever limit its node had.
            peak_mib = min(job.peak_mib or request_mib, request_mib)
            readings_mib = [peak_mib * min(1, 2 * (index + 1) / _READINGS) for index in range(_READINGS)]
            modelled.append(job_from(stage, job.cpus, request_mib, job.run_s / _READINGS, readings_mib))

    assumptions = [
        "History has peaks and no curves, so each job grows evenly to its peak in the first half of its run. "
        "Real jobs can jump, so expect more kills and evictions than these."
    ]
    if unmeasured:
        assumptions.append(f"{counted(unmeasured, 'job')} had no measured use, and took the whole request.")
    if skipped := len(staged) - len(modelled):
        assumptions.append(f"{counted(skipped, 'job')} had no request or run time, and went unused.")
    return modelled, assumptions
