"""How much of each job's request is lent. docs/rules.md states the rule for admins.

The constants come from the model, on four real workflows and the generated ones of docs/figures.md.
"""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.history import Usage, Work
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.decisions.room.swap import Swap
from hawkeye_mem.sample import Sample, Slot
from hawkeye_mem.settings import Settings

# Real jobs take up to 10 GB of a 62 GB node in the 3 s that an eviction needs.
MOST_CUSHION_SHARE = 1 / 6
# Between these shares of work lost to evictions, lending shrinks to nothing. The worst jobs settle at 4%.
CAUTION_FROM, CAUTION_FULL = 0.015, 0.06
_MOST_BOLDNESS = 0.5  # reached with half of RAM free in swap
_LEAST_RATIO = 0.05  # idle jobs must not make new ones free


class NotLent(enum.Enum):
    """Why a running job lends nothing."""

    NO_HISTORY = "the node has not yet watched jobs for HAWKEYE_MEM_SETTLE"
    TOO_COSTLY = "evictions have lately cost too much work"
    RUNS_ONCE = "it cannot run again"
    NOT_ALLOWED = "HAWKEYE_MEM_LEND_FROM is false for it"
    UNKNOWN_REQUEST = "its request is unknown"
    UNMEASURED = "its memory cannot be measured"
    NOT_BEGUN = "its program has not started yet"
    NEEDS_IT = "it uses its whole request"


class Lending(NamedTuple):
    lent_mib: Mapping[str, int]  # by slot name
    refusals: Mapping[str, NotLent]
    ratio: float = 1  # a new job is charged this share of its request
    cushion_mib: int = 0  # goes to no new claim, so that any one job can take back at once what it lent
    swap_mib: int = 0  # where jobs that took back too much could wait


NOTHING_LENT = Lending({}, {})


def lend(
    sample: Sample, tracks: Mapping[str, Track], usage: Usage, work: Work, swap: Swap, settings: Settings
) -> Lending:
    if usage.watched_s < settings.knobs.settle_s:
        return Lending({}, dict.fromkeys(tracks, NotLent.NO_HISTORY))
    trust = min(1, (CAUTION_FULL - work.lost_share) / (CAUTION_FULL - CAUTION_FROM))
    if trust <= 0:
        return Lending({}, dict.fromkeys(tracks, NotLent.TOO_COSTLY))

    swap_mib = swap.room_mib if swap.takes_growth else 0
    # Where a wrong guess costs only a pause, we guess lower: hardly so where jobs use their requests.
    boldness = min(_MOST_BOLDNESS, swap_mib / (sample.memory.capacity_mib or 1))
    ratio = max(_LEAST_RATIO, usage.ratio * (1 - boldness * (1 - usage.ratio)))
    lent_mib, refusals, most_growth_mib = {}, {}, 0
    for slot in sample.slots or ():
        track, asked_mib = tracks.get(slot.name), slot.asked_mib or 0
        if track is None:
            continue
        if refusal := _refusal(slot, track, sample):
            refusals[slot.name] = refusal
            continue
        youth = settings.knobs.horizon_s / (settings.knobs.horizon_s + track.age_s(sample.counters.steady_s))
        expected_mib = max(track.peak_mib, ratio * youth * asked_mib)
        lent_mib[slot.name] = int(trust * (asked_mib - expected_mib))
        most_growth_mib = max(most_growth_mib, asked_mib - track.used_mib)

    cushion_mib = min(most_growth_mib, int(MOST_CUSHION_SHARE * (sample.memory.capacity_mib or 0)))
    return Lending(lent_mib, refusals, 1 - trust * (1 - ratio), max(0, cushion_mib - swap_mib), swap_mib)


def _refusal(slot: Slot, track: Track, sample: Sample) -> NotLent | None:
    if slot.runs_once:
        return NotLent.RUNS_ONCE
    if slot.keeps_request:
        return NotLent.NOT_ALLOWED
    if not slot.asked_mib:
        return NotLent.UNKNOWN_REQUEST
    if sample.use_of(slot) is None:
        return NotLent.UNMEASURED
    if track.begun_steady_s is None:
        return NotLent.NOT_BEGUN
    if track.peak_mib >= slot.asked_mib:
        return NotLent.NEEDS_IT
    return None
