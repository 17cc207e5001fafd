"""Follow the jobs that were named to be paused or evicted, from one sample to the next."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType
from typing import NamedTuple

from hawkeye_mem.decisions.eviction import causes, choice, pauses, turns, victims
from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.forecast import Forecast, Reading, forecast, recent_readings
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
_URGENT = (Cause.THRASHING, Cause.BACKFILL)


class Closure(NamedTuple):
    """A time after an eviction in which no job starts, because another program is still growing."""

    until_steady_s: float
    outside_mib: int


class Wariness(NamedTuple):
    """A state after an eviction in which every job needs room, so that the evicted job stays away."""

    request_mib: int  # the largest that was evicted
    calm_outside_mib: int | None = None  # if other programs took the memory: at this, they have given it back


class Evictions(NamedTuple):
    victims: tuple[Victim, ...] = ()  # named, and not gone yet
    total: int = 0
    last_steady_s: float | None = None  # when a victim was last seen
    wariness: Wariness | None = None
    closure: Closure | None = None
    readings: tuple[Reading, ...] = ()  # for the next forecast
    vacate_s: int = 0  # what the victims may take between their signal and their end
    pauses: Pauses = MappingProxyType({})

    @property
    def paused(self) -> dict[str, Pause]:
        return pauses.lasting(self.pauses)

    @property
    def closes(self) -> bool:
        """Whether no job may start. While a job is paused, any room is that job's."""
        return bool(self.closure or self.paused)

    def is_settling(self, steady_s: float) -> bool:
        """Whether the rates still include the time before the last eviction or pause."""
        return self.last_steady_s is not None and steady_s - self.last_steady_s <= WINDOW_S


def evict(before: Evictions, now: Situation) -> Evictions:
    """The state after this sample, with any jobs that it names."""
    still_there = tuple(victim for victim in before.victims if victim.is_there(now))
    state = before._replace(victims=still_there, pauses=pauses.follow(before.pauses, now))
    if not now.settings.evicts:
        return state._replace(victims=(), closure=None)
    now = now.with_halted(pauses.halted(state.pauses, now))
    state = state._replace(readings=recent_readings(state.readings, now))
    ahead = Forecast(now.available_mib, {}) if now.swap.takes_growth else forecast(now, state.readings)

    to_pause, to_evict = _choose_jobs(state, now, ahead)
    return _with_named(state, to_pause, to_evict, now, ahead)


def order(now: Situation, paused: Pauses = MappingProxyType({})) -> list[Candidate]:
    """The jobs in the order in which they would go in a shortage."""
    need = Need(Cause.SHORTAGE, victims.LEAST_MIB, dict.fromkeys(now.tracks, victims.LEAST_MIB))
    last = _spared(paused, now)
    in_order = victims.in_order(victims.candidates(now, need), need.mib)
    return sorted(in_order, key=lambda each: each.slot.name == last)


def _spared(paused: Pauses, now: Situation) -> str | None:
    """The job that goes last, whatever its rank. There is one only where others could be paused for it."""
    return pauses.oldest(paused, now) if now.swap.room_mib else None


def _choose_jobs(state: Evictions, now: Situation, ahead: Forecast) -> tuple[list[Victim], list[Victim]]:
    """The jobs to pause, and the jobs to evict."""
    if overdue := pauses.overdue(state.pauses, now):
        return [], overdue
    to_pause: list[Victim] = []
    to_evict: list[Victim] = []
    oldest, awaited = _spared(state.pauses, now), _awaited(state, now)
    named = [victim.slot_name for victim in state.victims]
    rates_are_current = not state.is_settling(now.steady_s) and not turns.others_settle(now)
    if need := causes.first_need(now, ahead, rates_are_current):
        coming_mib = sum(ahead.use_mib(victim.slot_name, now) for victim in awaited)
        to_pause, to_evict = choice.choose_jobs(need, now, oldest, named, coming_mib)
    if not to_evict and not awaited:
        after = now.with_halted({*now.halted, *(each.slot_name for each in to_pause)}) if to_pause else now
        to_pause += choice.pause_ahead(after, left_out=[oldest, *named])
    return to_pause, to_evict


def _with_named(
    state: Evictions, to_pause: Sequence[Victim], to_evict: Sequence[Victim], now: Situation, ahead: Forecast
) -> Evictions:
    paused = {**state.pauses, **{victim.slot_name: Pause(victim) for victim in to_pause}}
    for victim in to_evict:
        paused.pop(victim.slot_name, None)
    state = state._replace(
        victims=(*state.victims, *to_evict), total=state.total + len(to_evict), pauses=paused
    )
    if state.victims or to_pause:
        state = state._replace(last_steady_s=now.steady_s)
    return state._replace(
        wariness=_wariness(state, to_evict, now),
        closure=_closure(state, now),
        vacate_s=_vacate_s(state.victims, now, ahead),
    )


def _wariness(state: Evictions, new: Sequence[Victim], now: Situation) -> Wariness | None:
    before = state.wariness
    if not new:
        is_over = (
            before and not state.victims and _is_over(before, now.steady_s - (state.last_steady_s or 0), now)
        )
        return None if is_over else before
    asked_mib = {slot.name: slot.asked_mib for slot in now.job_slots}
    request_mib = max(asked_mib[victim.slot_name] or victim.used_mib for victim in new)
    is_for_programs = any(victim.room_for in (RoomFor.OWNER, RoomFor.PROGRAMS) for victim in new)
    calm_mib = now.outside_mib - now.outside_growth_mib // 2 if is_for_programs else None
    if before is None:
        return Wariness(request_mib, calm_mib)
    return Wariness(max(request_mib, before.request_mib), before.calm_outside_mib or calm_mib)


def _is_over(wariness: Wariness, quiet_s: float, now: Situation) -> bool:
    """Whether the node can stop requiring room after an eviction."""
    if wariness.calm_outside_mib is None:
        return quiet_s >= WARY_S
    # A full node may never have room for the evicted request, so the programs' end is enough too.
    would_fit = now.spare_mib >= wariness.request_mib
    return now.outside_mib <= wariness.calm_outside_mib or (would_fit and quiet_s >= WARY_S)


def _vacate_s(named: Sequence[Victim], now: Situation, ahead: Forecast) -> int:
    """The time that the victims may take to save their work, counted from their signal."""
    if not named or ahead.to_spare_s <= 0 or any(victim.cause in _URGENT for victim in named):
        return 0
    waited_s = now.steady_s - named[-1].named_steady_s
    return int(min(MOST_VACATE_S, waited_s + ahead.to_spare_s))


def _closure(state: Evictions, now: Situation) -> Closure | None:
    before = state.closure
    still_grows = before and now.outside_mib - before.outside_mib >= now.thresholds.notable_mib
    if still_grows or _awaited(state, now):
        return Closure(now.steady_s + CLOSED_S, now.outside_mib)
    return before if before and now.steady_s < before.until_steady_s else None


def _awaited(state: Evictions, now: Situation) -> list[Victim]:
    """The victims that we still expect to go."""
    patience_s = state.vacate_s + _PATIENCE_S
    return [victim for victim in state.victims if now.steady_s - victim.named_steady_s < patience_s]
