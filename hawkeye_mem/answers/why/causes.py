"""Group a workload's jobs by why they are where they are, the worst cause first."""

from __future__ import annotations

import collections
import copy
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hawkeye_mem.answers.why import explanation, idle
from hawkeye_mem.answers.why.explanation import NOTHING, Explanation, PoolFacts
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.shapes import Member
from hawkeye_mem.pool.surveys import Survey
from hawkeye_mem.pool.workload import Workload

_RANGE = "ClusterId == {} && ProcId >= {} && ProcId <= {}"
_WORST_FIRST = (
    *("misspelt", "never", "lost", "over_request", "node_ran_out", "unclear", "not_memory", "no_machines"),
    *("hidden", "wait", "not_examined", "matches", "paused", "running", "ended"),
)


class CauseGroup(NamedTuple):
    """Jobs that get the same explanation."""

    job: JobRecord  # the one that speaks for all
    explanation: Explanation
    members: list[Member]
    survey: Survey | None


def by_cause(workload: Workload) -> list[CauseGroup]:
    def rank(group: CauseGroup) -> tuple[int, bool, int]:
        answer = group.explanation
        return _WORST_FIRST.index(answer.answer), answer.action == NOTHING, -len(group.members)

    return sorted([*_idle(workload), *_others(workload)], key=rank)


def _idle(workload: Workload) -> list[CauseGroup]:
    """The groups of idle jobs. Shapes that get the same answer become one group."""
    groups: dict[object, CauseGroup] = {}
    for survey, members in workload.idle:
        answer = idle.explain(survey, workload.largest_mib)
        group = CauseGroup(survey.job, answer, [], survey if survey.job.runs_on_a_node else None)
        groups.setdefault((answer.answer, *answer.facts, *answer.notes), group).members.extend(members)
    if workload.unexamined and workload.idle:
        first = copy.copy(workload.idle[0][0].job)
        first.id, first.request_mib = workload.unexamined[0].id, 0
        fact = "They differ from one another in too many ways to be tried one by one."
        answer = Explanation("not_examined", [fact], f"Ask about one: `hawkeye-mem why {first.id}`")
        groups["rest"] = CauseGroup(first, answer, workload.unexamined, None)
    return list(groups.values())


def _others(workload: Workload) -> Iterator[CauseGroup]:
    """The groups of jobs that are not idle. In each, the job that needs most speaks for all."""
    pool = PoolFacts(workload.largest_mib, workload.knows_can_pause)
    alike = collections.defaultdict(list)
    for job in workload.others:
        found = workload.blames.get(job.id)
        ending = job.stop, found and found.party, job.request_mib, job.failed, job.hold_code, job.is_lost
        is_over = job.use_mib > job.request_mib and (job.is_running or job.is_lost)
        kind = job.pause if job.is_running else ending, is_over, bool(job.evicted_runs)
        alike[job.status, job.id if job.dag else kind].append((job, found))
    for cases in alike.values():
        speaker, found = max(cases, key=lambda case: case[1].needed_mib if case[1] else 0)
        members = [Member(job.id, job.dag_node) for job, _ in cases]
        constraint = " || ".join(_RANGE.format(*each) for each in id_ranges(members))
        target = f"-constraint '{constraint}'" if len(members) > 1 else speaker.id
        yield CauseGroup(speaker, explanation.explain(speaker, found, target, pool), members, None)


def id_ranges(members: Sequence[Member]) -> Iterator[tuple[int, int, int]]:
    """For each unbroken range of job ids: the cluster, and the first and last process."""
    numbers = {(int(cluster), int(proc)) for cluster, proc in (member.id.split(".") for member in members)}
    for cluster, first in sorted(numbers):
        if (cluster, first - 1) not in numbers:
            last = first
            while (cluster, last + 1) in numbers:
                last += 1
            yield cluster, first, last
