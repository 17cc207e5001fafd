"""Which jobs can wait in swap, and when they go on. docs/rules.md states the rules."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.eviction import paging
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.sample import Slot

SHORTEST_S = 10  # a running job may soon want back the room that it has just given up
GOES_ON_WITHIN_S = 20  # beyond the startd's poll


class Pause(NamedTuple):
    """One job's pause. We keep it until we have seen that the startd has resumed the job."""

    victim: Victim
    resumed_steady_s: float | None = None

    @property
    def lasts(self) -> bool:
        return self.resumed_steady_s is None


Pauses = Mapping[str, Pause]  # by slot name


def lasting(pauses: Pauses) -> dict[str, Pause]:
    return {name: pause for name, pause in pauses.items() if pause.lasts}


def halted(pauses: Pauses, now: Situation) -> set[str]:
    """The slots whose jobs we have paused, or someone else has suspended."""
    return {*lasting(pauses), *_suspended_by_others(pauses, now)}


def oldest(pauses: Pauses, now: Situation) -> str | None:
    """The slot of the job that started first. We keep that job running, so that the node makes progress."""
    left_out = _suspended_by_others(pauses, now)
    names = (slot.name for slot in _oldest_first(now) if not slot.backfill and slot.name not in left_out)
    return next(names, None)


def obstacle(slot: Slot, now: Situation) -> str | None:
    """Why a job must be evicted, and not paused. None if it can be paused."""
    job = slot.job_facts
    if not now.swap.is_enough:
        return "swap could not take its memory"
    if why := now.tracks[slot.name].why_not_swapped:
        return why
    if job.parallel:
        return "that ends a parallel job"
    if not job.can_pause:
        return "its submit file has can_pause = false"
    # The rest cost time, which is less than such a job would lose in an eviction.
    if slot.runs_once:
        return None
    if slot.backfill:
        return "a backfill job would keep primary jobs out"
    return "that counts against its allowed run time" if job.is_timed else None


def follow(before: Pauses, now: Situation) -> dict[str, Pause]:
    """The pauses after this sample. Each job that fits goes on, the oldest first."""
    pauses = {name: pause for name, pause in before.items() if pause.victim.is_there(now)}
    least_waiting_mib = math.inf  # the smallest request of the older jobs that stay paused
    for slot in _oldest_first(now) if pauses else ():
        pause = pauses.get(slot.name)
        if pause and pause.lasts and _may_go_on(slot, pauses, least_waiting_mib, now):
            pauses[slot.name] = pause._replace(resumed_steady_s=now.steady_s)
        elif pause and pause.lasts:
            least_waiting_mib = min(least_waiting_mib, now.tracks[slot.name].asked_mib or math.inf)
        elif pause and _has_had_time_to_go_on(pause, now) and not slot.is_stuck_suspended:
            del pauses[slot.name]
    return pauses


def overdue(pauses: Pauses, now: Situation) -> list[Victim]:
    """The paused jobs that are to be evicted after all."""
    found = []
    for slot in now.job_slots if pauses else ():
        pause = pauses.get(slot.name)
        if pause and not slot.runs_once and (why := _why_it_cannot_wait(slot, pause, now)):
            found.append(pause.victim._replace(named_steady_s=now.steady_s, not_paused_since=why))
    return found


def frozen(pauses: Pauses, now: Situation) -> list[str]:
    """The slots whose jobs we have resumed, and the startd has not."""
    return [name for name, pause in pauses.items() if _has_had_time_to_go_on(pause, now)]


def _why_it_cannot_wait(slot: Slot, pause: Pause, now: Situation) -> str | None:
    limit_s = now.settings.knobs.pause_limit_s
    if not pause.lasts:
        return "the startd did not let it go on" if _has_had_time_to_go_on(pause, now) else None
    if now.steady_s - pause.victim.named_steady_s >= limit_s:
        return f"it had waited {limit_s:g} s, which is HAWKEYE_MEM_PAUSE_LIMIT"
    return "its allowed run time was about to end" if slot.job_facts.is_timed else None


def _has_had_time_to_go_on(pause: Pause, now: Situation) -> bool:
    """Whether the startd was asked about the slot well after we resumed its job."""
    due_s = GOES_ON_WITHIN_S + now.settings.site.polling_s
    return pause.resumed_steady_s is not None and now.sample.asked_steady_s - pause.resumed_steady_s >= due_s


def _may_go_on(slot: Slot, pauses: Pauses, least_waiting_mib: float, now: Situation) -> bool:
    if not now.settings.pauses:
        return True
    if slot.name == oldest(pauses, now):
        # One that cannot run again was paused as the last resort, and waits until it fits by itself.
        alone = now.with_halted(now.tracks.keys() - {slot.name})
        if not slot.runs_once or alone.available_mib >= now.thresholds.reserve_mib:
            return True
    if now.steady_s - pauses[slot.name].victim.named_steady_s < SHORTEST_S:
        return False
    # Only a smaller job passes one that waits. A like job would soon be as large, and be paused again.
    if now.tracks[slot.name].asked_mib >= least_waiting_mib:
        return False
    # With less to spare, any drift would pause it again.
    keep_mib = now.thresholds.reserve_mib + 2 * now.thresholds.notable_mib
    return paging.shortfall_mib(now.with_halted(halted(pauses, now) - {slot.name}), keep_mib) <= 0


def _suspended_by_others(pauses: Pauses, now: Situation) -> set[str]:
    return {slot.name for slot in now.job_slots if slot.is_suspended and slot.name not in pauses}


def _oldest_first(now: Situation) -> list[Slot]:
    # Many jobs start in one second. Their slots then give the order.
    return sorted(now.job_slots, key=lambda slot: now.tracks[slot.name].started_steady_s)
