"""Name the jobs that go back to the queue, and follow them until they have gone."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.eviction import causes, victims
from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.forecast import Forecast, Level, forecast, recent_levels
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.eviction.victims import Candidate, Group
from hawkeye_mem.decisions.health.pressure import WINDOW_S

WARY_S = 600
CLOSED_S = 5
MOST_VACATE_S = 60  # the node takes no job meanwhile
_PATIENCE_S = 30  # a victim that is still there this long after its time is no longer counted on
# The forecast says nothing of these: the harm is being done, or a job is about to take much at once.
_URGENT = (Cause.THRASHING, Cause.DISPLACED, Cause.BACKFILL)


class RoomFor(enum.Enum):
    """Whom an eviction makes room for."""

    OWNER = "the person at the desktop"
    PROGRAMS = "programs outside HTCondor"
    LENDERS = "other jobs that took back what they had lent"
    JOBS = "other jobs"
    RUNAWAY = "jobs that kept to their requests, which it had not"


class Victim(NamedTuple):
    slot_name: str
    job_id: str | None
    job_start_s: int | None
    named_steady_s: float
    cause: Cause
    available_mib: int
    used_mib: int
    room_for: RoomFor | None = None
    chosen_since: str = ""

    @property
    def reason(self) -> str:
        """For the job's own log, and ours."""
        cause = {
            Cause.SHORTAGE: f"the machine had only {self.available_mib} MB available",
            Cause.FALL: f"the machine had {self.available_mib} MB available, and that was falling fast",
            Cause.HEADROOM: f"the machine had {self.available_mib} MB available, too little to go on lending",
            Cause.THRASHING: f"the machine was thrashing, with {self.available_mib} MB available",
            Cause.DISPLACED: f"other programs had left only {self.available_mib} MB for it to start in",
            Cause.BACKFILL: "a job on a primary slot needed this backfill job's memory",
        }[self.cause]
        room_for = f", and made room for {self.room_for.value}" if self.room_for else ""
        chosen = f"; it was chosen since {self.chosen_since}" if self.chosen_since else ""
        return f"{cause}; the job used {self.used_mib} MB{room_for}{chosen}"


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


def evict(before: Evictions, now: Situation) -> Evictions:
    levels = recent_levels(before.levels, now)
    still_there = [victim for victim in before.victims if _is_running(victim, now)]
    ahead = forecast(now, levels)
    new = _new_victims(before, still_there, now, ahead)
    named = (*still_there, *new)

    last_s = now.steady_s if named else before.last_steady_s
    wariness = _wariness_after(before.wariness, new, now) if new else before.wariness
    if wariness and not named and _is_over(wariness, now.steady_s - (last_s or 0), now):
        wariness = None
    return Evictions(
        victims=named,
        total=before.total + len(new),
        last_steady_s=last_s,
        wariness=wariness,
        closure=_closure(before.closure, _awaited(named, before, now), now),
        levels=levels,
        vacate_s=_vacate_s(named, now, ahead),
    )


def order(now: Situation) -> list[Candidate]:
    """In which the jobs would go in a shortage."""
    uses_mib = {name: max(victims.LEAST_MIB, track.used_mib) for name, track in now.tracks.items()}
    need = Need(Cause.SHORTAGE, victims.LEAST_MIB, uses_mib)
    return victims.in_order(victims.candidates(now, need), need.mib)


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
    # Rates cover the last ten seconds, so they show the effect of an eviction only after that.
    rates_are_current = before.last_steady_s is None or now.steady_s - before.last_steady_s > WINDOW_S
    need = (
        (causes.thrashing(now, ahead) if rates_are_current else None)
        or causes.shortage(now, ahead)
        or causes.headroom(now)
        or causes.displaced_start(now)
        or causes.displaced_backfill(now)
    )
    if need is None:
        return []
    taken = {victim.slot_name for victim in named}
    candidates = [each for each in victims.candidates(now, need) if each.slot.name not in taken]
    coming_mib = sum(ahead.use_mib(victim.slot_name, now) for victim in _awaited(named, before, now))
    if coming_mib + sum(each.frees_mib for each in candidates) < need.least_mib:
        return []
    return [_victim(each, need.cause, now) for each in victims.choose(candidates, need.mib - coming_mib)]


def _victim(chosen: Candidate, cause: Cause, now: Situation) -> Victim:
    use = now.sample.use_of(chosen.slot)
    return Victim(
        slot_name=chosen.slot.name,
        job_id=chosen.slot.job_id,
        job_start_s=chosen.slot.job_start_s,
        named_steady_s=now.steady_s,
        cause=cause,
        available_mib=now.available_mib,
        used_mib=use.taken_mib if use else now.tracks[chosen.slot.name].used_mib,
        room_for=_room_for(chosen, now),
        chosen_since=chosen.why,
    )


def _room_for(chosen: Candidate, now: Situation) -> RoomFor:
    if chosen.group is Group.OVER_REQUEST and chosen.slot.memory_mib:
        return RoomFor.RUNAWAY
    # Starters are outside their jobs too, and lending brings many more of them.
    if now.outside_growth_mib >= (
        now.thresholds.low_mib if now.lending.lent_mib else now.thresholds.notable_mib
    ):
        desktop = now.sample.desktop
        is_owner = now.sample.logins.user_count and desktop and 2 * desktop.memory_mib > now.outside_mib
        return RoomFor.OWNER if is_owner else RoomFor.PROGRAMS
    return RoomFor.LENDERS if now.lending.lent_mib else RoomFor.JOBS


def _closure(before: Closure | None, awaited: Sequence[Victim], now: Situation) -> Closure | None:
    still_grows = before and now.outside_mib - before.outside_mib >= now.thresholds.notable_mib
    if still_grows or awaited:
        return Closure(now.steady_s + CLOSED_S, now.outside_mib)
    return before if before and now.steady_s < before.until_steady_s else None


def _awaited(named: Sequence[Victim], before: Evictions, now: Situation) -> list[Victim]:
    patience_s = before.vacate_s + _PATIENCE_S
    return [victim for victim in named if now.steady_s - victim.named_steady_s < patience_s]


def _is_running(victim: Victim, now: Situation) -> bool:
    track = now.tracks.get(victim.slot_name)
    return track is not None and track.is_of(victim.job_id, victim.job_start_s)
