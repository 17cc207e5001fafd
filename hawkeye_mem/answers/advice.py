"""What to request, from what a stage's jobs really used."""

from __future__ import annotations

import collections
import math
import statistics
from collections.abc import Sequence

from hawkeye_mem.base.holds import MemoryStop
from hawkeye_mem.base.requests import request_for
from hawkeye_mem.base.versions import COUNTS_FILE_CACHE, within
from hawkeye_mem.pool.blame import Party
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.stages import LEAST_JOBS, Stage, by_stage
from hawkeye_mem.pool.workload import Runs

# docs/figures.md has the trial behind these. The peak of a few jobs is often passed by the next.
MARGIN, FEW_JOBS_MARGIN, FEW_JOBS = 1.1, 1.25, 50
LONG_TAIL = 1.5  # the largest need over the 95th percentile
_BINS = 6


class Advice:
    def __init__(self, stage: Stage, jobs: Sequence[JobRecord], runs: Runs) -> None:
        self.stage = stage
        self.jobs = len(jobs)
        self.measured = [job for job in jobs if job.did_its_work and job.peak_mib]
        stops = [runs.blames[job.id] for job in jobs if job.stop]
        self.bounds_mib = [blame.needed_mib for blame in stops if blame.party is Party.JOB]
        self.other_kills = len(stops) - len(self.bounds_mib)
        self.possible_mib = max(0 if job.stop else max(job.use_mib, job.possible_mib) for job in jobs)
        self.sizes_mib = sorted([job.peak_mib for job in self.measured] + self.bounds_mib)
        over = (job for job in self.measured if 0 < job.request_mib < job.use_mib)
        self.overruns = sorted(job.use_mib / job.request_mib for job in over)
        self.may_include_cache = sum(within(job.node_version, COUNTS_FILE_CACHE) for job in self.measured)

        # These are None where too few jobs were measured.
        is_enough = len(self.sizes_mib) >= LEAST_JOBS
        self.request_mib = self.retry_mib = None
        if is_enough:
            self.request_mib, self.retry_mib = _requests_mib(jobs, self.measured, runs)
        self.requested_mib = statistics.mode(job.request_mib for job in jobs) if is_enough else None
        self.unused_mib = self.unused_gib_hours = None
        if is_enough and self.measured:
            self.unused_mib = round(statistics.fmean(job.unused_mib for job in self.measured))
            self.unused_gib_hours = round(sum(job.gib_hours(job.unused_mib) for job in self.measured), 1)

    def size_mib(self, percent: int) -> float | None:
        return percentile(self.sizes_mib, percent) if self.request_mib else None

    def histogram(self) -> list[tuple[int, int, int]]:
        """From how many MB, to how many, and the number of jobs."""
        if not self.request_mib:
            return []
        first_mib = math.floor(self.sizes_mib[0])
        step_mib = math.floor((self.sizes_mib[-1] - first_mib) / _BINS) + 1
        counts = collections.Counter(int((mib - first_mib) // step_mib) for mib in self.sizes_mib)
        starts_mib = (first_mib + index * step_mib for index in range(max(counts) + 1))
        return [(mib, mib + step_mib, counts[index]) for index, mib in enumerate(starts_mib)]


def advise(runs: Runs) -> list[Advice]:
    advice = (Advice(stage, jobs, runs) for stage, jobs in by_stage(runs.jobs).items())
    return sorted(advice, key=lambda item: (-item.jobs, str(item.stage)))


def _requests_mib(
    jobs: Sequence[JobRecord], measured: Sequence[JobRecord], runs: Runs
) -> tuple[int, int | None]:
    """What to request, and for a long tail what to retry with. Either way, every job must be able to run."""
    margin = MARGIN if len(measured) >= FEW_JOBS else FEW_JOBS_MARGIN
    all_mib = sorted(_least_request_mib(job, margin, runs) for job in jobs)
    measured_mib = sorted(_least_request_mib(job, margin, runs) for job in measured) or all_mib[-1:]
    usual_mib = int(max(percentile(all_mib, 95), percentile(measured_mib, 95)))
    if runs.can_retry and all(map(_would_be_retried, jobs)) and all_mib[-1] > LONG_TAIL * usual_mib:
        return usual_mib, all_mib[-1]
    return all_mib[-1], None


def _would_be_retried(job: JobRecord) -> bool:
    """retry_request_memory misses a site's own rule, and the bindings that a tool brings may drop it."""
    is_from_bindings = job.is_alone_in_cluster and not job.submit_file
    return not is_from_bindings and (job.stop or job.earlier_hold) not in (
        MemoryStop.SITE_HOLD,
        MemoryStop.SITE_REMOVAL,
    )


def _least_request_mib(job: JobRecord, margin: float, runs: Runs) -> int:
    covering_mib = request_for(max(job.use_mib, job.peak_mib), margin, runs.largest_mib)
    if blame := runs.blames.get(job.id):
        is_nodes_fault = blame.party is Party.NODE
        return min(covering_mib, blame.next_request_mib) if is_nodes_fault else blame.next_request_mib
    return max(covering_mib, min(request_for(job.possible_mib, margin, runs.largest_mib), job.request_mib))


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always some job's real figure."""
    return round(ordered[math.ceil(len(ordered) * percent / 100) - 1], 1)
