"""Why a job that is not idle is where it is, in words that end in what to do."""

from __future__ import annotations

import re
import time
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.base.holds import MEMORY_WORDS, MemoryStop
from hawkeye_mem.base.job_names import CAN_PAUSE
from hawkeye_mem.base.requests import larger_request_mib
from hawkeye_mem.base.text import counted, duration
from hawkeye_mem.pool.blame import Blame, Party
from hawkeye_mem.pool.jobs import BLOCKED, COMPLETED, HELD, PREPARING, REMOVED, SUSPENDED, JobRecord
from hawkeye_mem.pool.stages import LEAST_JOBS

ASK_FOR_ROOM = "`requirements = TARGET.AvailMemPerSlot >= RequestMemory`"
NOTHING = "Nothing."
_REQUEUED = (
    "Its last run died with its starter, on {}. The kernel does that when the node runs out of memory, "
    "through no fault of the job's. A crash of the starter looks the same."
)
_STOPS = {
    MemoryStop.OUR_HOLD: "held by hawkeye-mem",
    MemoryStop.OOM_HOLD: "held by HTCondor for memory",
    MemoryStop.SITE_HOLD: "held by a rule on memory, the site's or its own",
    MemoryStop.SITE_REMOVAL: "removed by a rule on memory, the site's or its own",
    MemoryStop.KILLED: "killed by SIGKILL, as the OOM killer does",
}
_NOT_YET = {
    BLOCKED: "It has a slot, and waits for its common input files to arrive there.",
    PREPARING: "The access point is still preparing it, so it cannot match a machine yet.",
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


class PoolFacts(NamedTuple):
    """What an explanation needs to know about the pool."""

    largest_mib: int = 0  # the largest request that we would advise, or 0 if that is not known
    knows_can_pause: bool = False  # the schedd has that submit command


def explain(job: JobRecord, blame: Blame | None, target: str, pool: PoolFacts) -> Explanation:
    """`target` names the job, and those like it, to condor_release."""
    if job.status in _NOT_YET:
        return Explanation(
            "wait", [_NOT_YET[job.status]], "Wait: memory is not holding it up.", last_run(job)
        )
    if job.dag and job.status != HELD:
        return Explanation("running" if job.is_running else "ended", [_dag_state(job.dag)], NOTHING)
    if job.status == SUSPENDED:
        return _suspended(job, pool.knows_can_pause)
    if job.is_running:
        return _running(job)
    facts, notes = [], last_run(job)
    if job.status in (HELD, REMOVED) and job.reason:
        facts.append(f"The reason given: {job.reason}")
    if job.peak_mib or (job.stop and job.use_mib >= 1) or job.use_mib > job.request_mib:
        seen_mib = job.use_mib if job.stop else max(job.use_mib, job.peak_mib)
        facts.append(f"The most that HTCondor measured was {_against(seen_mib, job)}.")
    elif job.run_s:
        facts.append("Its peak is not known: HTCondor often misses that of a short run.")

    if job.stop and blame:
        facts.append(f"It was {_STOPS[job.stop]}.")
        return _stopped(job, blame, target, facts, notes)
    if job.is_lost:
        return lost(job, facts, "a rule, the site's or its own, did not let it run again", pool.largest_mib)
    if job.status == HELD:
        if job.use_mib > job.request_mib > 0:
            notes.append("It used more than it requested, so raise request_memory too.")
        elif MEMORY_WORDS.search(job.reason):
            facts.append("The reason names memory, but the job was not seen near its request.")
        else:
            facts.append("Memory is not the cause.")
        action = f"Mend what the reason names, then: `condor_release {target}`"
        return Explanation("not_memory", facts, action, notes)
    if job.status == COMPLETED:
        facts.append("It failed, but nothing points to memory." if job.failed else "It succeeded.")
    return Explanation("ended", facts, f"For the request to use next time: `{_advise_command(job)}`", notes)


def _advise_command(job: JobRecord) -> str:
    """The `advise` command that reads the job together with enough jobs like it."""
    if job.dag_cluster:
        return f"hawkeye-mem advise {job.dag_cluster}"
    if (job.cluster_size or 0) >= LEAST_JOBS:
        return f"hawkeye-mem advise {job.id.partition('.')[0]}"
    is_safe_in_a_shell = re.fullmatch(r"[A-Za-z_][\w.@-]*", job.user, re.ASCII)
    return f"hawkeye-mem advise {job.user}" if is_safe_in_a_shell else "hawkeye-mem advise"


def lost(job: JobRecord, facts: Sequence[str], cause: str, largest_mib: int) -> Explanation:
    """The explanation for a job that could not run again. `cause` ends a sentence that says why."""
    facts = [*facts, f"Its run was cut short, and {cause}."]
    if job.use_mib > job.request_mib > 0:
        facts.append("It had used more than it requested, for which sites evict jobs.")
        first = "Submit it" if job.status == REMOVED else "Remove it, and submit it"
        more_mib = larger_request_mib(job.use_mib, largest_mib)
        action = f"{first} again with more, such as: `request_memory = {more_mib}`"
        return Explanation("over_request", facts, action, last_run(job))
    action = "Submit it again as it was." if job.status == REMOVED else "Remove it, and submit it again."
    return Explanation("lost", facts, action, last_run(job))


def last_run(job: JobRecord) -> list[str]:
    """Notes on how its last run ended, and on the time that it has lost."""
    return _last_ending(job) + _time_lost(job)


def _time_lost(job: JobRecord) -> list[str]:
    notes = []
    if runs := job.evicted_runs:
        lost = duration(sum(run.unsaved_s for run in runs))
        latest = "" if job.eviction else f" The last time, on {runs[0].machine}: {runs[0].eviction}."
        notes.append(f"hawkeye-mem evicted it {counted(len(runs), 'time')}, which cost it {lost}.{latest}")
    elif job.lost_s and job.starts > 1 and not job.earlier_hold:
        earlier = f"{counted(job.lost_runs, 'earlier run')} ended unfinished, after {duration(job.lost_s)}"
        notes.append(f"{earlier}. If we evicted it, HawkeyeMemLog on that node says why.")
    if job.status != SUSPENDED and (suspended_s := job.suspended_s(time.time())):
        notes.append(f"It has been suspended for {duration(suspended_s)} in all, which lost no work.")
    return notes


def _last_ending(job: JobRecord) -> list[str]:
    if job.eviction:
        return [f"hawkeye-mem evicted its last run, to keep the node alive: {job.eviction}."]
    if job.was_requeued:
        return [_REQUEUED.format(job.machine)]
    if job.was_saved and job.is_between_runs:
        return ["It went back to the queue at a checkpoint, and lost no work."]
    if job.retries:
        return [f"The access point gave it more memory {counted(job.retries, 'time')}, after holds."]
    if job.earlier_hold:
        return [f"An earlier run was {_STOPS[job.earlier_hold]}, and the job was released."]
    if job.is_lost or (job.is_between_runs and job.lost_runs and job.machine):
        return [f"Its run on {job.machine} was cut short. If we evicted it, HawkeyeMemLog there says why."]
    return []


def _dag_state(nodes: dict[str, int]) -> str:
    if not nodes["Total"]:
        return "It is a DAG, and DAGMan has not reported on its nodes yet."
    states = ", ".join(f"{nodes[state]:,} {words}" for state, words in _DAG_STATES.items() if nodes[state])
    return f"It is a DAG of {counted(nodes['Total'], 'node')}. DAGMan last reported {states or 'no state'}."


def _suspended(job: JobRecord, knows_can_pause: bool) -> Explanation:
    now_s = time.time()
    since = f"on {job.slot} for {duration(now_s - (job.suspended_since_s or now_s))}"
    if not job.pause:
        return Explanation("running", [f"It has been suspended {since}, and not for memory."], NOTHING)
    facts = [
        f"hawkeye-mem has paused it {since}: {job.pause}.",
        "It keeps its work, and goes on when it fits.",
    ]
    command = f"{'' if knows_can_pause else 'MY.'}{CAN_PAUSE} = false"
    choice = f"If a pause harms your jobs more than an eviction would, submit them with: `{command}`"
    return Explanation("paused", facts, NOTHING, [*_time_lost(job), choice])


def _running(job: JobRecord) -> Explanation:
    if not job.runs_on_a_node or not job.slot:
        fact = "It runs outside the pool's slots, where we measure nothing."
    elif job.use_mib:
        fact = f"It runs on {job.slot}, and has been seen to use {_against(job.use_mib, job)}."
    else:
        fact = f"It runs on {job.slot}, and has not been measured yet."
    if job.runs_on_a_node and job.use_mib > job.request_mib > 0:
        action = "It may be held or killed. Raise request_memory for the next run."
        return Explanation("running", [fact], action, _time_lost(job))
    return Explanation("running", [fact], NOTHING, _time_lost(job))


def _stopped(job: JobRecord, blame: Blame, target: str, facts: list[str], notes: list[str]) -> Explanation:
    """The explanation for a job that memory stopped. It goes on from these facts and notes."""
    if blame.party is Party.NODE:
        facts.append(f"The node ran out of memory, not the job: {blame.evidence}.")
        if job.stop is MemoryStop.OOM_HOLD:
            facts.append('HTCondor says "over its memory limit" for any OOM kill, whatever the job used.')
    elif blame.party is Party.UNCLEAR:
        facts.append(f"The evidence does not settle whether the job or the node ran out: {blame.evidence}.")
        notes.append("If it is killed again where there is room, ask for more.")
    elif blame.evidence:
        notes.append(f"{blame.evidence}.")
    more_mib, release = blame.next_request_mib, f"condor_release {target}"
    if blame.party is Party.JOB and more_mib < blame.needed_mib + 1:
        action = "No node here can give it more. Make it use less, or use another pool."
    elif more_mib > job.request_mib:
        action = f"Submit it again with more, such as: `request_memory = {more_mib}`"
        if job.status == HELD:
            action = f"Ask for more: `condor_qedit {target} RequestMemory {more_mib} && {release}`"
    else:
        notes.append(f"To keep it off nodes without room, have: {ASK_FOR_ROOM}")
        action = "Keep the request" + (f": `{release}`" if job.status == HELD else ", and submit it again.")
    return Explanation(blame.party.value, facts, action, notes)


def _against(use_mib: float, job: JobRecord) -> str:
    return f"{use_mib:,.0f} MB of the {job.request_mib:,} MB requested"
