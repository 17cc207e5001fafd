"""Which jobs do the same work, and so can be expected to need the same memory. Every command goes by this."""

from __future__ import annotations

import collections
import functools
import os
import re
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol, TypeVar

from hawkeye_mem.pool.jobs import JobNames

LEAST_JOBS = 5  # fewer give no advice
_MOST_CHOICES = 3
_LEAST_SAMPLES = 3  # a word that fewer of a DAG's nodes share may be chance
_NAMES_OF_EVERY_JOB = ("CWLJob", "WDLTaskJob", "HTCondorCluster")  # Toil's, and Dask's default
_WORDS_FOR_ANY_JOB = ("job", "node", "run", "stage", "step", "task")
_LONGEST_NAME = 200


class Stage(NamedTuple):
    user: str
    batch: str
    name: str | None  # within the batch
    source: tuple[str, ...] = ()  # the files that its jobs must have in common
    request_mib: int | None = None  # where no name settles it, the request does


class _Named(Protocol):
    @property
    def names(self) -> JobNames: ...


class _EndWord(NamedTuple):
    """The first or the last word of a node's name, in one run of a DAG."""

    user: str
    dag: str
    place: int
    text: str


NamedJob = TypeVar("NamedJob", bound=_Named)


def by_stage(jobs: Collection[NamedJob]) -> dict[Stage, list[NamedJob]]:
    """The jobs of each stage. A job goes to the first of its choices that has enough jobs.

    Where no choice has enough, the job goes to the first that it shares with another job.
    """
    words = collections.Counter(
        word for job in jobs if _has_own_submit_file(job.names) for word in _end_words(job.names)
    )
    choices_of = functools.lru_cache(maxsize=1024)(functools.partial(_choices, words=words))
    stages: dict[Stage, list[NamedJob]] = collections.defaultdict(list)
    left = list(jobs)
    for least in (LEAST_JOBS, 2, 1):
        for index in range(_MOST_CHOICES):
            # Only the hash is kept, since each of 100,000 jobs may have a choice that no other job has.
            counts = collections.Counter(hash(_nth(choices_of(job.names), index)) for job in left)
            waiting, left = left, []
            for job in waiting:
                stage = _nth(choices_of(job.names), index)
                (stages[stage] if counts[hash(stage)] >= least else left).append(job)
    named: dict[Stage, list[NamedJob]] = collections.defaultdict(list)
    for stage, members in stages.items():
        named[_named_by_its_node(stage, members)] += members
    return named


def _nth(choices: list[Stage], index: int) -> Stage:
    return choices[min(index, len(choices) - 1)]


def _named_by_its_node(stage: Stage, jobs: Iterable[_Named]) -> Stage:
    """The stage. If it has no name of its own and is only one node of a DAG, it gets that node's name."""
    nodes = {job.names.dag_node for job in jobs} if stage.request_mib is not None else ()
    if len(nodes) != 1 or None in nodes:
        return stage
    return Stage(stage.user, stage.batch, min(nodes, key=str), stage.source)


def _choices(job: JobNames, words: Mapping[_EndWord, int]) -> list[Stage]:
    """The stages that the job could belong to, the likeliest first."""
    batch = re.sub(r"\+[0-9]+$", "", job.batch)  # DAGMan adds the number of this run: fit.dag+12
    if job.is_alone_in_cluster:
        batch = re.sub(r"-[0-9]+$", "", batch)  # Snakemake and Dask add the job's: align-7
    program, submit_file = _pattern(job.program), _pattern(job.submit_file)
    if job.tools_stage or batch in _NAMES_OF_EVERY_JOB:
        request_mib = job.request_mib if (job.tools_stage or batch) in _NAMES_OF_EVERY_JOB else None
        name = job.tools_stage and re.sub("^[0-9]{6}_[0-9]{6}:", "", job.tools_stage)  # CRAB's has a time
        return [Stage(job.user, batch or program, name, (), request_mib)]
    if job.dag_node:
        return _choices_in_a_dag(job, batch, (program, submit_file), words)
    if batch:
        return [Stage(job.user, batch, None), Stage(job.user, _pattern(batch), None, (), job.request_mib)]
    return [
        Stage(job.user, job.program, os.path.basename(job.submit_file) or None),
        Stage(job.user, program, submit_file or None, (), job.request_mib),  # a script for each job
        Stage(job.user, job.program, None),  # a temporary submit file for each
    ]


def _choices_in_a_dag(
    job: JobNames, dag: str, source: tuple[str, str], words: Mapping[_EndWord, int]
) -> list[Stage]:
    node, stem = _node(job), _stem(job)
    names_the_stage = f"_{_with_underscores(stem)}_" in f"_{_with_underscores(node)}_" and stem != node
    if stem and stem not in _WORDS_FOR_ANY_JOB and (names_the_stage or _pattern(node) == "*"):
        return [Stage(job.user, dag, stem, source)]  # align_liver_2, from align.sub

    # A node's whole name is no choice. A DAG that has run five times would get a stage for each sample.
    names = (re.sub(r"[_.-]?[0-9]+$", "", node), _pattern(node))  # of align_1, and of s1_align
    numbered = [Stage(job.user, dag, name, source) for name in names if name != node]
    if _has_own_submit_file(job):
        # align_liver, from align_liver.sub. A DAG has more samples than stages.
        word = max(_end_words(job), key=words.__getitem__, default=None)
        if word and words[word] >= _LEAST_SAMPLES:
            return [*numbered, Stage(job.user, dag, word.text)]
    return [*numbered, Stage(job.user, dag, source[1] or source[0], source, job.request_mib)]


def _has_own_submit_file(job: JobNames) -> bool:
    """Whether the job is a DAG's node, and its submit file is named after that node."""
    return bool(job.dag_node) and _node(job) in _stem(job)


def _end_words(job: JobNames) -> list[_EndWord]:
    """The first and the last word of its DAG node's name, if that has several."""
    words = _with_underscores(_node(job)).split("_")
    return [_EndWord(job.user, job.batch, place, words[place]) for place in (0, -1) if words[1:]]


def _node(job: JobNames) -> str:
    return (job.dag_node or "")[:_LONGEST_NAME]


def _stem(job: JobNames) -> str:
    """The name of its submit file, without the folder and the ending."""
    return os.path.splitext(os.path.basename(job.submit_file))[0]


def _with_underscores(name: str) -> str:
    return name.replace(".", "_").replace("-", "_")


@functools.lru_cache(maxsize=1024)
def _pattern(path: str) -> str:
    """A file's name with a star for each number, hash or UUID."""
    return re.sub("[0-9a-f][0-9a-f-]{7,}|[0-9]+", "*", os.path.basename(path)[:_LONGEST_NAME])
