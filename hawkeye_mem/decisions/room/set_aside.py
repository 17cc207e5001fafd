"""What is set aside for each claim. A static slot makes this hard, since its Memory is not the request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import attr

from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.sample import Kind, Sample, Slot


class Demand(NamedTuple):
    slot: Slot
    set_aside_mib: int = 0
    used_mib: int = 0
    lent_mib: int = 0  # the part of its request that is no longer set aside
    borrowed_mib: int = 0  # what a partitionable slot's sizes include of what its claims lend

    @property
    def requested_mib(self) -> int:
        """What would be set aside if its job lent nothing."""
        return self.set_aside_mib + self.lent_mib

    @property
    def held_mib(self) -> int:
        """The sum of the requests of this slot's claims."""
        if self.slot.kind is Kind.PARTITIONABLE:
            return self.slot.total_mib - self.slot.memory_mib
        return self.requested_mib


def demands_of(
    sample: Sample, tracks: Mapping[str, Track], rooms_mib: Mapping[int, int], lent_mib: Mapping[str, int]
) -> tuple[Demand, ...]:
    """What is set aside for each slot, and what each slot uses.

    `rooms_mib` is the room under which a new claim may have been made, by SlotID.
    """
    demands = []
    for slot in sample.slots or ():
        if slot.raised_mib:
            demands.append(_with_lent(slot, slot.raised_mib, sample, lent_mib))
            continue
        use, own_lent_mib = sample.use_of(slot), lent_mib.get(slot.name, 0)
        whole_mib = min(slot.memory_mib, _whole_mib(slot, tracks.get(slot.name), rooms_mib))
        demands.append(Demand(slot, whole_mib - own_lent_mib, use.taken_mib if use else 0, own_lent_mib))
    return tuple(demands)


def not_yet_used_mib(demands: Iterable[Demand]) -> int:
    return sum(max(0, demand.set_aside_mib - demand.used_mib) for demand in demands)


def _with_lent(parent: Slot, raised_mib: int, sample: Sample, lent_mib: Mapping[str, int]) -> Demand:
    claims = (slot for slot in sample.slots or () if slot.slot_id == parent.slot_id)
    mib = min(raised_mib - parent.total_mib, sum(lent_mib.get(slot.name, 0) for slot in claims))
    larger = attr.evolve(parent, memory_mib=parent.memory_mib + mib, total_mib=parent.total_mib + mib)
    return Demand(larger, borrowed_mib=mib)


def _whole_mib(slot: Slot, track: Track | None, rooms_mib: Mapping[int, int]) -> int:
    """What is set aside if the job lends nothing."""
    if not slot.claimed:
        return 0
    if slot.kind is Kind.DYNAMIC:
        return slot.memory_mib
    if slot.request_mib is not None:
        return slot.request_mib
    if track is None:  # between two jobs, or a parallel job's claim
        return rooms_mib.get(slot.slot_id, slot.memory_mib)
    return max(track.started_under_mib if slot.asked_mib is None else slot.asked_mib, track.certain_peak_mib)
