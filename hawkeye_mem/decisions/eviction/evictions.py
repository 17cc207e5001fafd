"""Name the jobs that are paused or go back to the queue, and follow them until they have gone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from types import MappingProxyType
from typing import NamedTuple

from hawkeye_mem.decisions.eviction import causes, naming, pauses, turns, victims
from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.forecast import Forecast, Level, forecast, recent_levels
from hawkeye_mem.decisions.eviction.naming import RoomFor, Victim
from hawkeye_mem.decisions.eviction.pauses import Pause, Pauses
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.eviction.victims import Candidate
from hawkeye_mem.decisions.health.pressure import WINDOW_S

WARY_S = 600
CLOSED_S = 5
MOST_VACATE_S = 60  # the node takes no job meanwhile
_PATIENCE_S = 30  # a victim that is still there this long after its time is no longer counted on
# The forecast says nothing of these: the harm is being done, or a job is about to take much at once.
_URGENT = (Cause.THRASHING, Cause.DISPLACED, Cause.BACKFILL)
_OF_THE_HOST = (Cause.SHORTAGE, Cause.FALL, Cause.THRASHING)  # its other startds see these too


class Closure(NamedTuple):
    """What an eviction frees is room for nobody while the program that needed it is still growing."""

    until_steady_s: float
    outside_mib: int


class Wariness(NamedTuple):
    """After an eviction every job needs room, so that the evicted one does not come straight back."""

    request_mib: int  # the largest that was evicted
    calm_outside_mib: int | None = None  # if other programs took the memory: at this, they have given it back


class Evictions(NamedTuple):
    victims: tuple[Victim, ...] = ()  # named, and not gone yet
    total: int = 0
    last_steady_s: float | None = None  # when a victim was last seen
    wariness: Wariness | None = None
    closure: Closure | None = None
    levels: tuple[Level, ...] = ()  # for the next forecast
    vacate_s: int = 0  # what the victims may take between their signal and their end
    pauses: Pauses = MappingProxyType({})

    @property
    def paused(self) -> dict[str, Pause]:
        return pauses.lasting(self.pauses)

    @property
    def closes(self) -> bool:
        """No job starts while one is paused, since the room is that job's."""
        return bool(self.closure or self.paused)

    def is_settling(self, steady_s: float) -> bool:
        """Rates cover the last ten seconds, so they show the effect of an eviction only after that."""
        return self.last_steady_s is not None and steady_s - self.last_steady_s <= WINDOW_S


def evict(before: Evictions, now: Situation) -> Evictions:
    still_there = [victim for victim in before.victims if victim.is_there(now)]
    known = pauses.resume(before.pauses, now)
    if not now.settings.evicts:
        return before._replace(victims=(), closure=None, pauses=known)
    now = now.with_paused(pauses.lasting(known))
    levels = recent_levels(before.levels, now)
    ahead = Forecast(now.available_mib, {}) if now.swap.takes_growth else forecast(now, levels)
    new = pauses.overdue(known, now)
    chosen = [] if new else _new_victims(before, still_there, now, ahead)
    begun = {}
    for victim in chosen:
        if now.settings.pauses and victim.not_paused_since is None:
            begun[victim.slot_name] = pauses.begin(victim, known, now)
        else:
            new.append(victim)
    named = (*still_there, *new)
    going = {victim.slot_name for victim in named}
    awaited = _awaited(named, before, now)
    if not awaited:
        after = now.with_paused({*now.paused, *begun}) if begun else now
        for victim in _paused_ahead(after, going):
            begun[victim.slot_name] = pauses.begin(victim, known, now)

    last_s = now.steady_s if named or begun else before.last_steady_s
    wariness = _wariness_after(before.wariness, new, now) if new else before.wariness
    if wariness and not named and _is_over(wariness, now.steady_s - (last_s or 0), now):
        wariness = None
    return Evictions(
        victims=named,
        total=before.total + len(new),
        last_steady_s=last_s,
        wariness=wariness,
        closure=_closure(before.closure, awaited, now),
        levels=levels,
        vacate_s=_vacate_s(named, now, ahead),
        pauses={name: pause for name, pause in {**known, **begun}.items() if name not in going},
    )


def order(now: Situation) -> list[Candidate]:
    """In which the jobs would go in a shortage."""
    sizes_mib = {name: max(victims.LEAST_MIB, now.size_mib(name)) for name in now.tracks}
    need = Need(Cause.SHORTAGE, victims.LEAST_MIB, sizes_mib)
    last = pauses.spared(now)
    in_order = victims.in_order(victims.candidates(now, need), need.mib)
    return sorted(in_order, key=lambda each: each.slot.name == last)


