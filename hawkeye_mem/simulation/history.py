"""Jobs for the model from a schedd's history, which has peaks and no curves."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool import jobs as job_ads
from hawkeye_mem.pool import selection
from hawkeye_mem.pool.bindings import Ad
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.simulation.jobs import Job, job_from
from hawkeye_mem.simulation.traces import MAX_MIB, MAX_RUN_S

NAMES = job_ads.NAMES
FINISHED_ON_A_NODE = "JobStatus == 4 && JobUniverse != 7 && JobUniverse != 9 && JobUniverse != 12"
_READINGS = 20


class Workload(NamedTuple):
    jobs: list[Job]
    assumptions: list[str]


def read_history(options: argparse.Namespace) -> tuple[list[Job], list[str]]:
    """The jobs that -pool, -name, -constraint and -limit select, and what was assumed about them."""
    wanted = selection.all_of(FINISHED_ON_A_NODE, selection.checked(options.constraint))
    found = from_history(Schedd(options.pool, options.name).rows(wanted, NAMES, options.limit))
    if not found.jobs:
        raise Failure("the history has no finished job that matches: name a trace, or another schedd")
    return found


def from_history(ads: Iterable[Ad]) -> Workload:
    return from_jobs(map(job_ads.read_job, ads))


def from_jobs(finished: Iterable[job_ads.Job]) -> Workload:
    started, unmeasured, skipped = [], 0, 0
    for job in finished:
        request_mib = job.limit_mib if job.request_mib is None else job.request_mib
        if not request_mib or request_mib > MAX_MIB or not job.run_s or job.run_s > MAX_RUN_S:
            skipped += 1
            continue
        unmeasured += not job.was_measured
        # It finished, so it was within whatever limit its node had.
        peak_mib = min(job.use_mib or 0, request_mib) if job.was_measured else request_mib
        readings_mib = [peak_mib * min(1, 2 * (index + 1) / _READINGS) for index in range(_READINGS)]
        modelled = job_from(
            f"{job.user} {job.batch}", job.cpus, request_mib, job.run_s / _READINGS, readings_mib
        )
        started.append((job.start_s or 0, modelled))

    assumptions = [
        "History has peaks and no curves, so each job grows evenly to its peak in the first half of its run. "
        "Real jobs can jump, so expect more kills and evictions than these."
    ]
    if unmeasured:
        assumptions.append(f"{counted(unmeasured, 'job')} had no measured use, and took the whole request.")
    if skipped:
        assumptions.append(f"{counted(skipped, 'job')} had no request or run time, and went unused.")
    return Workload([job for _, job in sorted(started, key=lambda pair: pair[0])], assumptions)
