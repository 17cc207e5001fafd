"""The figures by which policies are compared."""

from __future__ import annotations

import collections
import functools
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import attr

from hawkeye_mem.settings import Settings
from hawkeye_mem.simulation.jobs import Job
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.policies import POLICIES, STOCK, Policy
from hawkeye_mem.simulation.run import End, Run, Simulation


@attr.frozen
class Outcome:
    throughput: float | None  # against stock HTCondor; None where that finishes nothing
    failed: int  # every kill and hold, whoever caused it
    evicted: int
    wasted_share: float  # of the core time used, that of runs which were evicted or failed
    finished: int
    never_started: int
    most_evictions: int  # of one job
    seconds: int
    waited_share: float  # of the core time used, that in which jobs were paused or waited for their pages
    # How long the jobs that request over twice the median wait for their start, as a multiple of stock's.
    large_job_wait: float | None


class Trial(NamedTuple):
    """One policy's figures, before they are compared with stock's."""

    outcome: Outcome
    work_per_s: float
    large_job_wait_s: float | None


RunEach = Callable[[Callable[[Policy], Trial], Sequence[Policy]], Iterable[Trial]]


def fits(job: Job, machine: Machine) -> bool:
    """Whether the job fits a slot of stock HTCondor. Only such jobs are modelled, under every policy."""
    return job.request_mib <= machine.slot_mib(1) and job.cpus <= machine.slot_cores


def one_nodes_share(jobs: Sequence[Job], nodes: int) -> list[Job]:
    """The queue of one node, in a pool that runs all the jobs once for each of its nodes."""
    # From each of those runs, this node gets every Nth job.
    return [job for first in range(min(nodes, len(jobs))) for job in jobs[first::nodes]]


def compare(
    jobs: Sequence[Job],
    machine: Machine,
    policies: Mapping[str, Policy],
    settings: Settings,
    run_each: RunEach = map,
) -> dict[str, Outcome]:
    """Each policy's outcome, and stock's. `run_each` works like `map`, and may use several processes."""
    jobs = one_nodes_share(jobs, machine.nodes)
    policies = {STOCK: POLICIES[STOCK], **policies}
    # The last policies are the slowest to model, so they start first.
    names = list(reversed(policies))
    run = functools.partial(_trial, jobs, machine, settings)
    trials = dict(zip(names, run_each(run, [policies[name] for name in names])))
    return {name: _against_stock(trials[name], trials[STOCK]) for name in policies}


def _trial(jobs: Sequence[Job], machine: Machine, settings: Settings, policy: Policy) -> Trial:
    runs = Simulation(jobs, machine, policy, settings).run()
    return Trial(_outcome(runs, jobs), _rate(runs), _large_jobs_wait_s(runs, jobs))


def _against_stock(trial: Trial, stock: Trial) -> Outcome:
    def times(own: float | None, stocks: float | None) -> float | None:
        return round(own / stocks, 3) if own is not None and stocks else None

    return attr.evolve(
        trial.outcome,
        throughput=times(trial.work_per_s, stock.work_per_s),
        large_job_wait=times(trial.large_job_wait_s, stock.large_job_wait_s),
    )


def _large_jobs_wait_s(runs: Sequence[Run], jobs: Sequence[Job]) -> float | None:
    """The mean time until the first start of the jobs that request over twice the median."""
    least_mib = 2 * statistics.median(job.request_mib for job in jobs) if jobs else 0
    large = [number for number, job in enumerate(jobs) if job.request_mib > least_mib]
    # The runs are in the order of their ends, so a job's first run is the last to be written here.
    starts_s = {run.queued.number: run.start_s for run in reversed(runs)}
    end_s = max((run.end_s for run in runs), default=0)  # a job that never starts has waited that long
    return statistics.fmean(starts_s.get(number, end_s) for number in large) if large else None


def _rate(runs: Sequence[Run]) -> float:
    """The finished work per second."""
    # A real queue has no end, so we stop the clock one mean run after the last start.
    done = [run for run in runs if run.end is End.FINISHED]
    if not done:
        return 0
    mean_run_s = sum(run.end_s - run.start_s for run in done) / len(done)
    work_mib_s = sum(run.queued.job.request_mib * run.queued.job.run_s for run in done)
    return work_mib_s / (max(run.start_s for run in runs) + mean_run_s)


def _outcome(runs: Sequence[Run], jobs: Sequence[Job]) -> Outcome:
    """All figures but the two that are measured against stock."""
    ends = collections.Counter(run.end for run in runs)
    evicted = [run.queued.number for run in runs if run.end in (End.EVICTED, End.GIVEN_UP)]
    failed = ends[End.KILLED] + ends[End.OVER_LIMIT] + ends[End.GIVEN_UP]
    wasted_core_s = _core_s([run for run in runs if run.end is not End.FINISHED])
    return Outcome(
        throughput=None,
        failed=failed,
        evicted=len(evicted),
        wasted_share=round(wasted_core_s / max(1, _core_s(runs)), 4),
        finished=ends[End.FINISHED],
        never_started=len(jobs) - ends[End.FINISHED] - failed,
        most_evictions=max(collections.Counter(evicted).values(), default=0),
        seconds=max((run.end_s for run in runs), default=0),
        large_job_wait=None,
        waited_share=round(
            sum(run.queued.job.cpus * run.waited_s for run in runs) / max(1, _core_s(runs)), 4
        ),
    )


def _core_s(runs: Sequence[Run]) -> int:
    return sum(run.queued.job.cpus * (run.end_s - run.start_s) for run in runs)
