"""`hawkeye-mem why JOB`: a few lines that end in what to do."""

from __future__ import annotations

import argparse
import json

import attr

from hawkeye_mem import units
from hawkeye_mem.errors import Failure
from hawkeye_mem.pool import explanation, jobs, machines, obstacles, selection
from hawkeye_mem.pool.bindings import Ad, classad2, integer, text
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.explanation import Explanation, Survey
from hawkeye_mem.pool.jobs import Job
from hawkeye_mem.pool.schedd import COMPLETED, HELD, IDLE, REMOVED, Schedd
from hawkeye_mem.terminal import wrapped

_STATUS = {IDLE: "idle", HELD: "held", COMPLETED: "finished", REMOVED: "removed"}
_UNMATCHED_UNIVERSES = (7, 9, 12)  # scheduler, grid and local
_MOST_JOBS_AHEAD = 1000


def run(options: argparse.Namespace) -> int:
    wanted, constraint = selection.job_constraint(options.job), selection.checked(options.constraint)
    schedd = Schedd(options.pool, options.name)
    ad = _find(schedd, wanted, options.job.strip())
    job, found = jobs.read_job(ad), None
    if job.status == IDLE and integer(ad, "JobUniverse") in _UNMATCHED_UNIVERSES:
        fact = "Jobs of its universe are not matched to slots, so memory is not the cause."
        answer = Explanation("not_memory", (fact,), f"See condor_q -better-analyze {job.id}")
    elif job.status == IDLE:
        slots = Collector(options.pool).slots(constraint, obstacles.projection(ad))
        found = explanation.survey(obstacles.examine(ad, machine) for machine in slots)
        ahead = _hidden_behind(schedd, ad) if found.counts[obstacles.Obstacle.NONE] else 0
        answer = explanation.explain_idle(job, found, obstacles.our_names_in(ad), ahead)
    elif job.status in _STATUS:
        answer = explanation.explain_ended(job, _last_machine(options.pool, job) if job.stopped else None)
    else:
        answer = explanation.explain_running(job, _slot_use_mib(options.pool, job))

    if job.eviction:
        note = f"hawkeye-mem evicted its last run, to keep the node alive: {job.eviction}."
        answer = attr.evolve(answer, notes=(*answer.notes, note))
    status = _STATUS.get(job.status or 0, "running")
    if options.format == "json":
        print(json.dumps(_as_json(job, status, answer, found), indent=2))
    else:
        print(wrapped(f"Job {job.id} is {status}."))
        for line in (*answer.facts, *(f"Note: {note}" for note in answer.notes)):
            print(wrapped(line))
        print(wrapped(answer.action, "-> ", "   "))
    return 0


def _find(schedd: Schedd, wanted: str, typed: str) -> Ad:
    """Of a cluster, the job that most needs explaining."""
    for status in (f"JobStatus == {IDLE}", f"JobStatus == {HELD}", "true"):
        if found := schedd.queue(selection.all_of(wanted, status), limit=1):
            return found[0]
    if found := list(schedd.history(wanted, jobs.NAMES, limit=1)):
        return found[0]
    raise Failure(f"job {typed} is in neither the queue nor the history")


def _hidden_behind(schedd: Schedd, ad: Ad) -> int:
    """How many unlike jobs of the same user are ahead, if they are enough to use up the schedd's limit."""
    try:
        limited = units.switch(
            schedd.setting("SCHEDD_ENABLE_PER_USER_MATCH_LIMITS") or str(schedd.version >= (25,))
        )
    except ValueError:
        limited = True
    limit = classad2.ClassAd(
        {"Limit": classad2.ExprTree(schedd.setting("MAX_CONCURRENT_UPLOADS_PER_USER") or "20")}
    )
    most = integer(limit, "Limit")
    if not limited or not most:
        return 0
    priority, cluster = ad.get("JobPrio", 0), integer(ad, "ClusterId")
    ahead = selection.all_of(
        f"JobStatus == {IDLE} && User == {classad2.quote(text(ad, 'User') or '')} && ClusterId != {cluster}",
        f"JobPrio > {priority} || (JobPrio == {priority} && ClusterId < {cluster})"
        if isinstance(priority, int)
        else f"ClusterId < {cluster}",
    )
    count = len(schedd.queue(ahead, ["ProcId"], limit=max(most, _MOST_JOBS_AHEAD)))
    return count if count >= most else 0


def _slot_use_mib(pool: str | None, job: Job) -> int | None:
    here = f"Name == {classad2.quote(job.slot or '')} && JobId == {classad2.quote(job.id)}"
    slots = Collector(pool).query(here, ["SlotRssMB"])
    return integer(slots[0], "SlotRssMB") if slots else None


def _last_machine(pool: str | None, job: Job) -> machines.Machine | None:
    there = f"splitSlotName(Name)[1] == {classad2.quote(job.machine or '')} && DynamicSlot =!= true"
    slots = Collector(pool).query(there, ["Name", *machines.NAMES])
    return machines.read_machine(slots) if slots else None


def _as_json(job: Job, status: str, answer: Explanation, found: Survey | None) -> dict[str, object]:
    best = found.best_offer if found else None
    return {
        "job": job.id,
        "status": status,
        "request_mib": job.request_mib,
        "use_mib": round(job.use_mib, 1) if job.use_mib else None,
        **attr.asdict(answer),
        "machines": {each.value: found.counts[each] for each in obstacles.Obstacle} if found else None,
        "best_offer": {"machine": best.machine, "mib": best.offer_mib} if best else None,
    }
