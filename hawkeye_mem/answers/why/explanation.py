"""Why a job is where it is, in words that end in what to do."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Sequence

import attr

from hawkeye_mem.answers.why import blame
from hawkeye_mem.answers.why.obstacles import PASSING, Lack, Obstacle, Outcome
from hawkeye_mem.base.text import counted
from hawkeye_mem.commands.terminal import figure
from hawkeye_mem.install.access_point.configuration import OPT_OUT
from hawkeye_mem.pool.jobs import MEASURED_AFTER_S, Job, Stopped
from hawkeye_mem.pool.machines import Machine
from hawkeye_mem.pool.schedd import COMPLETED, HELD

ASK_FOR_ROOM = "requirements = TARGET.AvailMemPerSlot >= RequestMemory"
ROOM_OR_NO_PLUGIN = "requirements = TARGET.HasHawkeyeMem =!= true || TARGET.AvailMemPerSlot >= RequestMemory"
_PHRASES = {  # for one machine, and for several
    Obstacle.NONE: ("matches now", "match now"),
    Obstacle.DESKTOP: ("is a desktop in use", "are desktops in use"),
    Obstacle.NO_ROOM: ("lacks room", "lack room"),
    Obstacle.STARVED: ("is starved", "are starved"),
    Obstacle.FULL: ("is full of jobs", "are full of jobs"),
    Obstacle.STALE: ("is stale", "are stale"),
    Obstacle.NO_PLUGIN: ("has no plugin", "have no plugin"),
    Obstacle.TOO_SMALL: ("is too small even when empty", "are too small even when empty"),
    Obstacle.DRAINED: ("is drained or draining", "are drained or draining"),
    Obstacle.LACKS: ("lacks another resource", "lack another resource"),
    Obstacle.REFUSED: ("refuses it by its own START", "refuse it by their own START"),
    Obstacle.REQUIREMENTS: ("fails its other Requirements", "fail its other Requirements"),
}
_RESOURCE_WORDS = {"Cpus": ("cores", "request_cpus"), "Disk": ("KB of disk", "request_disk")}
_NOT_MEMORY = (Obstacle.DRAINED, Obstacle.LACKS, Obstacle.REFUSED, Obstacle.REQUIREMENTS)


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
    nearest_lack: Outcome | None = None  # among those that lack another resource
    nearest_full: Outcome | None = None  # among those whose jobs have taken another resource
    lending: int = 0  # machines that lack room and have memory out on loan
    unguarded: int = 0  # machines that would start it without room, unless it asks
    misspelt: tuple[tuple[str, str], ...] = ()  # as typed, and as likely meant


def survey(outcomes: Iterable[Outcome]) -> Survey:
    outcomes = list(outcomes)
    short = (outcome for outcome in outcomes if outcome.obstacle is Obstacle.NO_ROOM)
    small = (outcome for outcome in outcomes if outcome.obstacle is Obstacle.TOO_SMALL)
    return Survey(
        collections.Counter(outcome.obstacle for outcome in outcomes),
        max(short, key=lambda outcome: outcome.offer_mib or 0, default=None),
        max(small, key=lambda outcome: outcome.most_mib or 0, default=None),
        _nearest_lack(outcomes, Obstacle.LACKS),
        _nearest_lack(outcomes, Obstacle.FULL),
        sum(outcome.obstacle is Obstacle.NO_ROOM and outcome.lent_mib > 0 for outcome in outcomes),
        sum(outcome.is_unguarded and outcome.obstacle in (Obstacle.NONE, *PASSING) for outcome in outcomes),
    )


def _nearest_lack(outcomes: Sequence[Outcome], obstacle: Obstacle) -> Outcome | None:
    shares = [
        (each.lack.present / each.lack.wanted, each)
        for each in outcomes
        if each.lack and each.obstacle is obstacle
    ]
    return max(shares, key=lambda pair: pair[0])[1] if shares else None


def explain_idle(job: Job, found: Survey, our_names: Sequence[str], hidden_behind: int) -> Explanation:
    notes = []
    if "FreeMemoryMB" in our_names:
        notes.append("It compares FreeMemoryMB, which a warm cache keeps small. Use AvailMemPerSlot.")
    if not our_names and found.unguarded and not found.misspelt:
        notes.append(
            f"It names no attribute of ours, so it can start where there is no room. Add: {ASK_FOR_ROOM}"
        )
    if job.asked_by_access_point:
        notes.append(f"The access point made it ask for room. `{OPT_OUT} = false` in a submit file opts out.")
    if found.lending:
        notes.append(
            f"It waits behind a loan on {counted(found.lending, 'machine')}: memory that looks unclaimed "
            "there is in use, and a job starts only when its whole request is free."
        )
    answer, action = _what_next(job, found, hidden_behind)
    if found.misspelt:
        names = " ".join(f"No machine has {typed}: did you mean {meant}?" for typed, meant in found.misspelt)
        if answer in ("not_memory", "never"):
            answer, action = "misspelt", f"{names} Mend the requirements, and submit it again."
        else:
            notes.append(names)
    return Explanation(
        answer, (f"It needs {figure(job.request_mib)} MB.", *_tally(found)), action, tuple(notes)
    )


def explain_running(job: Job, slot_use_mib: int | None) -> Explanation:
    if not job.runs_on_a_node or not job.slot:
        return Explanation(
            "running", ("It runs outside the pool's slots, where we measure nothing.",), "Nothing."
        )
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

    if job.stopped:
        return _explain_stopped(job, blame.weigh(job, machine), facts)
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
        nearest = {Obstacle.LACKS: found.nearest_lack, Obstacle.FULL: found.nearest_full}.get(obstacle)
        if nearest and nearest.lack:
            has = f"{nearest.machine} has{'' if obstacle is Obstacle.LACKS else ' left'}"
            detail = f" (it needs {_amount(nearest.lack)}, and {has} {nearest.lack.present:,})"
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
            f"first few in each cycle. If those cannot start, the admin can set "
            f"SCHEDD_ENABLE_PER_USER_MATCH_LIMITS = false, or you can move it up: "
            f"condor_prio -p 1000 {job.id}"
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
        if slip := _unit_slip(job.request_mib or 0, found.largest.most_mib or 0):
            return "never", f"{never} {slip}"
        return "never", f"{never} Ask for at most {figure(found.largest.most_mib)} MB, or use another pool."
    if not counts:
        return "no_machines", "Check -pool and -constraint, or ask the admin."
    if counts[Obstacle.DRAINED]:
        return "not_memory", "Wait for the drain to end: the machines that could run it take no new job."
    if found.nearest_lack and (lack := found.nearest_lack.lack):
        command = _RESOURCE_WORDS.get(lack.resource, ("", f"request_{lack.resource.lower()}"))[1]
        cure = f"Set {command} to at most {lack.present:,}" if lack.present else f"Take out {command}"
        return "not_memory", f"No machine that suits it has {_amount(lack)}. {cure}, or use another pool."
    return "not_memory", f"Memory is not the cause. To see which clause is: {analyze}"


def _amount(lack: Lack) -> str:
    return f"{lack.wanted:,} {_RESOURCE_WORDS.get(lack.resource, (lack.resource,))[0]}"


def _unit_slip(request_mib: int, most_mib: int) -> str | None:
    """Nobody asks by design for 16 times the largest machine, and for a figure that would fit in KB."""
    for unit, per_mib in (("KB", 1024), ("bytes", 1024**2)):
        if request_mib >= 16 * most_mib and 16 <= request_mib / per_mib <= most_mib:
            return (
                f"A bare request_memory is in MB, so this is {request_mib / 1024:,.0f} GB. "
                f"If you meant {unit}, write request_memory = {math.ceil(request_mib / per_mib)}"
            )
    return None


def _explain_stopped(job: Job, found: blame.Blame, facts: list[str]) -> Explanation:
    if found.party is blame.Party.NODE:
        facts.append(f"The node ran out of memory, not the job: {found.evidence}.")
        if job.stopped is Stopped.OOM_HOLD:
            facts.append(
                'HTCondor says "over its memory limit" for any OOM kill, and gives the limit as the use.'
            )
        again = f"condor_release {job.id}" if job.status == HELD else "submit it again"
        return Explanation(
            "node_ran_out", tuple(facts), f"Keep the request, and {again}. Have: {ASK_FOR_ROOM}"
        )
    facts.append(f"It was {job.stopped.value if job.stopped else 'stopped'}.")
    if found.party is None:
        facts.append(f"The evidence does not settle whether the job or the node ran out: {found.evidence}.")
        return Explanation(
            "unclear",
            tuple(facts),
            _ask_for_more(job),
            (f"To guard against both, also have: {ASK_FOR_ROOM}",),
        )
    return Explanation(
        "over_request", tuple(facts), _ask_for_more(job), (found.evidence,) if found.evidence else ()
    )


def _ask_for_more(job: Job) -> str:
    more_mib = round(1.5 * max(job.needs_at_least_mib or 0, job.request_mib or 0))
    if job.status == HELD:
        return f"Ask for more: condor_qedit {job.id} RequestMemory {more_mib} && condor_release {job.id}"
    return f"Submit it again with more, such as request_memory = {more_mib}"


def _against(use_mib: int, job: Job) -> str:
    return f"{use_mib:,} MB of the {figure(job.request_mib)} MB requested"
