"""What to request, from what a stage's jobs really used."""

from __future__ import annotations

import collections
import math
import statistics
from collections.abc import Iterable, Mapping, Sequence

from hawkeye_mem.base.versions import MEASURES_WITHOUT_CACHE
from hawkeye_mem.pool.blame import Blame, Party, rounded_up
from hawkeye_mem.pool.jobs import COMPLETED, Job
from hawkeye_mem.pool.stages import Stage, by_stage

LEAST_SAMPLES = 5
# docs/figures.md has the trial behind these. The peak of a few jobs is often passed by the next.
MARGIN, FEW_JOBS_MARGIN, FEW_JOBS = 1.1, 1.25, 50
LONG_TAIL = 1.5  # the largest need over the 95th percentile
_BINS = 6


class Advice:
    """For one stage. `blames` has the jobs that memory stopped, by their ids."""

    def __init__(
        self, stage: Stage, jobs: Sequence[Job], blames: Mapping[str, Blame], can_retry: bool
    ) -> None:
        self.stage = stage
        self.jobs = len(jobs)
        self.measured = [job for job in jobs if job.status == COMPLETED and not job.stop and job.was_measured]
        stops = [blames[job.id] for job in jobs if job.stop]
        self.bounds_mib = [blame.needed_mib for blame in stops if blame.party is Party.JOB]
        self.other_kills = len(stops) - len(self.bounds_mib)
        self.sizes_mib = sorted([job.use_mib for job in self.measured] + self.bounds_mib)
        over = (job for job in self.measured if 0 < job.request_mib < job.use_mib)
        self.overruns = sorted(job.use_mib / job.request_mib for job in over)
        self.may_include_cache = sum(() < job.node_version < MEASURES_WITHOUT_CACHE for job in self.measured)

        # These are None where too few jobs were measured.
        is_enough = len(self.sizes_mib) >= LEAST_SAMPLES
        self.request_mib = self.retry_mib = None
        if is_enough:
            self.request_mib, self.retry_mib = _requests_mib(self.measured, stops, can_retry)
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


def advise(jobs: Iterable[Job], blames: Mapping[str, Blame], can_retry: bool) -> list[Advice]:
    advice = (Advice(stage, its_jobs, blames, can_retry) for stage, its_jobs in by_stage(jobs).items())
    return sorted(advice, key=lambda item: (-item.jobs, str(item.stage)))


def _requests_mib(measured: Sequence[Job], stops: Sequence[Blame], can_retry: bool) -> tuple[int, int | None]:
    """What to request, and for a long tail what to retry with."""
    margin = MARGIN if len(measured) >= FEW_JOBS else FEW_JOBS_MARGIN
    finished_mib = sorted(rounded_up(margin * job.use_mib) for job in measured)
    all_mib = sorted(finished_mib + [blame.next_request_mib for blame in stops])
    usual_mib = int(max(percentile(all_mib, 95), percentile(finished_mib or all_mib, 95)))
    if can_retry and all_mib[-1] > LONG_TAIL * usual_mib:
        return usual_mib, all_mib[-1]
    return all_mib[-1], None


def percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always some job's real figure."""
    return round(ordered[math.ceil(len(ordered) * percent / 100) - 1], 1)
