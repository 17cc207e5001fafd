"""What to request, from what a batch's jobs really used."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Sequence

import attr

from hawkeye_mem.pool.jobs import Job
from hawkeye_mem.pool.schedd import COMPLETED

LEAST_SAMPLES = 5
MARGIN = 1.1
BOUND_MARGIN = 1.5  # a stopped job needed more than it had, by an unknown amount
LONG_TAIL = 1.5  # the largest need over the 95th percentile
_BINS = 6


@attr.frozen
class Bin:
    from_mib: int
    to_mib: int
    jobs: int


@attr.frozen
class Advice:
    batch: str
    jobs: int
    measured: int
    lower_bounds: int  # stopped for memory
    unmeasured: int
    median_mib: float | None = None
    p95_mib: float | None = None
    peak_mib: float | None = None
    histogram: tuple[Bin, ...] = ()
    requested_mib: int | None = None  # the usual request
    unused_mib: int | None = None  # mean, per job
    unused_gib_hours: float | None = None
    request_mib: int | None = None
    retry_mib: int | None = None


@attr.define
class _Batch:
    """Only numbers are kept, so a long history takes little memory."""

    uses_mib: list[float] = attr.Factory(list)
    bounds_mib: list[float] = attr.Factory(list)
    requests: collections.Counter[int] = attr.Factory(collections.Counter)
    unmeasured: int = 0
    unused_mib: float = 0
    unused_mib_s: float = 0

    def add(self, job: Job) -> None:
        if job.request_mib:
            self.requests[job.request_mib] += 1
        if job.stopped and job.needs_at_least_mib:
            self.bounds_mib.append(job.needs_at_least_mib)
        elif job.status == COMPLETED and job.was_measured and job.use_mib:
            self.uses_mib.append(job.use_mib)
            unused_mib = max(0, (job.request_mib or 0) - job.use_mib)
            self.unused_mib += unused_mib
            self.unused_mib_s += unused_mib * (job.run_s or 0)
        else:
            self.unmeasured += 1


def advise(jobs: Iterable[Job], can_retry: bool) -> list[Advice]:
    batches: dict[str, _Batch] = collections.defaultdict(_Batch)
    for job in jobs:
        batches[job.batch].add(job)
    advice = (_advice(name, batch, can_retry) for name, batch in batches.items())
    return sorted(advice, key=lambda item: (-item.jobs, item.batch))


def _advice(name: str, batch: _Batch, can_retry: bool) -> Advice:
    sizes_mib = sorted(batch.uses_mib + batch.bounds_mib)
    counts = Advice(
        name, len(sizes_mib) + batch.unmeasured, len(batch.uses_mib), len(batch.bounds_mib), batch.unmeasured
    )
    if len(sizes_mib) < LEAST_SAMPLES:
        return counts
    needs_mib = sorted(
        [MARGIN * mib for mib in batch.uses_mib] + [BOUND_MARGIN * mib for mib in batch.bounds_mib]
    )
    usual_mib, most_mib = _percentile(needs_mib, 95), needs_mib[-1]
    retry = can_retry and most_mib > LONG_TAIL * usual_mib and _rounded_up(most_mib) > _rounded_up(usual_mib)
    return attr.evolve(
        counts,
        median_mib=round(_percentile(sizes_mib, 50), 1),
        p95_mib=round(_percentile(sizes_mib, 95), 1),
        peak_mib=round(sizes_mib[-1], 1),
        histogram=_histogram(sizes_mib),
        requested_mib=batch.requests.most_common(1)[0][0] if batch.requests else None,
        unused_mib=round(batch.unused_mib / len(batch.uses_mib)) if batch.uses_mib else None,
        unused_gib_hours=round(batch.unused_mib_s / 1024 / 3600, 1) if batch.uses_mib else None,
        request_mib=_rounded_up(usual_mib if retry else most_mib),
        retry_mib=_rounded_up(most_mib) if retry else None,
    )


def _percentile(ordered: Sequence[float], percent: int) -> float:
    """By nearest rank, so it is always some job's real figure."""
    return ordered[math.ceil(len(ordered) * percent / 100) - 1]


def _rounded_up(mib: float) -> int:
    """HTCondor's dynamic slots come in steps of 128 MB, so a finer request saves nothing."""
    return 128 * math.ceil(mib / 128)


def _histogram(ordered_mib: Sequence[float]) -> tuple[Bin, ...]:
    first_mib = math.floor(ordered_mib[0])
    step_mib = math.floor((ordered_mib[-1] - first_mib) / _BINS) + 1
    counts = collections.Counter(int((mib - first_mib) // step_mib) for mib in ordered_mib)
    return tuple(
        Bin(first_mib + index * step_mib, first_mib + (index + 1) * step_mib, counts[index])
        for index in range(max(counts) + 1)
    )
