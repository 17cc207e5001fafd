"""Which jobs do the same work, and so can be expected to need the same memory. Every command goes by this."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable
from typing import NamedTuple

from hawkeye_mem.pool.jobs import Job


class Stage(NamedTuple):
    user: str
    batch: str
    name: str | None  # within the batch
    likeness: tuple[object, ...]  # what else its jobs must have in common


def by_stage(jobs: Iterable[Job]) -> dict[Stage, list[Job]]:
    """Each job goes to the first of its possible stages that it shares with another job."""
    left = [(job, _possible_stages(job)) for job in jobs if job.runs_on_a_node]
    stages = collections.defaultdict(list)
    for choice in range(3):
        counts = collections.Counter(possible[choice] for _, possible in left)
        for job, possible in left:
            if counts[possible[choice]] > 1:
                stages[possible[choice]].append(job)
        left = [(job, possible) for job, possible in left if counts[possible[choice]] == 1]
    return {**stages, **{possible[0]: [job] for job, possible in left}}


def _possible_stages(job: Job) -> list[Stage]:
    batch = job.batch_name or job.program or "(unnamed)"
    if job.dag_node is None:
        return [Stage(job.user, batch, None, ())] * 3
    dag = re.sub(r"\+[0-9]+$", "", batch)  # DAGMan adds the number of this run: fit.dag+12
    node = job.dag_node[:200]
    return [
        Stage(job.user, dag, re.sub(r"[_.-]?[0-9]+$", "", node), (job.program,)),  # align_1
        Stage(job.user, dag, re.sub("[0-9]+", "*", node), (job.program,)),  # s1_align
        Stage(job.user, dag, "*", (job.program, job.request_mib)),  # align_liver
    ]
