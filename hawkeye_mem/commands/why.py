"""`hawkeye-mem why [JOB | USER]`: jobs by cause, worst first, each in a few lines that end in what to do."""

from __future__ import annotations

import argparse
import getpass
import json
import re
from collections.abc import Iterator

import attr

from hawkeye_mem.answers.why import causes, obstacles
from hawkeye_mem.answers.why.causes import Examiner, Group
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted, printable
from hawkeye_mem.commands.terminal import wrapped
from hawkeye_mem.pool import dags, jobs, selection, shapes
from hawkeye_mem.pool.bindings import Ad, integer
from hawkeye_mem.pool.schedd import IDLE, Schedd

_NAMES = (*jobs.NAMES, *dags.NAMES)
_MOST_ENDED = 10_000
_MOST_NAMED = 8


def run(options: argparse.Namespace) -> int:
    typed = (getpass.getuser() if options.job is None else options.job).strip()
    is_user = bool(re.fullmatch(r"[\w.@/\\-]+", typed) and re.search(r"[^0-9.,-]", typed))
    if not is_user:
        selection.job_constraint(typed)
    schedd = Schedd(options.pool, options.name)
    examiner = Examiner(schedd, options.pool, selection.checked(options.constraint))
    groups = causes.worst_first(_groups(schedd, examiner, typed, is_user))

    if options.format == "json":
        entries = list(map(_as_json, groups))
        print(json.dumps({**(entries[0] if entries else {}), "groups": entries}, indent=2))
    elif groups:
        print("\n\n".join("\n".join(_text(group)) for group in groups))
    else:
        print(printable(f"{typed} has no job in the queue."))
    return 0


def _groups(schedd: Schedd, examiner: Examiner, typed: str, is_user: bool) -> list[Group]:
    # A job that starts between our two queries is in neither, so an empty queue is looked at twice.
    groups = _queued(schedd, examiner, typed, is_user) or _queued(schedd, examiner, typed, is_user)
    if groups or is_user:
        return groups
    limit = 1 if selection.is_one_job(typed) else _MOST_ENDED
    ended = list(schedd.rows(selection.workload_constraint(typed), _NAMES, limit))
    if not ended:
        raise Failure(f"job {typed} is in neither the queue nor the history")
    return examiner.others(ended)


def _queued(schedd: Schedd, examiner: Examiner, typed: str, is_user: bool) -> list[Group]:
    wanted = selection.workload_constraint(typed)
    others = _not_idle(schedd, wanted)
    # A DAG's nodes can be DAGs themselves. A user's jobs include them all already.
    waiting = [] if is_user else list(filter(dags.is_dag, others))
    while waiting:
        nodes = f"DAGManJobId =?= {integer(waiting.pop(), 'ClusterId')}"
        more = _not_idle(schedd, f"{nodes} && ({wanted}) =!= true")
        wanted += f" || {nodes}"
        others += more
        waiting += filter(dags.is_dag, more)
    if not is_user and any(integer(ad, "DAG_NodesFailed") for ad in others):
        others += schedd.rows(selection.all_of(wanted, "ExitBySignal || ExitCode != 0"), _NAMES, _MOST_ENDED)
    return examiner.idle(shapes.idle_shapes(schedd, wanted)) + examiner.others(others)


def _not_idle(schedd: Schedd, wanted: str) -> list[Ad]:
    return schedd.queue(selection.all_of(wanted, f"JobStatus != {IDLE}"), _NAMES)


def _text(group: Group) -> Iterator[str]:
    job, answer = group.job, group.explanation
    if len(group.members) == 1:
        node = f", node {job.dag_node}," if job.dag_node else ""
        yield wrapped(f"Job {job.id}{node} is {group.status}.")
    else:
        yield wrapped(
            f"{counted(len(group.members), 'job')} are {group.status}: {_named(group)}. For {job.id}:"
        )
    for line in (*answer.facts, *(f"Note: {note}" for note in answer.notes)):
        yield wrapped(line)
    is_command = " -constraint '" in answer.action  # it must stay one line, to be pasted
    yield printable(f"-> {answer.action}", 10**6) if is_command else wrapped(answer.action, "-> ", "   ")


def _named(group: Group) -> str:
    names = list(dict.fromkeys(member.dag_node for member in group.members if member.dag_node))
    for cluster, first, last in causes.id_ranges([member for member in group.members if not member.dag_node]):
        names.append(f"{cluster}.{first}" + (f"-{last}" if last > first else ""))
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")


def _as_json(group: Group) -> dict[str, object]:
    job, found = group.job, group.survey
    best = found.best_offer if found else None
    return {
        "job": job.id,
        "status": group.status,
        "request_mib": job.request_mib,
        "use_mib": round(job.use_mib, 1) if job.use_mib else None,
        **attr.asdict(group.explanation),
        "machines": {each.value: found.counts[each] for each in obstacles.Obstacle} if found else None,
        "best_offer": {"machine": best.machine, "mib": best.offer_mib} if best else None,
        "count": len(group.members),
        "jobs": [member.id for member in group.members],
        "dag_nodes": list(dict.fromkeys(member.dag_node for member in group.members if member.dag_node)),
    }
