"""Jobs and a node for the model, from a schedd's history and the collector."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hawkeye_mem.answers.report.forecast import Forecaster, NodeKind
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool import selection
from hawkeye_mem.pool.jobs import COMPLETED, NOT_ON_A_NODE, JobRecord
from hawkeye_mem.pool.nodes import read_nodes
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.stages import by_stage
from hawkeye_mem.simulation.jobs import Job, job_from
from hawkeye_mem.simulation.traces import MAX_MIB, MAX_RUN_S

_FINISHED_ON_A_NODE = f"JobStatus == {COMPLETED} && !({NOT_ON_A_NODE})"
_READINGS = 20
# A shorter queue would show mostly how a node starts: it fills once, and watches its jobs before it lends.
_LEAST_FILLS, _LEAST_STOCK_S = 20, 4 * 3600
_MOST_REPEATED_JOBS = 5000


class PoolHistory(NamedTuple):
    jobs: list[Job]
    assumptions: list[str]
    nodes: int  # in the modelled pool
    kind: NodeKind | None = None  # the node to model, unless the options describe one


def read_history(options: argparse.Namespace) -> PoolHistory:
    """The jobs that the options select, and the kind of node that `report` would put first."""
    wanted = selection.all_of(_FINISHED_ON_A_NODE, selection.checked(options.constraint))
    finished = list(map(JobRecord, Schedd(options.pool, options.name).history(wanted, options.limit)))
    nodes = read_nodes(options.pool)
    forecaster = Forecaster(nodes)
    for job in finished:
        forecaster.add(job)
    forecasts = [] if options.memory and options.cores else forecaster.forecasts()
    if forecasts and forecasts[0].has_own_jobs:
        finished = [job for job in finished if job.machine in forecasts[0].kind.names]
    jobs, assumptions = from_jobs(finished)
    if not jobs:
        raise Failure("the history has no finished job that matches: name a trace, or another schedd")
    if not forecasts:
        if not (options.memory and options.cores):
            raise Failure("the collector lists no node that these jobs fit: give --memory and --cores")
        return PoolHistory(jobs, assumptions, len(nodes) or 1)

    kind = forecasts[0].kind
    if forecasts[1:]:
        assumptions.append(
            f"Of the pool's {len(forecasts):,} kinds of node, this one has the most to gain. "
            "`hawkeye-mem report` lists them, and --memory and --cores model another."
        )
    if (repeats := _repeats(jobs, kind)) > 1:
        assumptions.append(f"The {counted(len(jobs), 'job')} ran {repeats:,} times, to keep the node busy.")
    return PoolHistory(jobs * repeats, assumptions, len(kind.names), kind)


def _repeats(jobs: Sequence[Job], kind: NodeKind) -> int:
    """How often the queue must run for a result that holds for a node which always has work."""
    fitting = [job for job in jobs if kind.fits(job.request_mib, job.cpus)]
    shares = [max(job.request_mib / kind.ram_mib, job.cpus / kind.cores) for job in fitting]
    if not fitting:
        return 1
    stock_s = sum(share * job.run_s for share, job in zip(shares, fitting))
    wanted = math.ceil(max(_LEAST_FILLS / sum(shares), _LEAST_STOCK_S / stock_s))
    return max(1, min(wanted, _MOST_REPEATED_JOBS // len(jobs)))


def from_jobs(finished: Iterable[JobRecord]) -> tuple[list[Job], list[str]]:
    """The model's jobs in the order of their starts, and what was assumed about them."""
    staged = [(job, str(stage)) for stage, jobs in by_stage(list(finished)).items() for job in jobs]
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
