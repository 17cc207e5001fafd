"""Deal the machine's room out to its slots.

    budget    = room + sum over jobs of min(used, promised)
    shortfall = max(0, sum of promises - budget)

Invariant: if any slots now start the largest job that they offer, in place of the job they run, those
jobs and the other slots' promises fit in the budget.
"""

import collections
from collections.abc import Mapping, Sequence

import attr

from hawkeye_mem.decisions.offers.promises import Demand, not_yet_used_mib
from hawkeye_mem.sample import Kind, Slot

_UNMATCHABLE_STATES = ("Owner", "Drained")


@attr.frozen
class Offers:
    """Tables are by SlotID, which a dynamic slot shares with its parent."""

    shares_mib: Mapping[int, int]  # the most that the slot and its children may hold together
    shortfalls_mib: Mapping[int, int]
    # A claim that ends returns its whole Memory to its parent, loan and all. This keeps that off the offer.
    caps_mib: Mapping[int, int] = attr.Factory(dict)
    withheld_mib: Mapping[str, int] = attr.Factory(dict)  # by name: what a claim's next job cannot have

    def offer_mib(self, slot: Slot) -> int:
        """AvailMemPerSlot. ad/expressions.py says the same to the startd, over its live slots."""
        offer_mib = self.shares_mib.get(slot.slot_id, 0)
        if slot.kind is Kind.PARTITIONABLE:
            offer_mib -= slot.total_mib - slot.memory_mib
            offer_mib = min(offer_mib, self.caps_mib.get(slot.slot_id, offer_mib))
        elif slot.kind is Kind.DYNAMIC:
            missing_mib = self.shortfalls_mib.get(slot.slot_id, 0) + self.withheld_mib.get(slot.name, 0)
            offer_mib = min(offer_mib, slot.memory_mib - missing_mib)
        return max(0, min(slot.memory_mib, offer_mib))


def admit(
    room_mib: int, demands: Sequence[Demand], previous_shares_mib: Mapping[int, int], evicts: bool
) -> Offers:
    """`room_mib` is available memory less the reserves, and may be negative."""
    backfill_ids = {demand.slot.slot_id for demand in demands if demand.slot.backfill}
    primary = [demand for demand in demands if demand.slot.slot_id not in backfill_ids]
    backfill = [demand for demand in demands if demand.slot.slot_id in backfill_ids]

    if not backfill:
        return _deal(room_mib, primary, previous_shares_mib)

    # HTCondor never evicts a backfill job for real memory, so that is room only where we do.
    reclaimable_mib = sum(demand.used_mib for demand in backfill) if evicts else -not_yet_used_mib(backfill)
    primary_offers = _deal(room_mib + reclaimable_mib, primary, previous_shares_mib)
    backfill_offers = _deal(room_mib - not_yet_used_mib(primary), backfill, previous_shares_mib)
    return Offers(
        {**primary_offers.shares_mib, **backfill_offers.shares_mib},
        {**primary_offers.shortfalls_mib, **backfill_offers.shortfalls_mib},
        {**primary_offers.caps_mib, **backfill_offers.caps_mib},
        {**primary_offers.withheld_mib, **backfill_offers.withheld_mib},
    )


def closed(demands: Sequence[Demand]) -> Offers:
    nothing = {demand.slot.slot_id: 0 for demand in demands}
    return Offers(nothing, nothing)


def _deal(room_mib: int, demands: Sequence[Demand], previous_shares_mib: Mapping[int, int]) -> Offers:
    slots = [demand.slot for demand in demands if demand.slot.kind is not Kind.DYNAMIC]
    lenders = [demand for demand in demands if demand.lent_mib and demand.slot.kind is Kind.DYNAMIC]
    lending_ids = {demand.slot.slot_id for demand in lenders}
    held_mib = _held_mib(demands)
    unpromised_mib = room_mib - not_yet_used_mib(demands)  # the budget less the promises
    shortfall_mib = max(0, -unpromised_mib)

    # What each slot may have on top of what it holds, and what the last ad gave it on top of that.
    wanted_mib = _extras_mib(slots, held_mib, lending_ids, max(0, unpromised_mib))
    had_mib = {key: max(0, previous_shares_mib.get(key, 0) - held_mib[key]) for key in wanted_mib}
    # A job may have just started under the last ad, so room moves between slots only after one ad
    # in which neither has it.
    unoffered_mib = max(0, unpromised_mib - sum(had_mib.values()))
    shares_mib, caps_mib = {}, {}
    for key in wanted_mib:
        rise_mib = min(max(0, wanted_mib[key] - had_mib[key]), unoffered_mib)
        unoffered_mib -= rise_mib
        extra_mib = min(wanted_mib[key], had_mib[key]) + rise_mib
        shares_mib[key] = max(0, held_mib[key] + extra_mib - shortfall_mib)
        if key in lending_ids:
            caps_mib[key] = extra_mib
    withheld_mib = _withheld_mib(lenders, unoffered_mib)
    return Offers(shares_mib, dict.fromkeys(shares_mib, shortfall_mib), caps_mib, withheld_mib)


def _held_mib(demands: Sequence[Demand]) -> dict[int, int]:
    """By SlotID: a static slot's promise, or what the startd has taken off a partitionable slot's Memory."""
    held_mib: dict[int, int] = collections.defaultdict(int)
    for demand in demands:
        is_dynamic = demand.slot.kind is Kind.DYNAMIC
        held_mib[demand.slot.slot_id] += demand.promised_mib + (demand.lent_mib if is_dynamic else 0)
    for slot in (demand.slot for demand in demands if demand.slot.backfill):
        if slot.kind is Kind.PARTITIONABLE:  # its Memory also falls with each primary claim
            held_mib[slot.slot_id] = slot.total_mib - slot.memory_mib
    return held_mib


def _extras_mib(
    slots: Sequence[Slot], held_mib: Mapping[int, int], lending_ids: set[int], left_mib: int
) -> dict[int, int]:
    """Free static slots, then partitionable slots in proportion, then claimed static slots."""
    extras_mib = dict.fromkeys((slot.slot_id for slot in slots), 0)
    static = [slot for slot in slots if slot.kind is Kind.STATIC]
    # One with no core left can start nothing, and its lenders' next jobs can.
    partitionable = [
        slot
        for slot in slots
        if slot.kind is Kind.PARTITIONABLE and (slot.cpus != 0 or slot.slot_id not in lending_ids)
    ]

    # One slot at a time: room for one job, split equally, starts none. The largest can take any job.
    for slot in sorted(static, key=lambda slot: -slot.memory_mib):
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
            extras_mib[slot.slot_id] = min(slot.memory_mib - held_mib[slot.slot_id], left_mib)
            left_mib -= extras_mib[slot.slot_id]
    return extras_mib


def _withheld_mib(lenders: Sequence[Demand], left_mib: int) -> dict[str, int]:
    """A claim's next job needs its whole request. Room that nobody else was dealt covers the loans."""
    withheld_mib = {}
    for demand in sorted(lenders, key=lambda demand: demand.lent_mib):
        covered_mib = min(demand.lent_mib, left_mib)
        left_mib -= covered_mib
        if covered_mib < demand.lent_mib:
            withheld_mib[demand.slot.name] = demand.lent_mib - covered_mib
    return withheld_mib
