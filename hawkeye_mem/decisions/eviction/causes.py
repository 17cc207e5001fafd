"""When jobs are sent back to the queue, and how much must be freed. docs/rules.md states the rules."""

from __future__ import annotations

import enum
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import attr

from hawkeye_mem.decisions.eviction import victims
from hawkeye_mem.decisions.eviction.forecast import Forecast
from hawkeye_mem.decisions.eviction.victims import Candidate, Rank
from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.pressure import WINDOW_S
from hawkeye_mem.decisions.health.signs import little_mib
from hawkeye_mem.decisions.jobs.lessons import Lessons
from hawkeye_mem.decisions.jobs.tracks import Track, request_mib
from hawkeye_mem.decisions.offers.admission import Demand, not_yet_used_mib
from hawkeye_mem.sample import Sample

GUARD_S = 600  # after an eviction, every job needs room for at least this long
PAUSE_S = 5
_PATIENCE_S = 30  # a victim that is still there by then is no longer counted on


class Cause(enum.Enum):
    SHORTAGE = "shortage"
    FALL = "fall"
    THRASHING = "thrashing"
    DISPLACED = "displaced"  # other programs hold what a starting job is about to take
    BACKFILL = "backfill"  # a primary job was promised a backfill job's memory


class Sake(enum.Enum):
    """Whom an eviction makes room for."""

    OWNER = "the person at the desktop"
    PROGRAMS = "programs outside HTCondor"
    LENDERS = "other jobs that took back what they had lent"
    JOBS = "other jobs"
    RUNAWAY = "jobs that kept to their requests, which it had not"


class Victim(NamedTuple):
    slot_name: str
    identity: tuple[str | None, int | None]  # JobId and JobStart
    named_steady_s: float
    cause: Cause
    available_mib: int
    used_mib: int
    sake: Sake | None = None


class Pause(NamedTuple):
    """What an eviction frees is offered to nobody while the program that needed it is still growing."""

    until_steady_s: float
    outside_mib: int


@attr.frozen
class Evictions:
    victims: tuple[Victim, ...] = ()  # named, and not gone yet
    count: int = 0
    last_steady_s: float | None = None  # when a victim was last seen
    guard_mib: int = 0  # the largest evicted request, for as long as it must not come back without room
    pause: Pause | None = None


class Situation(NamedTuple):
    sample: Sample
    limit: Limit
    reserve_mib: int
    outside_mib: int  # held by all but the jobs
    is_thrashing: bool
    forecast: Forecast
    demands: Sequence[Demand]
    tracks: Mapping[str, Track]
    lessons: Lessons
    settle_s: float


def evict(before: Evictions, now: Situation) -> Evictions:
    steady_s = now.sample.counters.steady_s
    named = tuple(victim for victim in before.victims if _is_running(victim, now.tracks))
    cause, chosen = _new_victims(before, named, now)
    for each in chosen:
        track = now.tracks[each.slot.name]
        figures = now.limit.mib, track.used_mib
        named += (Victim(each.slot.name, track.identity, steady_s, cause, *figures, _sake(each, now)),)

    last_s = steady_s if named else before.last_steady_s
    guard_mib = max([before.guard_mib, *(request_mib(each.slot) or each.frees_mib for each in chosen)])
    if last_s is not None and steady_s - last_s >= GUARD_S and _unpromised_mib(now) >= guard_mib:
        guard_mib = 0
    return Evictions(named, before.count + len(chosen), last_s, guard_mib, _pause(before.pause, named, now))


def _sake(victim: Candidate, now: Situation) -> Sake:
    if victim.rank is Rank.OVER_REQUEST and victim.slot.memory_mib:
        return Sake.RUNAWAY
    if any(_outside_grew(now, track) for track in now.tracks.values()):
        desktop = now.sample.desktop
        is_owner = now.sample.logins.user_count and desktop and 2 * desktop.memory_mib > now.outside_mib
        return Sake.OWNER if is_owner else Sake.PROGRAMS
    return Sake.LENDERS if any(demand.lent_mib for demand in now.demands) else Sake.JOBS


def _pause(before: Pause | None, named: Sequence[Victim], now: Situation) -> Pause | None:
    steady_s = now.sample.counters.steady_s
    still_grows = before and now.outside_mib - before.outside_mib >= now.limit.notable_change_mib
    if still_grows or _awaited(named, steady_s):
        return Pause(steady_s + PAUSE_S, now.outside_mib)
    return before if before and steady_s < before.until_steady_s else None


def _awaited(named: Sequence[Victim], steady_s: float) -> list[Victim]:
    return [victim for victim in named if steady_s - victim.named_steady_s < _PATIENCE_S]


