"""Which jobs do the same work, and so can be expected to need the same memory. Every command goes by this."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from hawkeye_mem.pool.jobs import JobRecord

LEAST_JOBS = 5  # fewer give no advice
_MOST_CHOICES = 4
_NAMES_OF_EVERY_JOB = ("CWLJob", "WDLTaskJob", "HTCondorCluster")  # Toil's, and Dask's default


class Stage(NamedTuple):
    user: str
    batch: str
    name: str | None  # within the batch
    source: tuple[str, ...] = ()  # the files that its jobs must have in common
    request_mib: int | None = None  # where no name settles it, the request does


class Word(NamedTuple):
    user: str
    dag: str
    place: int
    text: str


def by_stage(jobs: Iterable[JobRecord]) -> dict[Stage, list[JobRecord]]:
    """Each job goes to the first of its choices that has enough jobs, or else to the first that it shares."""
    jobs = [job for job in jobs if job.runs_on_a_node]
    words = collections.Counter(word for job in jobs for word in _end_words(job))
    left = [(job, _choices(job, words)) for job in jobs]
    stages = collections.defaultdict(list)
    for least in (LEAST_JOBS, 2, 1):
        for index in range(_MOST_CHOICES):
            chosen = [choices[min(index, len(choices) - 1)] for _, choices in left]
            counts = collections.Counter(chosen)
            for (job, _), stage in zip(left, chosen):
                if counts[stage] >= least:
                    stages[stage].append(job)
            left = [each for each, stage in zip(left, chosen) if counts[stage] < least]
    return stages


def _choices(job: JobRecord, words: Mapping[Word, int]) -> list[Stage]:
    batch = re.sub(r"\+[0-9]+$", "", job.batch_name)  # DAGMan adds the number of this run: fit.dag+12
    if job.is_alone_in_cluster:
        batch = re.sub(r"-[0-9]+$", "", batch)  # Snakemake and Dask add the job's: align-7
    program, submit_file = _pattern(job.program), _pattern(job.submit_file)
    if job.tools_stage or batch in _NAMES_OF_EVERY_JOB:
        request_mib = job.request_mib if (job.tools_stage or batch) in _NAMES_OF_EVERY_JOB else None
        name = job.tools_stage and re.sub("^[0-9]{6}_[0-9]{6}:", "", job.tools_stage)  # CRAB's has a time
        return [Stage(job.user, batch or program, name, (), request_mib)]
    if job.dag_node:
        return _choices_in_a_dag(job, batch, job.dag_node[:200], words)
    if batch:
        return [Stage(job.user, batch, None), Stage(job.user, _pattern(batch), None, (), job.request_mib)]
    return [
        Stage(job.user, job.program, os.path.basename(job.submit_file) or None),
        Stage(job.user, program, submit_file or None, (), job.request_mib),  # a script for each job
        Stage(job.user, job.program, None),  # a temporary submit file for each
    ]


def _choices_in_a_dag(job: JobRecord, dag: str, node: str, words: Mapping[Word, int]) -> list[Stage]:
    source = _pattern(job.program), _pattern(job.submit_file)
    numbered = Stage(job.user, dag, re.sub(r"[_.-]?[0-9]+$", "", node), source)  # align_1
    stem = os.path.splitext(os.path.basename(job.submit_file))[0]
    is_named_by_file = stem and (stem in node or _pattern(node) == "*")  # align_liver, from align.sub
    last = Stage(job.user, dag, source[1] or source[0], source, job.request_mib)
    if stem and (stem in node or node in stem) and (ends := _end_words(job)):
        # align_liver, from align_liver.sub. A DAG has more samples than stages.
        last = Stage(job.user, dag, max(ends, key=words.__getitem__).text)
    return [
        numbered,
        Stage(job.user, dag, stem, source) if is_named_by_file else numbered,
        Stage(job.user, dag, _pattern(node), source),  # s1_align
        last,
    ]


def _end_words(job: JobRecord) -> list[Word]:
    """The first and the last word of its DAG node's name, if that has several."""
    words = re.split("[_.-]", (job.dag_node or "")[:200])
    return [Word(job.user, job.batch_name, place, words[place]) for place in (0, -1) if words[1:]]


def _pattern(path: str) -> str:
    """A file's name with a star for each number, hash or UUID."""
    return re.sub("[0-9a-f][0-9a-f-]{7,}|[0-9]+", "*", os.path.basename(path)[:200])
