"""Deal the machine's room out to its slots.

    budget    = room + sum over jobs of min(used, promised)
    shortfall = max(0, sum of promises - budget)

Invariant: if any slots now start the largest job that they offer, in place of the job they run, those
jobs and the other slots' promises fit in the budget.
"""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence

import attr

from hawkeye_mem.sample import Kind, Slot

_UNMATCHABLE_STATES = ("Owner", "Drained")


@attr.frozen
class Demand:
    slot: Slot
    promised_mib: int = 0
    used_mib: int = 0


@attr.frozen
class Offers:
    """Both tables are by SlotID, which a dynamic slot shares with its parent."""

    shares_mib: Mapping[int, int]  # the most that the slot and its children may hold together
    shortfalls_mib: Mapping[int, int]

    def offer_mib(self, slot: Slot) -> int:
        """AvailMemPerSlot. ad/expressions.py says the same to the startd, over its live slots."""
        offer_mib = self.shares_mib.get(slot.slot_id, 0)
        if slot.kind is Kind.PARTITIONABLE:
            offer_mib -= slot.total_mib - slot.memory_mib
        elif slot.kind is Kind.DYNAMIC:
            offer_mib = min(offer_mib, slot.memory_mib - self.shortfalls_mib.get(slot.slot_id, 0))
        return max(0, min(slot.memory_mib, offer_mib))


def admit(room_mib: int, demands: Sequence[Demand], previous_shares_mib: Mapping[int, int]) -> Offers:
    """`room_mib` is available memory less the reserves, and may be negative."""
    backfill_ids = {demand.slot.slot_id for demand in demands if demand.slot.backfill}
    primary = [demand for demand in demands if demand.slot.slot_id not in backfill_ids]
    backfill = [demand for demand in demands if demand.slot.slot_id in backfill_ids]

    # HTCondor evicts backfill jobs for primary ones, so only backfill slots have to make way for both.
    reclaimable_mib = sum(demand.used_mib for demand in backfill)
    primary_offers = _deal(room_mib + reclaimable_mib, primary, previous_shares_mib)
    backfill_offers = _deal(room_mib - _not_yet_used_mib(primary), backfill, previous_shares_mib)
    return Offers(
        {**primary_offers.shares_mib, **backfill_offers.shares_mib},
        {**primary_offers.shortfalls_mib, **backfill_offers.shortfalls_mib},
    )


def closed(slots: Sequence[Slot]) -> Offers:
    nothing = dict.fromkeys((slot.slot_id for slot in slots), 0)
    return Offers(nothing, nothing)


def _not_yet_used_mib(demands: Sequence[Demand]) -> int:
    return sum(max(0, demand.promised_mib - demand.used_mib) for demand in demands)


def _deal(room_mib: int, demands: Sequence[Demand], previous_shares_mib: Mapping[int, int]) -> Offers:
    slots = [demand.slot for demand in demands if demand.slot.kind is not Kind.DYNAMIC]
    promised_mib: dict[int, int] = collections.Counter()
    for demand in demands:
        promised_mib[demand.slot.slot_id] += demand.promised_mib
    unpromised_mib = room_mib - _not_yet_used_mib(demands)  # the budget less the promises
    shortfall_mib = max(0, -unpromised_mib)

    # What each slot may have on top of its promises, and what the last ad gave it on top of them.
    wanted_mib = _extras_mib(slots, promised_mib, max(0, unpromised_mib))
    had_mib = {
        slot.slot_id: max(0, previous_shares_mib.get(slot.slot_id, 0) - _held_mib(slot, promised_mib))
        for slot in slots
    }
    # A job may have just started under the last ad, so room moves between slots only after one ad
    # in which neither has it.
    unoffered_mib = max(0, unpromised_mib - sum(had_mib.values()))
    shares_mib = {}
    for slot in slots:
        rise_mib = min(max(0, wanted_mib[slot.slot_id] - had_mib[slot.slot_id]), unoffered_mib)
        unoffered_mib -= rise_mib
        extra_mib = min(wanted_mib[slot.slot_id], had_mib[slot.slot_id]) + rise_mib
        shares_mib[slot.slot_id] = max(0, _held_mib(slot, promised_mib) + extra_mib - shortfall_mib)
    return Offers(shares_mib, dict.fromkeys(shares_mib, shortfall_mib))


def _held_mib(slot: Slot, promised_mib: Mapping[int, int]) -> int:
    # A backfill slot's Memory also falls with each primary claim, which is none of its own promises.
    overlaid = slot.kind is Kind.PARTITIONABLE and slot.backfill
    return slot.total_mib - slot.memory_mib if overlaid else promised_mib[slot.slot_id]


def _extras_mib(slots: Sequence[Slot], promised_mib: Mapping[int, int], left_mib: int) -> dict[int, int]:
    """Free static slots in order, then partitionable slots in proportion, then claimed static slots."""
    extras_mib = dict.fromkeys((slot.slot_id for slot in slots), 0)
    static = [slot for slot in slots if slot.kind is Kind.STATIC]
    partitionable = [slot for slot in slots if slot.kind is Kind.PARTITIONABLE]

    # One slot at a time: room for one job, split equally, starts none.
    for slot in static:
        if not slot.claimed and slot.state not in _UNMATCHABLE_STATES:
            extras_mib[slot.slot_id] = min(slot.memory_mib, left_mib)
            left_mib -= extras_mib[slot.slot_id]

    unclaimed_mib = sum(slot.memory_mib for slot in partitionable)
    shared_mib = min(unclaimed_mib, left_mib)
    left_mib -= shared_mib
    for slot in partitionable:
        extras_mib[slot.slot_id] = shared_mib * slot.memory_mib // max(1, unclaimed_mib)

    for slot in static:
        if slot.claimed:
            extras_mib[slot.slot_id] = min(slot.memory_mib - promised_mib[slot.slot_id], left_mib)
            left_mib -= extras_mib[slot.slot_id]
    return extras_mib
