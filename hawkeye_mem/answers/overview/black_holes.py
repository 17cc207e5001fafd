"""Machines on which jobs fail fast far more often than the same stages do elsewhere."""

import collections
from collections.abc import Iterable

import attr

from hawkeye_mem.pool.jobs import COMPLETED, JobRecord
from hawkeye_mem.pool.stages import by_stage

RECENT_S = 24 * 3600
FAST_S = 60
LEAST_FAILURES = 5  # and as many runs elsewhere to compare with
LEAST_SHARE = 0.5
TIMES_PEERS = 3


@attr.define
class Suspect:
    """One machine's runs of the stages that also ran elsewhere."""

    machine: str
    runs: int = 0
    failures: int = 0
    recorded: int = 0  # failures for which the site recorded our attributes
    short_of_memory: int = 0  # of those
    peer_runs: int = 0
    expected_failures: float = 0  # at the rate of its peers


def find_black_holes(jobs: Iterable[JobRecord]) -> list[Suspect]:
    """The machines that are probably black holes, the one with the most failures first."""
    suspects: dict[str, Suspect] = {}
    # A job that its owner removed is no evidence.
    ended = [
        job for job in jobs if job.runs_on_a_node and job.machine and (job.status == COMPLETED or job.stop)
    ]
    for stage in by_stage(ended).values():
        by_machine = collections.defaultdict(list)
        for job in stage:
            by_machine[job.machine].append(job)
        all_failures = sum(map(_failed_fast, stage))
        for machine, runs in by_machine.items():
            # Only stages that also ran elsewhere count: a broken program fails wherever it lands.
            if peer_runs := len(stage) - len(runs):
                failures = list(filter(_failed_fast, runs))
                suspect = suspects.setdefault(machine, Suspect(machine))
                suspect.runs += len(runs)
                suspect.failures += len(failures)
                suspect.recorded += sum(job.was_short_at_start is not None for job in failures)
                suspect.short_of_memory += sum(job.was_short_at_start is True for job in failures)
                suspect.peer_runs += peer_runs
                suspect.expected_failures += len(runs) * (all_failures - len(failures)) / peer_runs
    return sorted(filter(_is_hole, suspects.values()), key=lambda hole: (-hole.failures, hole.machine))


def _failed_fast(job: JobRecord) -> bool:
    return (job.failed or job.stop is not None) and job.run_s < FAST_S


def _is_hole(suspect: Suspect) -> bool:
    least = max(LEAST_FAILURES, LEAST_SHARE * suspect.runs, TIMES_PEERS * suspect.expected_failures)
    return suspect.peer_runs >= LEAST_FAILURES and suspect.failures >= least