def _wariness_after(before: Wariness | None, new: Sequence[Victim], now: Situation) -> Wariness:
    asked_mib = {demand.slot.name: demand.slot.asked_mib for demand in now.demands}
    request_mib = max(asked_mib[victim.slot_name] or victim.used_mib for victim in new)
    is_for_programs = any(victim.room_for in (RoomFor.OWNER, RoomFor.PROGRAMS) for victim in new)
    calm_mib = now.outside_mib - now.outside_growth_mib // 2 if is_for_programs else None
    if before is None:
        return Wariness(request_mib, calm_mib)
    return Wariness(max(request_mib, before.request_mib), before.calm_outside_mib or calm_mib)


def _is_over(wariness: Wariness, quiet_s: float, now: Situation) -> bool:
    """It ends with its cause, since a full node, or one with a large request, may never have the room."""
    if wariness.calm_outside_mib is None:
        return quiet_s >= WARY_S
    would_fit = now.spare_mib >= wariness.request_mib
    return now.outside_mib <= wariness.calm_outside_mib or (would_fit and quiet_s >= WARY_S)


def _vacate_s(named: Sequence[Victim], now: Situation, ahead: Forecast) -> int:
    """Each sample decides anew, so a fall that begins or quickens cuts the time short."""
    if not named or ahead.to_spare_s <= 0 or any(victim.cause in _URGENT for victim in named):
        return 0
    waited_s = now.steady_s - named[-1].named_steady_s
    return int(min(MOST_VACATE_S, waited_s + ahead.to_spare_s))


def _new_victims(before: Evictions, named: Sequence[Victim], now: Situation, ahead: Forecast) -> list[Victim]:
    rates_are_current = not before.is_settling(now.steady_s) and not turns.others_settle(now)
    need = causes.first_need(now, ahead, rates_are_current)
    if need is None:
        return []
    taken = {victim.slot_name for victim in named}
    # A paused job goes only to free its swap.
    candidates = [
        each
        for each in victims.candidates(now, need)
        if each.slot.name not in taken
        and (each.slot.name not in now.paused or pauses.obstacle(each.slot, now))
    ]
    coming_mib = sum(ahead.use_mib(victim.slot_name, now) for victim in _awaited(named, before, now))
    if need.cause in _OF_THE_HOST:
        coming_mib += turns.freed_by_others_mib(now)
    if coming_mib + sum(each.frees_mib for each in candidates) < need.least_mib:
        return []
    chosen = _sparing_the_oldest(candidates, need, coming_mib, now)
    return [_victim(each, need.cause, now) for each in chosen]


def _paused_ahead(now: Situation, going: Collection[str]) -> list[Victim]:
    """A pause loses no work, so a large job does not go in place of several younger ones."""
    need = causes.slow_paging(now)
    if need is None:
        return []
    left_out = {pauses.oldest(now), *now.paused, *going}
    need_mib, chosen = need.mib - turns.freed_by_others_mib(now), []
    for each in victims.in_order(victims.candidates(now, need), victims.LEAST_MIB):
        if need_mib > 0 and each.slot.name not in left_out and not pauses.obstacle(each.slot, now):
            chosen.append(naming.name(each, need.cause, now))
            need_mib -= each.frees_mib
    return chosen


def _sparing_the_oldest(
    candidates: Sequence[Candidate], need: Need, coming_mib: int, now: Situation
) -> list[Candidate]:
    """Where jobs can be paused, it goes only if the machine would be starved with that job alone."""
    spared = pauses.spared(now)
    others = [each for each in candidates if each.slot.name != spared]
    left_mib = now.available_mib + coming_mib + sum(each.frees_mib for each in others)
    is_spared = left_mib >= now.thresholds.floor_mib
    return victims.choose(others if is_spared else candidates, need.mib - coming_mib)


def _victim(chosen: Candidate, cause: Cause, now: Situation) -> Victim:
    obstacle = pauses.obstacle(chosen.slot, now) if now.settings.pauses else None
    return naming.name(chosen, cause, now)._replace(not_paused_since=obstacle)


def _closure(before: Closure | None, awaited: Sequence[Victim], now: Situation) -> Closure | None:
    still_grows = before and now.outside_mib - before.outside_mib >= now.thresholds.notable_mib
    if still_grows or awaited:
        return Closure(now.steady_s + CLOSED_S, now.outside_mib)
    return before if before and now.steady_s < before.until_steady_s else None


def _awaited(named: Sequence[Victim], before: Evictions, now: Situation) -> list[Victim]:
    patience_s = before.vacate_s + _PATIENCE_S
    return [victim for victim in named if now.steady_s - victim.named_steady_s < patience_s]
