"""Why a job is where it is, in words that end in what to do."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Sequence

import attr

from hawkeye_mem.pool.jobs import MEASURED_AFTER_S, Job, Stopped
from hawkeye_mem.pool.machines import Machine, State
from hawkeye_mem.pool.obstacles import PASSING, Obstacle, Outcome
from hawkeye_mem.pool.schedd import COMPLETED, HELD
from hawkeye_mem.terminal import figure
from hawkeye_mem.text import counted

ASK_FOR_ROOM = "requirements = TARGET.AvailMemPerSlot >= RequestMemory"
ROOM_OR_NO_PLUGIN = "requirements = TARGET.HasHawkeyeMem =!= true || TARGET.AvailMemPerSlot >= RequestMemory"
_NOTICE_S = 15  # a verdict this soon after a kill is about that kill
_PHRASES = {  # for one machine, and for several
    Obstacle.NONE: ("matches now", "match now"),
    Obstacle.DESKTOP: ("is a desktop in use", "are desktops in use"),
    Obstacle.NO_ROOM: ("lacks room", "lack room"),
    Obstacle.STARVED: ("is starved", "are starved"),
    Obstacle.FULL: ("is full of jobs", "are full of jobs"),
    Obstacle.STALE: ("is stale", "are stale"),
    Obstacle.NO_PLUGIN: ("has no plugin", "have no plugin"),
    Obstacle.TOO_SMALL: ("is too small even when empty", "are too small even when empty"),
    Obstacle.REFUSED: ("refuses it by its own START", "refuse it by their own START"),
    Obstacle.REQUIREMENTS: ("fails its other Requirements", "fail its other Requirements"),
}
_NOT_MEMORY = (Obstacle.REFUSED, Obstacle.REQUIREMENTS)


@attr.frozen
class Explanation:
    answer: str  # one word, for scripts
    facts: tuple[str, ...]
    action: str
    notes: tuple[str, ...] = ()


@attr.frozen
class Survey:
    counts: collections.Counter[Obstacle]
    best_offer: Outcome | None  # among the machines that lack room
    largest: Outcome | None  # among those that are too small


def survey(outcomes: Iterable[Outcome]) -> Survey:
    outcomes = list(outcomes)
    short = (outcome for outcome in outcomes if outcome.obstacle is Obstacle.NO_ROOM)
    small = (outcome for outcome in outcomes if outcome.obstacle is Obstacle.TOO_SMALL)
    return Survey(
        collections.Counter(outcome.obstacle for outcome in outcomes),
        max(short, key=lambda outcome: outcome.offer_mib or 0, default=None),
        max(small, key=lambda outcome: outcome.most_mib or 0, default=None),
    )


def explain_idle(job: Job, found: Survey, our_names: Sequence[str], hidden_behind: int) -> Explanation:
    notes = []
    if "FreeMemoryMB" in our_names:
        notes.append("It compares FreeMemoryMB, which a warm cache keeps small. Use AvailMemPerSlot.")
    if not our_names:
        notes.append(
            f"It names no attribute of ours, so it can start where there is no room. Add: {ASK_FOR_ROOM}"
        )
    answer, action = _what_next(job, found, hidden_behind)
    return Explanation(
        answer, (f"It needs {figure(job.request_mib)} MB.", *_tally(found)), action, tuple(notes)
    )


def explain_running(job: Job, slot_use_mib: int | None) -> Explanation:
    use_mib = slot_use_mib if slot_use_mib is not None else round(job.use_mib) if job.use_mib else None
    if use_mib is None:
        return Explanation("running", (f"It runs on {job.slot}, and has not been measured yet.",), "Nothing.")
    fact = f"It runs on {job.slot}, and when last reported used {_against(use_mib, job)}."
    if job.request_mib and use_mib > job.request_mib:
        return Explanation(
            "running", (fact,), "It may be held or killed. Raise request_memory for the next run."
        )
    return Explanation("running", (fact,), "Nothing.")


def explain_ended(job: Job, machine: Machine | None) -> Explanation:
    """A held, finished or removed job. `machine` is the one that it last ran on, as it is now."""
    facts = [f"The reason given: {job.hold_reason}"] if job.status == HELD else []
    if job.use_mib and (job.was_measured or job.stopped):
        facts.append(f"The most that HTCondor measured was {_against(round(job.use_mib), job)}.")
    elif job.run_s:
        facts.append(f"Its use was not measured: HTCondor needs a run of about {MEASURED_AFTER_S} s.")

    if job.stopped in (Stopped.OOM_HOLD, Stopped.KILLED) and (evidence := _node_ran_out(job, machine)):
        facts.append(f"The node ran out of memory, not the job: {evidence}.")
        if job.stopped is Stopped.OOM_HOLD:
            facts.append(
                'HTCondor says "over its memory limit" for any OOM kill, and gives the limit as the use.'
            )
        again = f"condor_release {job.id}" if job.status == HELD else "submit it again"
        return Explanation(
            "node_ran_out", tuple(facts), f"Keep the request, and {again}. Have: {ASK_FOR_ROOM}"
        )
    if job.stopped:
        facts.append(f"It was {job.stopped.value}.")
        notes: tuple[str, ...] = ()
        if job.stopped is not Stopped.OUR_HOLD and job.was_short_at_start is None:
            notes = ("A node that runs out of memory looks the same, and this one's state was not recorded.",)
        return Explanation("over_request", tuple(facts), _ask_for_more(job), notes)
    if job.status == HELD:
        facts.append("Memory is not the cause.")
        return Explanation(
            "not_memory", tuple(facts), f"Mend what the reason names, then condor_release {job.id}"
        )
    if job.status == COMPLETED:
        facts.append("It failed, but nothing points to memory." if job.failed else "It succeeded.")
    cluster = job.id.partition(".")[0]
    return Explanation(
        "ended", tuple(facts), f"For the request to use next time: hawkeye-mem advise {cluster}"
    )


def _tally(found: Survey) -> list[str]:
    def part(obstacle: Obstacle) -> str:
        count, detail = found.counts[obstacle], ""
        if obstacle is Obstacle.NO_ROOM and found.best_offer:
            detail = f" (best offer {figure(found.best_offer.offer_mib)} MB, on {found.best_offer.machine})"
        if obstacle is Obstacle.TOO_SMALL and found.largest:
            detail = f" (at most {figure(found.largest.most_mib)} MB, on {found.largest.machine})"
        return f"{count:,} {_PHRASES[obstacle][count != 1]}{detail}"

    def sentence(obstacles: Sequence[Obstacle], subject: str) -> list[str]:
        parts = [part(obstacle) for obstacle in obstacles if found.counts[obstacle]]
        machines = counted(sum(found.counts[obstacle] for obstacle in obstacles), "machine")
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
        return [f"Of {subject.format(machines)}, {listed}."] if parts else []

    if not found.counts:
        return ["The collector lists no machine."]
    otherwise = [obstacle for obstacle in Obstacle if obstacle not in _NOT_MEMORY]
    return sentence(otherwise, "{} that it could otherwise use") + sentence(
        _NOT_MEMORY, "{} ruled out for other reasons"
    )


def _what_next(job: Job, found: Survey, hidden_behind: int) -> tuple[str, str]:
    counts, analyze = found.counts, f"condor_q -better-analyze {job.id}"
    if counts[Obstacle.NONE] and hidden_behind:
        return "hidden", (
            f"{hidden_behind:,} of the same user's idle jobs are ahead of it, and the schedd offers only the "
            f"first few in each cycle. If those cannot start, move it up: condor_prio -p 1000 {job.id}"
        )
    if counts[Obstacle.NONE]:
        return (
            "matches",
            f"Wait for the next negotiation: memory is not holding it up. If it stays idle: {analyze}",
        )
    if any(counts[obstacle] for obstacle in PASSING):
        action = "Wait: it starts when one of those machines has room."
        if sum(counts[obstacle] for obstacle in PASSING) == counts[Obstacle.STALE]:
            action = "Wait, and ask the admin to run hawkeye-mem check on the stale machines."
        elif found.best_offer and 0 < (found.best_offer.offer_mib or 0) < (job.request_mib or 0):
            action += f" If it can do with {found.best_offer.offer_mib:,} MB, request that to start sooner."
        return "wait", action
    never = "Do not wait: no machine here can ever run this."
    if counts[Obstacle.NO_PLUGIN]:
        return (
            "never",
            f"{never} To accept those without the plugin, use: {ROOM_OR_NO_PLUGIN}",
        )
    if found.largest:
        return "never", f"{never} Ask for at most {figure(found.largest.most_mib)} MB, or use another pool."
    if not counts:
        return "no_machines", "Check -pool and -constraint, or ask the admin."
    return "not_memory", f"Memory is not the cause. To see which clause is: {analyze}"


def _node_ran_out(job: Job, machine: Machine | None) -> str | None:
    if job.was_short_at_start:
        return f"{job.machine} had no room for it when it started"
    stopped_s = job.status_since_s or 0
    if machine and machine.state is State.STARVED and 0 < (machine.since_s or 0) <= stopped_s + _NOTICE_S:
        return f"{job.machine} was starved at the time ({machine.reason})"
    return None


def _ask_for_more(job: Job) -> str:
    more_mib = round(1.5 * max(job.needs_at_least_mib or 0, job.request_mib or 0))
    if job.status == HELD:
        return f"Ask for more: condor_qedit {job.id} RequestMemory {more_mib} && condor_release {job.id}"
    return f"Submit it again with more, such as request_memory = {more_mib}"


def _against(use_mib: int, job: Job) -> str:
    return f"{use_mib:,} MB of the {figure(job.request_mib)} MB requested"
