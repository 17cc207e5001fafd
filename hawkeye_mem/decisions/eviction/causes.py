"""When memory must be freed, and how much. docs/rules.md states the rules."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.eviction import paging
from hawkeye_mem.decisions.eviction.forecast import Forecast
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.health import signs
from hawkeye_mem.decisions.room.set_aside import not_yet_used_mib


class Cause(str, enum.Enum):
    SHORTAGE = "shortage"
    FALL = "fall"
    HEADROOM = "headroom"  # too little is left for a lender to take back what it lent
    THRASHING = "thrashing"
    DISPLACED = "displaced"  # other programs hold what a starting job is about to take
    BACKFILL = "backfill"  # a primary job was given a backfill job's memory
    PAGING = "paging"  # only for a pause: the running jobs would stall while swap takes pages


class Need(NamedTuple):
    cause: Cause
    mib: int  # to be freed
    frees_mib: Mapping[str, int]  # the jobs that may go for it, by slot name, and what each would free
    least_mib: int = 0  # if all of them together free less, evicting them is of no use


def first_need(now: Situation, ahead: Forecast, rates_are_current: bool) -> Need | None:
    need = (_thrashing(now, ahead) if rates_are_current else None) or _shortage(now, ahead)
    if need is None and not now.swap.takes_growth:
        need = _headroom(now) or _displaced_start(now)
    return need or _displaced_backfill(now)


def slow_paging(now: Situation) -> Need | None:
    """This is no cause for an eviction, since the growth that it expects may never come."""
    is_full = now.health.limit.mib < now.defended_mib or now.paused
    if not now.swap.takes_growth or not is_full:
        return None
    need_mib = paging.shortfall_mib(now, now.defended_mib)
    if need_mib <= 0:
        return None
    return Need(Cause.PAGING, need_mib, {name: paging.relief_mib(name, now) for name in now.tracks})


def _thrashing(now: Situation, ahead: Forecast) -> Need | None:
    if not signs.thrashing(now.available_mib, now.pressure, now.thresholds):
        return None
    # Where jobs swap, their pages count as if they had arrived, and the way there is no thrashing.
    is_swapping_in = (now.pressure.swap_in_mib_per_s or 0) >= signs.RETURNING_MIB_PER_S
    only_returns = is_swapping_in and (now.pressure.swap_out_mib_per_s or 0) < signs.SWAP_IN_MIB_PER_S
    if now.swap.takes_growth and (only_returns or now.leaving_mib >= now.thresholds.notable_mib):
        return None
    # On a node that is merely full, paging is some job's own affair, inside its limit.
    if now.spare_mib >= 0 and not now.outside_grew:
        return None
    return _lack(Cause.THRASHING, max(1, now.thresholds.low_mib - now.available_mib), now, ahead)


def _shortage(now: Situation, ahead: Forecast) -> Need | None:
    if now.available_mib < now.defended_mib:
        return _lack(Cause.SHORTAGE, now.defended_mib - now.available_mib, now, ahead)
    if ahead.available_mib < now.defended_mib:
        return _lack(Cause.FALL, 0, now, ahead)
    return None


def _lack(cause: Cause, present_mib: int, now: Situation, ahead: Forecast) -> Need:
    return Need(
        cause,
        mib=max(present_mib, now.defended_mib - ahead.available_mib),
        frees_mib={name: ahead.use_mib(name, now) for name in now.tracks},
        least_mib=max(present_mib, now.thresholds.notable_mib),
    )


def _headroom(now: Situation) -> Need | None:
    """A lender can take its memory back faster than an eviction lands, so there must be room for that."""
    need_mib = now.thresholds.reserve_mib + now.lending.headroom_mib - now.available_mib
    if need_mib <= 0 or not now.lending.headroom_mib:
        return None
    used_mib = {name: track.used_mib for name, track in now.tracks.items()}
    return Need(Cause.HEADROOM, need_mib, used_mib, least_mib=need_mib // 2)


def _displaced_start(now: Situation) -> Need | None:
    """A starting job can take its memory faster than an eviction lands, so it goes before it does."""
    if now.spare_mib >= 0:
        return None
    measured = [each for each in now.demands if each.slot.name in now.tracks and now.sample.use_of(each.slot)]
    # It is expected to use as much of its request as the fullest job here does.
    peaks_and_requests = ((now.tracks[each.slot.name].peak_mib, each.slot.asked_mib) for each in measured)
    share = max((peak_mib / asked_mib for peak_mib, asked_mib in peaks_and_requests if asked_mib), default=0)
    expected_mib, owed_mib = {}, 0
    for demand in measured:
        track, mib = now.tracks[demand.slot.name], min(demand.set_aside_mib, int(share * demand.held_mib))
        is_starting = track.age_s(now.steady_s) < now.settings.knobs.settle_s and 2 * track.peak_mib < mib
        if is_starting and now.outside_grew_under(track):
            expected_mib[demand.slot.name] = mib
            owed_mib += mib - track.used_mib
    need_mib = now.defended_mib + owed_mib - now.available_mib
    return Need(Cause.DISPLACED, need_mib, expected_mib) if expected_mib and need_mib > 0 else None


def _displaced_backfill(now: Situation) -> Need | None:
    """Backfill jobs go as soon as their memory is given away, since the primary job may take it at once."""
    backfill_mib = {each.slot.name: each.used_mib for each in now.demands if each.slot.backfill}
    if not backfill_mib:
        return None
    owed_mib = not_yet_used_mib(demand for demand in now.demands if not demand.slot.backfill)
    spare_mib = max(0, now.available_mib - now.thresholds.reserve_mib)
    return Need(Cause.BACKFILL, owed_mib - spare_mib, backfill_mib)
