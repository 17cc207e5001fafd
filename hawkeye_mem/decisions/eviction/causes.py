"""When memory must be freed, and how much. docs/rules.md states the rules."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.eviction.forecast import Forecast
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.health import signs
from hawkeye_mem.decisions.room import empty_node
from hawkeye_mem.decisions.room.set_aside import not_yet_used_mib


class Cause(str, enum.Enum):
    SHORTAGE = "shortage"
    FALL = "fall"
    THRASHING = "thrashing"
    BACKFILL = "backfill"  # a primary job was given a backfill job's memory
    PAGING = "paging"  # only for a pause: the running jobs would stall while swap takes pages


class Need(NamedTuple):
    cause: Cause
    mib: int  # to be freed
    frees_mib: Mapping[str, int]  # the jobs that may go for it, by slot name, and what each would free
    least_mib: int = 0  # if all of them together free less, evicting them is of no use


def first_need(now: Situation, ahead: Forecast, rates_are_current: bool) -> Need | None:
    """The first cause that applies. `rates_are_current` is false while they still show the last eviction."""
    if _has_the_node_to_itself(now):
        return None
    thrashing = _thrashing(now, ahead) if rates_are_current else None
    return thrashing or _shortage(now, ahead) or _displaced_backfill(now)


def _has_the_node_to_itself(now: Situation) -> bool:
    """Whether one job is alone on a quiet node, within its request. A new run would fare no better."""
    if len(now.tracks) != 1 or now.outside_grew:
        return False
    (track,) = now.tracks.values()
    is_within_request = track.used_mib <= track.asked_mib <= now.health.limit.capacity_mib
    return is_within_request and empty_node.is_quiet(now.sample, now.health)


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


def _displaced_backfill(now: Situation) -> Need | None:
    """The need that arises when primary jobs were promised memory that backfill jobs use."""
    backfill_mib = {each.slot.name: each.used_mib for each in now.demands if each.slot.backfill}
    if not backfill_mib:
        return None
    owed_mib = not_yet_used_mib(demand for demand in now.demands if not demand.slot.backfill)
    spare_mib = max(0, now.available_mib - now.thresholds.reserve_mib)
    return Need(Cause.BACKFILL, owed_mib - spare_mib, backfill_mib)
