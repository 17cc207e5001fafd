"""What each claim has been promised. A static slot makes this hard, since its Memory is not the request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import attr

from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.sample import Kind, Sample, Slot


class Demand(NamedTuple):
    slot: Slot
    promised_mib: int = 0
    used_mib: int = 0
    lent_mib: int = 0  # the part of its request that is no longer promised
    borrowed_mib: int = 0  # what a partitionable slot's sizes include of its claims' loans

    @property
    def held_mib(self) -> int:
        """What its claims have requested."""
        if self.slot.kind is Kind.PARTITIONABLE:
            return self.slot.total_mib - self.slot.memory_mib
        return self.promised_mib + self.lent_mib


def demands_of(
    sample: Sample, tracks: Mapping[str, Track], offers_mib: Mapping[int, int], lent_mib: Mapping[str, int]
) -> tuple[Demand, ...]:
    """`offers_mib` is what a claim that is new may have been made under, by SlotID."""
    demands = []
    for slot in sample.slots or ():
        if slot.raised_mib:
            demands.append(_with_loans(slot, slot.raised_mib, sample, lent_mib))
            continue
        use, loan_mib = sample.use_of(slot), lent_mib.get(slot.name, 0)
        whole_mib = min(slot.memory_mib, _whole_mib(slot, tracks.get(slot.name), offers_mib))
        demands.append(Demand(slot, whole_mib - loan_mib, use.taken_mib if use else 0, loan_mib))
    return tuple(demands)


def not_yet_used_mib(demands: Iterable[Demand]) -> int:
    return sum(max(0, demand.promised_mib - demand.used_mib) for demand in demands)


def _with_loans(parent: Slot, raised_mib: int, sample: Sample, lent_mib: Mapping[str, int]) -> Demand:
    claims = (slot for slot in sample.slots or () if slot.slot_id == parent.slot_id)
    mib = min(raised_mib - parent.total_mib, sum(lent_mib.get(slot.name, 0) for slot in claims))
    larger = attr.evolve(parent, memory_mib=parent.memory_mib + mib, total_mib=parent.total_mib + mib)
    return Demand(larger, borrowed_mib=mib)


def _whole_mib(slot: Slot, track: Track | None, offers_mib: Mapping[int, int]) -> int:
    """The promise before any loan."""
    if not slot.claimed:
        return 0
    if slot.kind is Kind.DYNAMIC:
        return slot.memory_mib
    if slot.request_mib is not None:
        return slot.request_mib
    if track is None:  # between two jobs, or a parallel job's claim
        return offers_mib.get(slot.slot_id, slot.memory_mib)
    return max(track.started_under_mib if slot.asked_mib is None else slot.asked_mib, track.certain_peak_mib)
