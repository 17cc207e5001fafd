"""What to request, from what a batch's jobs really used."""

from __future__ import annotations

import collections
import itertools
import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import attr

from hawkeye_mem.base import versions
from hawkeye_mem.pool.jobs import Job, Stopped
from hawkeye_mem.pool.schedd import COMPLETED

LEAST_SAMPLES = 5
# docs/figures.md has the trial behind these. The peak of a few jobs is often passed by the next.
MARGIN, FEW_JOBS_MARGIN, FEW_JOBS = 1.1, 1.25, 50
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
    user: str = ""
    stage: str | None = None  # of a DAG
    over_request: int = 0  # jobs that finished, and used more than they had requested
    times_request: float | None = None  # the median of those
    killed_unmeasured: int = 0  # among the unmeasured
    may_include_cache: int = 0  # measured by an HTCondor that counts file cache


class _Key(NamedTuple):
    user: str
    batch: str
    stage: str | None = None
    program: str = ""


class _Run(NamedTuple):
    """Only numbers are kept, so a long history takes little memory."""

    request_mib: int
    run_s: float
    use_mib: float | None  # of a job that finished
    bound_mib: float | None  # of one that memory stopped
    was_stopped: bool
    may_include_cache: bool


def advise(jobs: Iterable[Job], can_retry: bool, old_nodes: Collection[str] = ()) -> list[Advice]:
    """`old_nodes` count file cache as use. They stand in where a job has not recorded its node's version."""
    batches: dict[_Key, list[_Run]] = collections.defaultdict(list)
    for job in jobs:
        if job.runs_on_a_node:
            batches[_key(job)].append(_run(job, old_nodes))
    # Nodes are also named like s1_align, and last like align_liver: those go by program and request.
    batches = _merged(batches, lambda key, _: re.sub("[0-9]+", "", key.stage or ""))
    batches = _merged(batches, lambda _, run: run.request_mib)
    advice = (_advice(key, runs, can_retry) for key, runs in batches.items())
    return sorted(advice, key=lambda item: (-item.jobs, item.batch, item.user, item.stage or ""))


def _key(job: Job) -> _Key:
    if job.dag_node is None:
        return _Key(job.user, job.batch)
    # DAGMan names the batch after the DAG and this run of it: fit.dag+12
    dag = re.sub(r"\+[0-9]+$", "", job.batch)
    return _Key(job.user, dag, re.sub(r"[_.-]?[0-9]{1,18}$", "", job.dag_node[:200]), job.program)


def _merged(
    batches: dict[_Key, list[_Run]], likeness: Callable[[_Key, _Run], object]
) -> dict[_Key, list[_Run]]:
    """A DAG's stages of one job each are put together, where they are alike."""
    merged: dict[_Key, list[_Run]] = collections.defaultdict(list)
    alike = collections.defaultdict(list)
    for key, runs in batches.items():
        if key.stage is not None and len(runs) == 1:
            alike[key._replace(stage=None), likeness(key, runs[0])].append(key)
        else:
            merged[key] += runs
    for keys in alike.values():
        stage = _pattern([key.stage or "" for key in keys])
        while keys[0]._replace(stage=stage) in merged:
            stage += "*"
        merged[keys[0]._replace(stage=stage)] = [batches[key][0] for key in keys]
    return merged


def _pattern(names: Sequence[str]) -> str:
    if len(names) == 1:
        return names[0]
    start = _common_start(names)
    end = _common_start([name[len(start) :][::-1] for name in names])[::-1]
    return f"{start}*{end}"


def _common_start(names: Sequence[str]) -> str:
    columns = itertools.takewhile(lambda letters: len(set(letters)) == 1, zip(*names))
    return "".join(letters[0] for letters in columns)


def _run(job: Job, old_nodes: Collection[str]) -> _Run:
    is_old = (
        job.node_version < versions.MEASURES_WITHOUT_CACHE if job.node_version else job.machine in old_nodes
    )
    has_finished = job.status == COMPLETED and not job.stopped
    has_bound = job.stopped and (job.was_measured or job.stopped is not Stopped.KILLED)
    return _Run(
        request_mib=job.request_mib or 0,
        run_s=job.run_s or 0,
        use_mib=job.use_mib if has_finished and job.was_measured else None,
        bound_mib=job.needs_at_least_mib if has_bound else None,
        was_stopped=job.stopped is not None,
        may_include_cache=is_old,
    )


def _advice(key: _Key, runs: Sequence[_Run], can_retry: bool) -> Advice:
    finished = [(run, run.use_mib) for run in runs if run.use_mib]
    bounds_mib = [run.bound_mib for run in runs if run.bound_mib]
    sizes_mib = sorted([mib for _, mib in finished] + bounds_mib)
    overruns = sorted(mib / run.request_mib for run, mib in finished if 0 < run.request_mib < mib)
    counts = Advice(
        batch=key.batch,
        jobs=len(runs),
        measured=len(finished),
        lower_bounds=len(bounds_mib),
        unmeasured=len(runs) - len(sizes_mib),
        user=key.user,
        stage=key.stage,
        over_request=len(overruns),
        times_request=round(_percentile(overruns, 50), 1) if overruns else None,
        killed_unmeasured=sum(run.was_stopped and not run.bound_mib for run in runs),
        may_include_cache=sum(run.may_include_cache for run, _ in finished),
    )
    if len(sizes_mib) < LEAST_SAMPLES:
        return counts
    usual_mib, most_mib = _needs_mib(runs)
    retry = can_retry and most_mib > LONG_TAIL * usual_mib and _rounded_up(most_mib) > _rounded_up(usual_mib)
    unused = [(max(0, run.request_mib - mib), run.run_s) for run, mib in finished]
    requests = collections.Counter(run.request_mib for run in runs if run.request_mib)
    return attr.evolve(
        counts,
        median_mib=round(_percentile(sizes_mib, 50), 1),
        p95_mib=round(_percentile(sizes_mib, 95), 1),
        peak_mib=round(sizes_mib[-1], 1),
        histogram=_histogram(sizes_mib),
        requested_mib=requests.most_common(1)[0][0] if requests else None,
        unused_mib=round(sum(mib for mib, _ in unused) / len(unused)) if unused else None,
        unused_gib_hours=round(sum(mib * run_s for mib, run_s in unused) / 1024 / 3600, 1)
        if unused
        else None,
        request_mib=_rounded_up(usual_mib if retry else most_mib),
        retry_mib=_rounded_up(most_mib) if retry else None,
    )


def _needs_mib(runs: Sequence[_Run]) -> tuple[float, float]:
    """What covers 95% of the jobs, and what covers all."""
    uses_mib = sorted(run.use_mib for run in runs if run.use_mib)
    margin = MARGIN if len(uses_mib) >= FEW_JOBS else FEW_JOBS_MARGIN
    finished_mib = [margin * mib for mib in uses_mib]
    # Whatever was last measured, a job that was stopped gives no reason to ask for less than it did.
    stopped_mib = [
        max(run.request_mib, BOUND_MARGIN * (run.bound_mib or 0)) for run in runs if run.was_stopped
    ]
    all_mib = sorted(finished_mib + stopped_mib)
    return max(_percentile(all_mib, 95), _percentile(finished_mib or all_mib, 95)), all_mib[-1]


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
