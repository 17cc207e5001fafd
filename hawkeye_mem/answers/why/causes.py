"""Group a workload's jobs by why they are where they are, the worst cause first."""

from __future__ import annotations

import collections
import functools
from collections.abc import Iterator, Sequence

import attr

from hawkeye_mem.answers.why import explanation, obstacles, surveys
from hawkeye_mem.answers.why.explanation import Explanation, Survey
from hawkeye_mem.answers.why.match_limit import hidden_behind
from hawkeye_mem.pool import dags, jobs, machines
from hawkeye_mem.pool.bindings import Ad, classad2, integer, text
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.jobs import Job
from hawkeye_mem.pool.schedd import COMPLETED, HELD, IDLE, REMOVED, Schedd
from hawkeye_mem.pool.shapes import Member, Shape

_WORST_FIRST = (
    *("misspelt", "never", "over_request", "node_ran_out", "unclear", "not_memory", "no_machines", "hidden"),
    *("wait", "not_examined", "matches", "running", "ended"),
)
_MOST_NODES_ASKED = 200


@attr.frozen
class Group:
    job: Job  # the one that speaks for all
    explanation: Explanation
    members: Sequence[Member]
    survey: Survey | None = None

    @property
    def status(self) -> str:
        names = {IDLE: "idle", HELD: "held", COMPLETED: "finished", REMOVED: "removed"}
        return names.get(self.job.status or 0, "running")


def worst_first(groups: Sequence[Group]) -> list[Group]:
    def rank(group: Group) -> tuple[int, bool, int]:
        return (
            _WORST_FIRST.index(group.explanation.answer),
            group.explanation.action == "Nothing.",
            -len(group.members),
        )

    return sorted(groups, key=rank)


class Examiner:
    def __init__(self, schedd: Schedd, pool: str | None, slot_constraint: str) -> None:
        self._schedd = schedd
        self._pool = pool
        self._slot_constraint = slot_constraint
        self._machines: dict[str | None, machines.Machine | None] = {}

    @functools.cached_property
    def _collector(self) -> Collector:
        return Collector(self._pool)

    def idle(self, shapes: Sequence[Shape]) -> list[Group]:
        """Shapes that get the same answer become one group."""
        examined = [shape for shape in shapes if shape.ad is not None]
        matched = [shape.ad for shape in examined if jobs.read_job(shape.ad).runs_on_a_node]
        found = iter(surveys.survey_all(self._collector, self._slot_constraint, matched) if matched else ())
        groups: dict[object, Group] = {}
        for shape in examined:
            job = jobs.read_job(shape.ad)
            survey = next(found) if job.runs_on_a_node else None
            answer = _with_last_run(job, self._explain_idle(shape.ad, job, survey))
            key = answer.answer, answer.facts, answer.notes
            group = groups.get(key, Group(job, answer, [], survey))
            groups[key] = attr.evolve(group, members=[*group.members, *shape.members])
        rest = [member for shape in shapes if shape.ad is None for member in shape.members]
        if rest and groups:
            fact = "They differ from one another in too many ways to be tried one by one."
            answer = Explanation("not_examined", (fact,), f"Ask about one: hawkeye-mem why {rest[0].id}")
            groups["rest"] = Group(attr.evolve(job, id=rest[0].id, request_mib=None), answer, rest)
        return list(groups.values())

    def _explain_idle(self, ad: Ad, job: Job, survey: Survey | None) -> Explanation:
        if survey is None:
            fact = "Jobs of its universe are not matched to slots, so memory is not the cause."
            return Explanation("not_memory", (fact,), f"See condor_q -better-analyze {job.id}")
        ahead = hidden_behind(self._schedd, ad) if survey.counts[obstacles.Obstacle.NONE] else 0
        return explanation.explain_idle(job, survey, obstacles.our_names_in(ad), ahead)

    def others(self, ads: Sequence[Ad]) -> list[Group]:
        """Jobs that run, are held or have ended."""
        uses_mib = self._uses_mib([job for job in map(jobs.read_job, ads) if job.slot and _runs(job)])
        alike = collections.defaultdict(list)
        for ad in ads:
            job = jobs.read_job(ad)
            if dags.is_dag(ad) and job.status != HELD:
                answer = Explanation("running" if _runs(job) else "ended", (dags.state(ad),), "Nothing.")
                kind: object = job.id
            elif _runs(job):
                answer = explanation.explain_running(job, uses_mib.get((job.slot, job.id)))
                kind = answer.action
            else:
                answer = _with_last_run(job, explanation.explain_ended(job, self._last_machine(job)))
                kind = job.stopped, job.request_mib, job.failed, integer(ad, "HoldReasonCode")
            alike[job.status, answer.answer, kind].append(Group(job, answer, [Member(job.id, job.dag_node)]))
        return list(map(_as_one, alike.values()))

    def _uses_mib(self, running: Sequence[Job]) -> dict[tuple[str | None, str | None], int | None]:
        """By slot and job."""
        if not running:
            return {}
        names = classad2.ClassAd(dict.fromkeys((job.slot for job in running), True))
        slots = self._collector.query(f"{names!r}[Name] =?= true", ["Name", "JobId", "SlotRssMB"])
        return {(text(slot, "Name"), text(slot, "JobId")): integer(slot, "SlotRssMB") for slot in slots}

    def _last_machine(self, job: Job) -> machines.Machine | None:
        if job.stopped and job.machine not in self._machines and len(self._machines) < _MOST_NODES_ASKED:
            there = f"splitSlotName(Name)[1] == {classad2.quote(job.machine or '')} && DynamicSlot =!= true"
            slots = self._collector.query(there, ["Name", *machines.NAMES])
            self._machines[job.machine] = machines.read_machine(slots) if slots else None
        return self._machines.get(job.machine)


