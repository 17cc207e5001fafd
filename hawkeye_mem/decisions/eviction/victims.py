"""Which jobs go, once it is known how much must be freed."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.situation import Situation
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.sample import Slot

LEAST_MIB = 16  # a smaller job frees nothing that could be measured
MOST_EVICTIONS = 3
_COST_PER_EVICTION = 4  # each earlier eviction makes a job's work count this many times more


class Rank(enum.IntEnum):
    """The first to go comes first."""

    BACKFILL = 1
    OVER_REQUEST = 2
    ORDINARY = 3
    OFTEN_EVICTED = 4
    PARALLEL = 5
    RUNS_ONCE = 6


class Candidate(NamedTuple):
    slot: Slot
    rank: Rank
    work_core_s: float
    frees_mib: int


def candidates(now: Situation, need: Need) -> list[Candidate]:
    found = []
    for slot in now.sample.slots or ():
        track = now.tracks.get(slot.name)
        if not track or need.frees_mib.get(slot.name, 0) < LEAST_MIB:
            continue
        # Such a job has no more to lose to the kernel than to us, so it never goes as a precaution.
        if slot.runs_once and need.cause not in (Cause.SHORTAGE, Cause.THRASHING):
            continue
        # The ad names a job by its start, which must lie before the sample.
        if not 0 < (slot.job_start_s or 0) < (now.sample.time_s or 0):
            continue
        evictions = slot.job.earlier_runs if slot.job else 0
        # A job that is alone in being young would otherwise go in every run.
        if need.cause is Cause.HEADROOM and evictions >= MOST_EVICTIONS:
            continue
        if rank := _rank(slot, track, evictions):
            work_core_s = track.work_core_s(now.steady_s) * _COST_PER_EVICTION ** min(evictions, 10)
            found.append(Candidate(slot, rank, work_core_s, need.frees_mib[slot.name]))
    return found


def _rank(slot: Slot, track: Track, evictions: int) -> Rank | None:
    over_request = track.used_mib > (slot.asked_mib or slot.memory_mib)
    # A job that outgrows the node in every run is left to HTCondor's own limit, which tells its user.
    if over_request and evictions >= MOST_EVICTIONS:
        return None
    if slot.runs_once:
        return Rank.RUNS_ONCE
    if slot.backfill:
        return Rank.BACKFILL
    if slot.job and slot.job.parallel:
        return Rank.PARALLEL
    if over_request:
        return Rank.OVER_REQUEST
    return Rank.OFTEN_EVICTED if evictions >= MOST_EVICTIONS else Rank.ORDINARY


def choose(candidates: Sequence[Candidate], need_mib: int) -> list[Candidate]:
    """By rank, and then by the least work lost for each MB."""
    chosen: list[Candidate] = []
    left = list(candidates)
    while left and need_mib > 0:
        best = min(left, key=lambda each: (each.rank, each.work_core_s / min(each.frees_mib, need_mib)))
        left.remove(best)
        chosen.append(best)
        need_mib -= best.frees_mib
    # The last one may be large enough to spare some of its own rank.
    for each in sorted(chosen, key=lambda each: -each.work_core_s):
        if each.rank == chosen[-1].rank and need_mib + each.frees_mib <= 0:
            chosen.remove(each)
            need_mib += each.frees_mib
    return chosen
