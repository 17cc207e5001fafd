"""Why a job that is not idle is where it is, in words that end in what to do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.blame import Blame, Party
from hawkeye_mem.pool.endings import Stop
from hawkeye_mem.pool.jobs import COMPLETED, HELD, IDLE, MEASURED_AFTER_S, Job

ASK_FOR_ROOM = "requirements = TARGET.AvailMemPerSlot >= RequestMemory"
NOTHING = "Nothing."
_STOPS = {
    Stop.OUR_HOLD: "held by hawkeye-mem",
    Stop.OOM_HOLD: "held by HTCondor for memory",
    Stop.SITE_HOLD: "held by the site's memory policy",
    Stop.KILLED: "killed by SIGKILL, as the OOM killer does",
}
_DAG_STATES = {
    "Done": "done",
    "Queued": "in the queue",
    "Ready": "ready",
    "Unready": "waiting for their parents",
    "Failed": "failed",
    "Futile": "cut off by a failure",
}


class Explanation(NamedTuple):
    answer: str  # one word, for scripts
    facts: Sequence[str]
    action: str
    notes: Sequence[str] = ()


def explain(job: Job, blame: Blame | None, target: str) -> Explanation:
    """`target` names the job, and those like it, to condor_release."""
    if job.dag and job.status != HELD:
        return Explanation("running" if job.is_running else "ended", [_dag_state(job.dag)], NOTHING)
    if job.is_running:
        return _running(job)
    facts, notes = [f"The reason given: {job.hold_reason}"] if job.status == HELD else [], last_run(job)
    if job.use_mib and (job.was_measured or job.stop):
        facts.append(f"The most that HTCondor measured was {_use(job)}.")
    elif job.run_s:
        facts.append(f"Its use was not measured: HTCondor needs a run of about {MEASURED_AFTER_S} s.")

    if job.stop and blame:
        facts.append(f"It was {_STOPS[job.stop]}.")
        return _stopped(job, blame, target, facts, notes)
    if job.status == HELD:
        action = f"Mend what the reason names, then condor_release {target}"
        return Explanation("not_memory", [*facts, "Memory is not the cause."], action, notes)
    if job.status == COMPLETED:
        facts.append("It failed, but nothing points to memory." if job.failed else "It succeeded.")
    action = f"For the request to use next time: hawkeye-mem advise {job.id.partition('.')[0]}"
    return Explanation("ended", facts, action, notes)


def last_run(job: Job) -> list[str]:
    if job.eviction:
        return [f"hawkeye-mem evicted its last run, to keep the node alive: {job.eviction}."]
    if job.status == IDLE and job.starts and job.machine:
        return [f"Its run on {job.machine} was cut short. If we evicted it, HawkeyeMemLog there says why."]
    return []


def _dag_state(nodes: dict[str, int]) -> str:
    if not nodes["Total"]:
        return "It is a DAG, and DAGMan has not reported on its nodes yet."
    states = ", ".join(f"{nodes[state]:,} {words}" for state, words in _DAG_STATES.items() if nodes[state])
    return f"It is a DAG of {counted(nodes['Total'], 'node')}. DAGMan last reported {states or 'no state'}."


def _running(job: Job) -> Explanation:
    if not job.runs_on_a_node or not job.slot:
        fact = "It runs outside the pool's slots, where we measure nothing."
    elif job.use_mib:
        fact = f"It runs on {job.slot}, and has been seen to use {_use(job)}."
    else:
        fact = f"It runs on {job.slot}, and has not been measured yet."
    if job.runs_on_a_node and job.use_mib > job.request_mib > 0:
        action = "It may be held or killed. Raise request_memory for the next run."
        return Explanation("running", [fact], action)
    return Explanation("running", [fact], NOTHING)


def _stopped(job: Job, blame: Blame, target: str, facts: list[str], notes: list[str]) -> Explanation:
    again = f"condor_release {target}" if job.status == HELD else "submit it again"
    action = f"Keep the request, and {again}. Have: {ASK_FOR_ROOM}"
    if blame.party is Party.NODE:
        facts.append(f"The node ran out of memory, not the job: {blame.evidence}.")
        if job.stop is Stop.OOM_HOLD:
            facts.append(
                'HTCondor says "over its memory limit" for any OOM kill, and gives the limit as the use.'
            )
    elif blame.party is Party.UNCLEAR:
        facts.append(f"The evidence does not settle whether the job or the node ran out: {blame.evidence}.")
        notes.append("If it is killed again where there is room, ask for more.")
    elif blame.evidence:
        notes.append(f"{blame.evidence}.")
    if blame.next_request_mib > job.request_mib:
        action = f"Submit it again with more, such as request_memory = {blame.next_request_mib}"
        if job.status == HELD:
            action = f"Ask for more: condor_qedit {target} RequestMemory {blame.next_request_mib} && {again}"
    return Explanation(blame.party.value, facts, action, notes)


def _use(job: Job) -> str:
    return f"{job.use_mib:,.0f} MB of the {job.request_mib:,} MB requested"
