"""When memory must be freed, and how much. docs/rules.md states the rules."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.eviction.forecast import Forecast
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.eviction.victims import Candidate, Rank
from hawkeye_mem.decisions.health import signs
from hawkeye_mem.decisions.offers.promises import not_yet_used_mib


class Cause(str, enum.Enum):
    SHORTAGE = "shortage"
    FALL = "fall"
    THRASHING = "thrashing"
    DISPLACED = "displaced"  # other programs hold what a starting job is about to take
    BACKFILL = "backfill"  # a primary job was promised a backfill job's memory


class Need(NamedTuple):
    cause: Cause
    mib: int  # to be freed
    candidates: Sequence[Candidate]
    least_mib: int = 0  # if all candidates together free less, evicting them is of no use


def thrashing(now: Situation, ahead: Forecast, candidates: Sequence[Candidate]) -> Need | None:
    if not signs.thrashing(now.available_mib, now.pressure, now.thresholds):
        return None
    # On a node that is merely full, paging is some job's own affair, inside its limit.
    if now.unpromised_mib >= 0 and not now.outside_grew:
        return None
    return _lack(Cause.THRASHING, max(1, now.thresholds.low_mib - now.available_mib), now, ahead, candidates)


def shortage(now: Situation, ahead: Forecast, candidates: Sequence[Candidate]) -> Need | None:
    if now.available_mib < now.defended_mib:
        return _lack(Cause.SHORTAGE, now.defended_mib - now.available_mib, now, ahead, candidates)
    if ahead.available_mib < now.defended_mib:
        return _lack(Cause.FALL, 0, now, ahead, candidates)
    return None


def _lack(
    cause: Cause, now_mib: int, now: Situation, ahead: Forecast, candidates: Sequence[Candidate]
) -> Need:
    ahead_mib = now.defended_mib - ahead.available_mib
    return Need(cause, max(now_mib, ahead_mib), candidates, max(now_mib, now.thresholds.notable_mib))


def displaced_start(now: Situation, candidates: Sequence[Candidate]) -> Need | None:
    """A starting job can take its memory faster than an eviction lands, so it goes before it does."""
    if now.unpromised_mib >= 0:
        return None
    promises_mib = {demand.slot.name: demand.promised_mib for demand in now.demands}
    peaks_mib = now.lessons.peaks_mib(now.tracks)
    starting, owed_mib = [], 0
    for each in candidates:
        track = now.tracks[each.slot.name]
        expected_mib = min(promises_mib[each.slot.name], peaks_mib[each.slot.name])
        is_young = now.steady_s - (track.begun_steady_s or now.steady_s) < now.settings.settle_s
        if is_young and 2 * track.peak_mib < expected_mib and now.outside_grew_under(track):
            starting.append(each._replace(frees_mib=expected_mib))
            owed_mib += expected_mib - track.used_mib
    need_mib = now.defended_mib + owed_mib - now.available_mib
    return Need(Cause.DISPLACED, need_mib, starting) if starting and need_mib > 0 else None


def displaced_backfill(now: Situation, candidates: Sequence[Candidate]) -> Need | None:
    """Backfill jobs go as soon as their memory is promised, since the primary job may take it at once."""
    backfill = [each for each in candidates if each.rank is Rank.BACKFILL]
    if not backfill:
        return None
    owed_mib = not_yet_used_mib(demand for demand in now.demands if not demand.slot.backfill)
    spare_mib = max(0, now.available_mib - now.thresholds.reserve_mib)
    return Need(Cause.BACKFILL, owed_mib - spare_mib, backfill)
