"""Why a job is idle, in words that end in what to do."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from hawkeye_mem.answers.why.explanation import ASK_FOR_ROOM, Explanation, last_run, lost
from hawkeye_mem.base.job_names import OPT_OUT
from hawkeye_mem.base.requests import dependable_mib
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.obstacles import Lack, MatchResult, Obstacle
from hawkeye_mem.pool.surveys import Survey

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
# These pass by themselves, or as soon as a sampler is back.
_PASSING = (Obstacle.DESKTOP, Obstacle.NO_ROOM, Obstacle.STARVED, Obstacle.FULL, Obstacle.STALE)
_NOT_MEMORY = (Obstacle.DRAINED, Obstacle.LACKS, Obstacle.REFUSED, Obstacle.REQUIREMENTS)


def explain(survey: Survey, largest_mib: int = 0) -> Explanation:
    """`largest_mib` is the largest request that we would advise in the pool, or 0 if that is not known."""
    job = survey.job
    if not job.runs_on_a_node:
        fact = "Jobs of its universe are not matched to slots, so memory is not the cause."
        return Explanation("not_memory", [fact], f"See: `condor_q -better-analyze {job.id}`")
    facts = [_need(survey)]
    if not survey.having(*Obstacle):
        facts.append("The collector lists no machine.")
        return Explanation("no_machines", facts, "Check -pool and -constraint, or ask the admin.")
    facts += _tally(
        survey, [each for each in Obstacle if each not in _NOT_MEMORY], "that it could otherwise use"
    )
    facts += _tally(survey, _NOT_MEMORY, "ruled out for other reasons")
    if job.is_lost:
        return lost(job, facts, "its requirements forbid a second run", largest_mib)
    answer, action = _what_next(job, survey)
    typos = [f"No machine has {typed}: did you mean {meant}?" for typed, meant in survey.misspelt.items()]
    notes = [*_notes(job, survey), *last_run(job)]
    if typos and answer in ("not_memory", "never"):
        action = f"{' '.join(typos)} Mend the requirements, and submit it again."
        return Explanation("misspelt", facts, action, notes)
    return Explanation(answer, facts, action, [*notes, *typos])


def nearest(survey: Survey, obstacle: Obstacle) -> MatchResult | None:
    """Of the machines with this obstacle, the one that comes closest to what the job needs."""

    def closeness(result: MatchResult) -> float:
        if result.lack:
            return result.lack.present / result.lack.wanted
        if obstacle is Obstacle.NO_ROOM:
            return result.slot.room_mib or 0
        return result.slot.when_empty.most_room_mib if obstacle is Obstacle.TOO_SMALL else -1

    return max(survey.having(obstacle), key=closeness, default=None)


def _need(survey: Survey) -> str:
    sizes_mib = survey.requests_mib()
    if not sizes_mib[-1]:
        return "Its request_memory gives no number."
    span = f"{sizes_mib[0]:,} to " if len(sizes_mib) > 1 else ""
    varies = ", by the machine" if survey.candidate.request_reads else ""
    return f"It needs {span}{sizes_mib[-1]:,} MB{varies}."


def _notes(job: JobRecord, survey: Survey) -> Iterator[str]:
    if "FreeMemoryMB" in survey.our_names:
        yield "It compares FreeMemoryMB, which a warm cache keeps small. Use AvailMemPerSlot."
    is_unguarded = any(result.slot.is_unguarded for result in survey.having(Obstacle.NONE, *_PASSING))
    if is_unguarded and not survey.our_names and not survey.misspelt:
        yield f"It names no attribute of ours, so it can start where there is no room. Add: {ASK_FOR_ROOM}"
    if job.asked_by_access_point:
        yield f"The access point made it ask for room. `{OPT_OUT} = false` in a submit file opts out."
    if lending := sum(result.slot.lent_mib > 0 for result in survey.having(Obstacle.NO_ROOM)):
        yield (
            f"Memory is lent on {counted(lending, 'machine')}: some that looks unclaimed "
            "there is in use, and a job starts only when its whole request is free."
        )


def _tally(survey: Survey, obstacles: Sequence[Obstacle], which: str) -> list[str]:
    """One sentence that counts the machines with these obstacles, or none if no machine has them."""
    parts = []
    for obstacle in obstacles:
        if best := nearest(survey, obstacle):
            count = len(survey.having(obstacle))
            parts.append(f"{count:,} {_PHRASES[obstacle][count != 1]}{_detail(best)}")
    listed = " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
    return [f"Of {counted(len(survey.having(*obstacles)), 'machine')} {which}, {listed}."] if parts else []


def _detail(best: MatchResult) -> str:
    """The figures of the machine that comes nearest, in brackets."""
    slot, lack = best.slot, best.lack
    if best.obstacle is Obstacle.NO_ROOM:
        return f" (the best has {slot.room_mib or 0:,} MB, on {slot.machine})"
    if best.obstacle is Obstacle.TOO_SMALL:
        return f" (at most {slot.when_empty.most_room_mib:,} MB, on {slot.machine})"
    has = "has left" if best.obstacle is Obstacle.FULL else "has"
    return f" (it needs {_amount(lack)}, and {slot.machine} {has} {lack.present:,})" if lack else ""


def _what_next(job: JobRecord, survey: Survey) -> tuple[str, str]:
    """The answer in one word, and what the user should do."""
    analyze = f"`condor_q -better-analyze {job.id}`"
    if survey.hidden_behind:
        return "hidden", (
            f"{survey.hidden_behind:,} of the same user's idle jobs are ahead of it, and the schedd "
            "offers only the first few in each cycle. If those cannot start, the admin can set "
            "`SCHEDD_ENABLE_PER_USER_MATCH_LIMITS = false`, or you can move it up: "
            f"`condor_prio -p 1000 {job.id}`"
        )
    if matching := survey.having(Obstacle.NONE):
        if all(each.slot.lag_note and _needs_room(survey, each) for each in matching):
            slot = matching[0].slot
            return "wait", (
                f"Wait: {slot.machine} has room, but may not know it yet. {slot.lag_note}. "
                "If the job stays idle, ask the admin to run `hawkeye-mem check` there."
            )
        wait = "Wait for the next negotiation: memory is not holding it up."
        return "matches", f"{wait} If it stays idle: {analyze}"
    if survey.having(*_PASSING):
        return "wait", _how_to_wait(survey)
    never = "Do not wait: no machine here can ever run this."
    if survey.having(Obstacle.NO_PLUGIN):
        return "never", f"{never} To accept those without the plugin, use: `{ROOM_OR_NO_PLUGIN}`"
    if too_small := survey.having(Obstacle.TOO_SMALL):
        largest = max(too_small, key=lambda result: result.slot.when_empty.advised_mib)
        return "never", f"{never} {_ask_for_less(largest.request_mib, largest.slot.when_empty.advised_mib)}"
    if survey.having(Obstacle.DRAINED):
        return "not_memory", "Wait for the drain to end: the machines that could run it take no new job."
    if (best := nearest(survey, Obstacle.LACKS)) and (lack := best.lack):
        command = f"request_{lack.resource.lower()}"
        cure = f"Set {command} to at most {lack.present:,}" if lack.present else f"Take out {command}"
        return "not_memory", f"No machine that suits it has {_amount(lack)}. {cure}, or use another pool."
    return "not_memory", f"Memory is not the cause. To see which clause is: {analyze}"


def _how_to_wait(survey: Survey) -> str:
    hopes = [each for each in survey.having(*_PASSING) if each.obstacle is not Obstacle.STALE]
    if not hopes:
        return "Ask the admin to run `hawkeye-mem check` on the stale machines. It cannot start until then."
    action = "Wait: it starts when one of those machines has room."
    best = nearest(survey, Obstacle.NO_ROOM)
    # A request for all of the room would be stranded by the smallest change.
    smaller_mib = dependable_mib(best.slot.room_mib, best.slot.room_mib) if best and best.slot.room_mib else 0
    if all(_is_held_up_by_programs(survey, each) for each in hopes):
        action = (
            "The end of other jobs will not be enough. It starts only if other programs give memory back, "
            "and those of the system never will."
        )
        smaller_mib = max(each.slot.when_empty.advised_mib for each in hopes)
    if 0 < smaller_mib < min(each.request_mib for each in hopes):
        action += f" If it can do with {smaller_mib:,} MB, request that to start sooner."
    return action


def _needs_room(survey: Survey, result: MatchResult) -> bool:
    return bool(survey.our_names) or result.slot.enforces


def _is_held_up_by_programs(survey: Survey, result: MatchResult) -> bool:
    """Whether the job would lack room on that machine even with no jobs and nobody at the desktop."""
    empty = result.slot.when_empty
    if "AvailMemPerSlot" not in survey.our_names:
        if not result.slot.enforces:
            return False
        if empty.takes_any_job:
            return not empty.is_quiet and result.request_mib > empty.sure_room_mib
    return empty.sure_room_mib < result.request_mib <= empty.most_room_mib


def _amount(lack: Lack) -> str:
    if lack.resource == "Cpus":
        return counted(lack.wanted, "core")
    return f"{lack.wanted:,} {'KB of disk' if lack.resource == 'Disk' else lack.resource}"


def _ask_for_less(request_mib: int, most_mib: int) -> str:
    """What to tell the owner of a job that no machine is large enough for."""
    if request_mib <= most_mib:
        return f"Its requirements ask for more memory than it requests. No machine has over {most_mib:,} MB."
    # Nobody asks by design for 16 times the largest machine, and for a figure that would fit in KB.
    for unit, per_mib in (("KB", 1024), ("bytes", 1024**2)):
        if request_mib >= 16 * most_mib and 16 <= request_mib / per_mib <= most_mib:
            return (
                f"A bare request_memory is in MB, so this is {request_mib / 1024:,.0f} GB. "
                f"If you meant {unit}, write `request_memory = {math.ceil(request_mib / per_mib)}`"
            )
    return f"Ask for at most {most_mib:,} MB, or use another pool."
