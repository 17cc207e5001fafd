"""A named job can wait in swap instead of losing its run. docs/rules.md states the rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.eviction import paging
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.health import signs
from hawkeye_mem.sample import Slot

SHORTEST_S = 10  # it doubles with each pause of the same job
_MOST_DOUBLINGS = 6
FORGIVEN_S = 600  # of running, after which a job's earlier pauses do not count
STUCK_S = 120  # of thrashing, in which a paused job gave up no memory: its pages are locked or pinned


class Pause(NamedTuple):
    """A job's latest one. It is kept for as long as the job runs."""

    victim: Victim
    times: int = 1
    resumed_steady_s: float | None = None
    # What the job had in RAM when that was last no obstacle, and when.
    resident_mib: int = 0
    resident_steady_s: float = 0

    @property
    def lasts(self) -> bool:
        return self.resumed_steady_s is None


Pauses = Mapping[str, Pause]  # by slot name


def lasting(pauses: Pauses) -> dict[str, Pause]:
    return {name: pause for name, pause in pauses.items() if pause.lasts}


def begin(victim: Victim, pauses: Pauses, now: Situation) -> Pause:
    last = pauses.get(victim.slot_name)
    times = last.times + 1 if last and now.steady_s - (last.resumed_steady_s or 0) < FORGIVEN_S else 1
    return Pause(victim, times, None, now.tracks[victim.slot_name].used_mib, now.steady_s)


def obstacle(slot: Slot, now: Situation) -> str | None:
    """Why a job must be evicted, where it would else be paused."""
    use = now.sample.use_of(slot)
    if not now.swap.is_enough:
        return "too little swap was free"
    if use is None or not use.may_swap:
        return "it may not swap"
    if slot.job_facts.parallel:
        return "that ends a parallel job"
    if slot.runs_once:
        return None
    if slot.backfill:
        return "a backfill job would keep primary jobs out"
    if slot.job_facts.is_timed:
        return "that counts against its allowed run time"
    return "it is the oldest job, and did not fit even alone" if slot.name == oldest(now) else None


def oldest(now: Situation) -> str | None:
    """It always runs, so that the node makes progress."""
    return next((slot.name for slot in _oldest_first(now, among=now.tracks) if not slot.backfill), None)


def _oldest_first(now: Situation, among: Collection[str]) -> list[Slot]:
    """Many jobs start in one second. Their slots then give the order."""
    slots = (slot for slot in now.sample.slots or () if slot.name in among)
    return sorted(slots, key=lambda slot: now.tracks[slot.name].started_steady_s)


def spared(now: Situation) -> str | None:
    """The job that goes last, whatever its rank. There is one only where others could be paused for it."""
    return oldest(now) if now.swap.room_mib else None


def resume(before: Pauses, now: Situation) -> Pauses:
    """Oldest first, and none passes another unless it must run."""
    pauses = {name: _watched(pause, now) for name, pause in before.items() if pause.victim.is_there(now)}
    waiting, is_next = set(lasting(pauses)), True
    for slot in _oldest_first(now, among=waiting):
        is_next = is_next and _has_waited(pauses[slot.name], now) and _fits(slot, waiting, now)
        if is_next or not now.settings.pauses or _must_run(slot, now):
            pauses[slot.name] = pauses[slot.name]._replace(resumed_steady_s=now.steady_s)
            waiting.remove(slot.name)
    return pauses


def overdue(pauses: Pauses, now: Situation) -> list[Victim]:
    """The paused jobs that are to be evicted after all."""
    limit_s, found = now.settings.knobs.pause_limit_s, []
    for slot in now.sample.slots or ():
        pause = pauses.get(slot.name)
        if pause is None or not pause.lasts or slot.runs_once:
            continue
        if now.steady_s - pause.victim.named_steady_s >= limit_s:
            why = f"it had waited {limit_s:g} s, which is HAWKEYE_MEM_PAUSE_LIMIT"
        elif now.steady_s - pause.resident_steady_s >= STUCK_S:
            why = "its memory stayed in RAM"
        else:
            continue
        found.append(pause.victim._replace(named_steady_s=now.steady_s, not_paused_since=why))
    return found


def _has_waited(pause: Pause, now: Situation) -> bool:
    """Room that a running job has only just given up, it may soon want back."""
    waited_s = now.steady_s - pause.victim.named_steady_s
    return waited_s >= SHORTEST_S << min(max(0, pause.times - 1), _MOST_DOUBLINGS)


def _fits(slot: Slot, waiting: set[str], now: Situation) -> bool:
    """With less to spare, any drift would pause it again."""
    resumed = now.with_paused(waiting - {slot.name})
    keep_mib = now.thresholds.reserve_mib + 2 * now.thresholds.notable_mib
    return paging.shortfall_mib(resumed, keep_mib) <= 0


def _must_run(slot: Slot, now: Situation) -> bool:
    """One that cannot run again was paused as the last resort, and waits until it fits by itself."""
    if slot.name != oldest(now):
        return False
    if not slot.runs_once:
        return True
    alone = now.with_paused(now.tracks.keys() - {slot.name})
    return alone.available_mib >= now.thresholds.reserve_mib


def _watched(pause: Pause, now: Situation) -> Pause:
    mib, least_mib = now.tracks[pause.victim.slot_name].used_mib, now.thresholds.notable_mib
    has_shrunk = mib < least_mib or mib <= pause.resident_mib - least_mib
    if has_shrunk or not signs.thrashing(now.health.limit.mib, now.pressure, now.thresholds):
        return pause._replace(resident_mib=mib, resident_steady_s=now.steady_s)
    return pause
