"""`hawkeye-mem why [JOB | USER]`: jobs by cause, worst first, each in a few lines that end in what to do."""

import argparse
import json
from collections.abc import Iterator

from hawkeye_mem.answers.why import causes, idle
from hawkeye_mem.answers.why.causes import CauseGroup
from hawkeye_mem.base.text import printable
from hawkeye_mem.commands.terminal import wrapped
from hawkeye_mem.pool import selection
from hawkeye_mem.pool.jobs import BLOCKED, COMPLETED, HELD, IDLE, PREPARING, REMOVED, SUSPENDED
from hawkeye_mem.pool.obstacles import Obstacle
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.subjects import Subject
from hawkeye_mem.pool.workload import Workload

_MOST_NAMED = 8
_STATUSES = {
    IDLE: "idle",
    HELD: "held",
    COMPLETED: "finished",
    REMOVED: "removed",
    SUSPENDED: "suspended",
    BLOCKED: "blocked",
    PREPARING: "preparing",
}


def run(options: argparse.Namespace) -> int:
    subject, slots = Subject(options.job), selection.checked(options.constraint)
    workload = Workload(Schedd(options.pool, options.name), options.pool, subject, slots)
    groups = causes.by_cause(workload)
    if options.format == "json":
        entries = list(map(_as_json, groups))
        print(json.dumps({**(entries[0] if entries else {}), "groups": entries}, indent=2))
    elif groups:
        print("\n\n".join("\n".join(_text(group)) for group in groups))
    else:
        print(printable(f"{subject.typed} has no job in the queue."))
    return 0


def _status(group: CauseGroup) -> str:
    return _STATUSES.get(group.job.status or 0, "running" if group.job.is_running else "in an unknown state")


def _text(group: CauseGroup) -> Iterator[str]:
    job, answer = group.job, group.explanation
    if len(group.members) == 1:
        node = f", node {job.dag_node}," if job.dag_node else ""
        yield wrapped(f"Job {job.id}{node} is {_status(group)}.")
    else:
        yield wrapped(f"{len(group.members):,} jobs are {_status(group)}: {_named(group)}. For {job.id}:")
    yield from map(wrapped, answer.facts)
    for note in answer.notes:
        yield from _paragraph(note, "Note: ")
    yield from _paragraph(answer.action, "-> ")


def _paragraph(text: str, first: str) -> Iterator[str]:
    """The lines of a note or an action. A command at its end gets a line to itself, to be pasted."""
    words, _, command = text[:-1].rpartition("`") if text.endswith("`") else (text, "", "")
    yield wrapped(words, first, "   ")
    if command:
        yield "   " + printable(command, 10**6)


def _dag_nodes(group: CauseGroup) -> list[str]:
    return list(dict.fromkeys(member.dag_node for member in group.members if member.dag_node))


def _named(group: CauseGroup) -> str:
    names = _dag_nodes(group)
    for cluster, first, last in causes.id_ranges([member for member in group.members if not member.dag_node]):
        names.append(f"{cluster}.{first}" + (f"-{last}" if last > first else ""))
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")


def _as_json(group: CauseGroup) -> dict[str, object]:
    job, found = group.job, group.survey
    best = idle.nearest(found, Obstacle.NO_ROOM) if found else None
    return {
        "job": job.id,
        "status": _status(group),
        "request_mib": (found.requests_mib()[-1] if found else job.request_mib) or None,
        "use_mib": round(job.use_mib, 1) or None,
        "answer": group.explanation.answer,
        "facts": group.explanation.facts,
        "action": group.explanation.action.replace("`", ""),
        "notes": group.explanation.notes,
        "machines": {each.value: len(found.having(each)) for each in Obstacle} if found else None,
        "best_offer": {"machine": best.slot.machine, "mib": best.slot.room_mib or 0} if best else None,
        "count": len(group.members),
        "jobs": [member.id for member in group.members],
        "dag_nodes": _dag_nodes(group),
    }
