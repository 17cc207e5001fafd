"""Which jobs go, once it is known how much must be freed."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.tracks import Track, request_mib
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


class Candidate(NamedTuple):
    slot: Slot
    rank: Rank
    work_core_s: float
    frees_mib: int


def candidate(slot: Slot, track: Track, growth_mib: int, evictions: int, steady_s: float) -> Candidate | None:
    over_request = track.used_mib > (request_mib(slot) or slot.memory_mib)
    # A job that outgrows the node in every run is left to HTCondor's own limit, which tells its user.
    if track.used_mib + growth_mib < LEAST_MIB or (over_request and evictions >= MOST_EVICTIONS):
        return None
    if slot.backfill:
        rank = Rank.BACKFILL
    elif track.job and track.job.parallel:
        rank = Rank.PARALLEL
    elif over_request:
        rank = Rank.OVER_REQUEST
    else:
        rank = Rank.OFTEN_EVICTED if evictions >= MOST_EVICTIONS else Rank.ORDINARY
    work_core_s = track.work_core_s(steady_s) * _COST_PER_EVICTION ** min(evictions, 10)
    return Candidate(slot, rank, work_core_s, track.used_mib + growth_mib)


def choose(candidates: Sequence[Candidate], need_mib: int) -> list[Candidate]:
    """By rank, and then by the least work lost for each MB."""
    chosen: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: (each.rank, each.work_core_s / each.frees_mib)):
        if need_mib <= 0:
            break
        chosen.append(each)
        need_mib -= each.frees_mib
    # The last one may be large enough to spare some of its own rank.
    for each in sorted(chosen, key=lambda each: -each.work_core_s):
        if each.rank == chosen[-1].rank and need_mib + each.frees_mib <= 0:
            chosen.remove(each)
            need_mib += each.frees_mib
    return chosen