def _runs(job: Job) -> bool:
    return job.status not in (IDLE, HELD, COMPLETED, REMOVED)


def _as_one(groups: Sequence[Group]) -> Group:
    """The job that needed most speaks for the rest, and its command is made to reach them all."""
    speaker = max(groups, key=lambda group: group.job.needs_at_least_mib or 0)
    members = [member for group in groups for member in group.members]
    action = speaker.explanation.action
    if speaker.job.status == HELD and len(members) > 1:
        for command in ("condor_qedit", "condor_release"):
            action = action.replace(f"{command} {speaker.job.id}", f"{command} -constraint '{_ids(members)}'")
    return attr.evolve(speaker, members=members, explanation=attr.evolve(speaker.explanation, action=action))


def _ids(members: Sequence[Member]) -> str:
    """A constraint for just these jobs, with each run of numbers as one range."""
    ranges = (
        f"ClusterId == {cluster} && ProcId >= {first} && ProcId <= {last}"
        for cluster, first, last in id_ranges(members)
    )
    return " || ".join(ranges)


def id_ranges(members: Sequence[Member]) -> Iterator[tuple[int, int, int]]:
    """The cluster, and the first and last process of each unbroken run."""
    numbers = {(int(cluster), int(proc)) for cluster, proc in (member.id.split(".") for member in members)}
    for cluster, first in sorted(numbers):
        if (cluster, first - 1) not in numbers:
            last = first
            while (cluster, last + 1) in numbers:
                last += 1
            yield cluster, first, last


def _with_last_run(job: Job, answer: Explanation) -> Explanation:
    if job.eviction:
        note = f"hawkeye-mem evicted its last run, to keep the node alive: {job.eviction}."
    elif job.status == IDLE and job.starts and job.machine:
        note = (
            f"Its last run, on {job.machine}, was cut short. If we evicted it, HawkeyeMemLog there says why."
        )
    else:
        return answer
    return attr.evolve(answer, notes=(*answer.notes, note))
