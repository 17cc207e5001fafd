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
CORES_PER_GPU = 16  # about what a GPU node has for each, and what one costs beside a core
_COST_PER_EVICTION = 4  # each earlier eviction makes a job's work count this many times more


class Precedence(enum.IntEnum):
    """Our own order of the jobs. The lowest goes first."""

    BACKFILL = 1
    OVER_REQUEST = 2
    NICE = 3
    ORDINARY = 4
    OFTEN_EVICTED = 5
    INTERACTIVE = 6
    PARALLEL = 7
    RUNS_ONCE = 8


_FIRST_SINCE = {
    Precedence.BACKFILL: "it is a backfill job",
    Precedence.OVER_REQUEST: "it used more than it requested",
    Precedence.NICE: "it is a nice_user job",
}


class Candidate(NamedTuple):
    slot: Slot
    group: Precedence
    lost_core_s: float  # what an eviction would throw away
    frees_mib: int
    is_ranked_up: bool = False  # by the site, above some other job here

    @property
    def turn(self) -> tuple[float, Precedence]:
        """The site's rank, and then our own order. The lowest goes first."""
        return -self.slot.job_facts.evict_rank, self.group

    @property
    def cost(self) -> float:
        return float(self.lost_core_s * _COST_PER_EVICTION ** min(self.slot.job_facts.earlier_runs, 10))

    @property
    def why(self) -> str:
        if self.is_ranked_up:
            return f"its HAWKEYE_MEM_EVICT_RANK is {self.slot.job_facts.evict_rank:g}"
        if self.group > Precedence.ORDINARY:
            return "no other job could free enough"
        least_work = f"it had the least work to lose: {self.lost_core_s / 60:,.0f} core-minutes"
        return _FIRST_SINCE.get(self.group, least_work)


def candidates(now: Situation, need: Need) -> list[Candidate]:
    """The jobs that may go for this need."""
    slots = now.job_slots
    lowest_rank = min((slot.job_facts.evict_rank for slot in slots), default=0)
    found = []
    for slot in slots:
        track, is_ranked_up = now.tracks[slot.name], slot.job_facts.evict_rank > lowest_rank
        # The ad names a job by its start, which must lie before the sample.
        can_be_named = 0 < (slot.job_start_s or 0) < (now.sample.time_s or 0)
        if not can_be_named or need.frees_mib.get(slot.name, 0) < LEAST_MIB:
            continue
        if is_spared(slot, track, need.cause, now) and not is_ranked_up:
            continue
        group, lost_core_s = group_of(slot, track), _lost_core_s(slot, track, now)
        found.append(Candidate(slot, group, lost_core_s, need.frees_mib[slot.name], is_ranked_up))
    return found


def is_spared(slot: Slot, track: Track, cause: Cause, now: Situation) -> bool:
    # Such a job has no more to lose to the kernel than to us, so it never goes as a precaution.
    if slot.runs_once and cause not in (Cause.SHORTAGE, Cause.THRASHING):
        return True
    was_often_evicted = slot.job_facts.earlier_runs >= MOST_EVICTIONS
    # A job that outgrows the node in every run is left to its cgroup's limit, which tells its user.
    use = now.sample.use_of(slot)
    return was_often_evicted and _is_over_request(slot, track) and bool(use and use.exact)


def _is_over_request(slot: Slot, track: Track) -> bool:
    return track.used_mib > (slot.asked_mib or slot.memory_mib)


def group_of(slot: Slot, track: Track) -> Precedence:
    job = slot.job_facts
    if slot.runs_once:
        return Precedence.RUNS_ONCE
    if slot.backfill:
        return Precedence.BACKFILL
    if job.parallel:
        return Precedence.PARALLEL
    if _is_over_request(slot, track):
        return Precedence.OVER_REQUEST
    if job.interactive:
        return Precedence.INTERACTIVE
    if job.nice:
        return Precedence.NICE
    return Precedence.OFTEN_EVICTED if job.earlier_runs >= MOST_EVICTIONS else Precedence.ORDINARY


def _lost_core_s(slot: Slot, track: Track, now: Situation) -> float:
    return (track.cpus + CORES_PER_GPU * slot.job_facts.gpus) * track.unsaved_s(now.steady_s)


def in_order(candidates: Sequence[Candidate], need_mib: int) -> list[Candidate]:
    """Sorted by turn, and then by the work lost for each MB that is needed."""
    return sorted(candidates, key=lambda each: (each.turn, each.cost / min(each.frees_mib, max(1, need_mib))))


def choose(candidates: Sequence[Candidate], need_mib: int) -> list[Candidate]:
    chosen: list[Candidate] = []
    left = list(candidates)
    while left and need_mib > 0:
        best, *left = in_order(left, need_mib)
        chosen.append(best)
        need_mib -= best.frees_mib
    # The last one may be large enough to spare some of its own turn.
    for each in sorted(chosen, key=lambda each: -each.cost):
        if each.turn == chosen[-1].turn and need_mib + each.frees_mib <= 0:
            chosen.remove(each)
            need_mib += each.frees_mib
    return chosen
