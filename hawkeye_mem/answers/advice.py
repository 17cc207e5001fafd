"""What to request, from what a stage's jobs really used."""

from __future__ import annotations

import collections
import math
import statistics
from collections.abc import Sequence

from hawkeye_mem.base.progress import waiting
from hawkeye_mem.base.requests import request_for
from hawkeye_mem.pool.blame import Party
from hawkeye_mem.pool.jobs import gib_hours
from hawkeye_mem.pool.measurements import Measurement, Measurements
from hawkeye_mem.pool.stages import LEAST_JOBS, Stage, by_stage

# docs/figures.md has the trial behind these. The peak of a few jobs is often passed by the next.
MARGIN, FEW_JOBS_MARGIN, FEW_JOBS = 1.1, 1.25, 50
LONG_TAIL = 1.5  # the largest need over the 95th percentile
_BINS = 6


class Advice:
    """What one stage's jobs used, and what they should request."""

    def __init__(self, stage: Stage, jobs: Sequence[Measurement], pool: Measurements) -> None:
        self.stage = stage
        self.jobs = len(jobs)
        self.measured = [job for job in jobs if job.peak_mib]
        stops = [job.blame for job in jobs if job.blame]
        self.bounds_mib = [blame.needed_mib for blame in stops if blame.party is Party.JOB]
        self.other_kills = len(stops) - len(self.bounds_mib)
        self.possible_mib = max(0 if job.blame else max(job.use_mib, job.possible_mib) for job in jobs)
        self.sizes_mib = sorted([job.peak_mib for job in self.measured] + self.bounds_mib)
        over = (job for job in self.measured if 0 < job.request_mib < job.use_mib)
        self.overruns = sorted(job.use_mib / job.request_mib for job in over)
        self.may_include_cache = sum(job.may_include_cache for job in self.measured)

        # These are None where too few jobs were measured.
        is_enough = len(self.sizes_mib) >= LEAST_JOBS
        self.request_mib = self.retry_mib = None
        if is_enough:
            self.request_mib, self.retry_mib = _requests_mib(jobs, self.measured, pool)
        self.requested_mib = statistics.mode(job.request_mib for job in jobs) if is_enough else None
        self.unused_mib = self.unused_gib_hours = None
        if is_enough and self.measured:
            self.unused_mib = round(statistics.fmean(map(_unused_mib, self.measured)))
            unused = (gib_hours(_unused_mib(job), job.run_s) for job in self.measured)
            self.unused_gib_hours = round(sum(unused), 1)

    def size_mib(self, percent: int) -> float | None:
        """That percentile of the jobs' sizes, or None if too few were measured."""
        return percentile(self.sizes_mib, percent) if self.request_mib else None

    def histogram(self) -> list[tuple[int, int, int]]:
        """For each bin: its lower and upper bound in MB, and its number of jobs."""
        if not self.request_mib:
            return []
        first_mib = math.floor(self.sizes_mib[0])
        step_mib = math.floor((self.sizes_mib[-1] - first_mib) / _BINS) + 1
        counts = collections.Counter(int((mib - first_mib) // step_mib) for mib in self.sizes_mib)
        starts_mib = (first_mib + index * step_mib for index in range(max(counts) + 1))
        return [(mib, mib + step_mib, counts[index]) for index, mib in enumerate(starts_mib)]


def advise(pool: Measurements) -> list[Advice]:
    """The advice for each stage, the stage with the most jobs first."""
    with waiting("sorting jobs into stages"):
        advice = [Advice(stage, jobs, pool) for stage, jobs in by_stage(pool.jobs).items()]
    return sorted(advice, key=lambda item: (-item.jobs, str(item.stage)))


def _unused_mib(job: Measurement) -> float:
    return max(0, job.request_mib - job.peak_mib)


def _requests_mib(
    jobs: Sequence[Measurement], measured: Sequence[Measurement], pool: Measurements
) -> tuple[int, int | None]:
    """What to request, and for a long tail what to retry with. Either way, every job must be able to run."""
    margin = MARGIN if len(measured) >= FEW_JOBS else FEW_JOBS_MARGIN
    all_mib = sorted(_least_request_mib(job, margin, pool.largest_mib) for job in jobs)
    measured_mib = sorted(_least_request_mib(job, margin, pool.largest_mib) for job in measured)
    usual_mib = int(max(percentile(all_mib, 95), percentile(measured_mib or all_mib[-1:], 95)))
    if pool.can_retry and all(map(_would_be_retried, jobs)) and all_mib[-1] > LONG_TAIL * usual_mib:
        return usual_mib, all_mib[-1]
    return all_mib[-1], None


def _would_be_retried(job: Measurement) -> bool:
    """Whether retry_request_memory would work for this job."""
    # It misses a site's own rule, and the Python bindings that a tool brings may drop it.
    is_from_bindings = job.names.is_alone_in_cluster and not job.names.submit_file
    return not is_from_bindings and not job.met_a_sites_rule


def _least_request_mib(job: Measurement, margin: float, largest_mib: int) -> int:
    """The smallest request that we would advise if this were the only job."""
    covering_mib = request_for(max(job.use_mib, job.peak_mib), margin, largest_mib)
    if blame := job.blame:
        is_nodes_fault = blame.party is Party.NODE
        return min(covering_mib, blame.next_request_mib) if is_nodes_fault else blame.next_request_mib
    return max(covering_mib, min(request_for(job.possible_mib, margin, largest_mib), job.request_mib))


def percentile(ordered: Sequence[float], percent: int) -> float:
    """The percentile by nearest rank, which is always one of the values."""
    return round(ordered[math.ceil(len(ordered) * percent / 100) - 1], 1)