def _is_running(victim: Victim, tracks: Mapping[str, Track]) -> bool:
    return victim.slot_name in tracks and tracks[victim.slot_name].identity == victim.identity


def _new_victims(before: Evictions, named: Sequence[Victim], now: Situation) -> tuple[Cause, list[Candidate]]:
    steady_s = now.sample.counters.steady_s
    # Several loans can be called in at once, so a node that lends defends its whole reserve.
    floor_mib = now.reserve_mib if any(demand.lent_mib for demand in now.demands) else now.reserve_mib // 2
    coming_mib = sum(
        now.tracks[victim.slot_name].used_mib + now.forecast.growth_mib.get(victim.slot_name, 0)
        for victim in _awaited(named, steady_s)
    )
    # Rates cover the last ten seconds, so they show the effect of an eviction only after that.
    rates_are_current = before.last_steady_s is None or steady_s - before.last_steady_s > WINDOW_S
    if now.is_thrashing and rates_are_current and _something_grew(now):
        cause, present_mib = Cause.THRASHING, max(1, little_mib(now.limit) - now.limit.mib)
    elif now.limit.mib < floor_mib:
        cause, present_mib = Cause.SHORTAGE, floor_mib - now.limit.mib
    elif now.forecast.available_mib < floor_mib:
        cause, present_mib = Cause.FALL, 0
    elif displaced := _displaced_young_jobs(named, now, floor_mib - coming_mib):
        return Cause.DISPLACED, displaced
    else:
        return Cause.BACKFILL, _displaced_backfill(named, now, coming_mib)

    candidates = _candidates(named, now, now.forecast.growth_mib)
    could_free_mib = coming_mib + sum(each.frees_mib for each in candidates)
    if could_free_mib < max(present_mib, now.limit.notable_change_mib):
        return cause, []
    need_mib = max(present_mib, floor_mib - now.forecast.available_mib)
    return cause, victims.choose(candidates, need_mib - coming_mib)


def _displaced_young_jobs(named: Sequence[Victim], now: Situation, floor_mib: int) -> list[Candidate]:
    """A starting job can take its memory faster than an eviction lands. Its batch shows how much it will."""
    if _unpromised_mib(now) >= 0:
        return []
    steady_s, peaks_mib, owed_mib = now.sample.counters.steady_s, now.lessons.peaks_mib(now.tracks), {}
    taken = {victim.slot_name for victim in named}
    for demand in now.demands:
        name = demand.slot.name
        track = now.tracks.get(name)
        if track and name not in taken and _outside_grew(now, track):
            expected_mib = min(demand.promised_mib, peaks_mib[name])
            if (
                steady_s - (track.begun_steady_s or steady_s) < now.settle_s
                and 2 * track.peak_mib < expected_mib
            ):
                owed_mib[name] = expected_mib - track.used_mib
    starting = [each for each in _candidates(named, now, owed_mib) if each.slot.name in owed_mib]
    return victims.choose(starting, floor_mib + sum(owed_mib.values()) - now.limit.mib)


def _displaced_backfill(named: Sequence[Victim], now: Situation, coming_mib: int) -> list[Candidate]:
    """They go as soon as their memory is promised, since the primary job may take it at once."""
    primary = [demand for demand in now.demands if not demand.slot.backfill]
    if len(primary) == len(now.demands):
        return []
    owed_mib = not_yet_used_mib(primary)
    need_mib = min(owed_mib, owed_mib + now.reserve_mib - now.limit.mib) - coming_mib
    return victims.choose(
        [each for each in _candidates(named, now, {}) if each.rank is Rank.BACKFILL], need_mib
    )


def _candidates(named: Sequence[Victim], now: Situation, growths_mib: Mapping[str, int]) -> list[Candidate]:
    taken, found = {victim.slot_name for victim in named}, []
    for slot in now.sample.slots or ():
        track = now.tracks.get(slot.name)
        # The ad names a job by its start, which must lie before the sample.
        if track and slot.name not in taken and 0 < (slot.job_start_s or 0) < (now.sample.time_s or 0):
            growth_mib, times = growths_mib.get(slot.name, 0), now.lessons.times_evicted(track)
            found.append(victims.candidate(slot, track, growth_mib, times, now.sample.counters.steady_s))
    return [each for each in found if each]


def _unpromised_mib(now: Situation) -> int:
    return now.limit.mib - now.reserve_mib - not_yet_used_mib(now.demands)


def _something_grew(now: Situation) -> bool:
    """On a node that is merely full, paging is some job's own affair, inside its limit."""
    return _unpromised_mib(now) < 0 or any(_outside_grew(now, track) for track in now.tracks.values())


def _outside_grew(now: Situation, track: Track) -> bool:
    return now.outside_mib - track.outside_at_start_mib >= now.limit.notable_change_mib
