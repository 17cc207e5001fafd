"""Deal the machine's room out to its slots.

    budget    = room + sum over jobs of min(used, promised)
    shortfall = max(0, sum of promises - budget)

Invariant, where nothing is lent: if any slots now start the largest job that they offer, in place of the
job they run, those jobs and the other slots' promises fit in the budget. Under lending, new claims count
at the ratio there, and their whole requests must still fit in the room.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.offers.lending import NO_LOANS, Loans
from hawkeye_mem.decisions.offers.promises import Demand, not_yet_used_mib
from hawkeye_mem.sample import Kind, Slot


class Terms(NamedTuple):
    previous_mib: Mapping[int, int]  # the shares in the last ad
    evicts: bool = False
    loans: Loans = NO_LOANS
    real_share: float = 1  # of the slots' Memory, which a node that lends has raised


class Offer(NamedTuple):
    """For one SlotID, which a dynamic slot shares with its parent."""

    share_mib: int = 0  # the most that the slot's claims may request together
    shortfall_mib: int = 0
    room_mib: int = 0  # the most that one new job can have


class Offers(NamedTuple):
    by_slot_id: Mapping[int, Offer]
    withheld_mib: Mapping[str, int]  # by name: the part of a lender's Memory that is no longer there

    @property
    def shares_mib(self) -> dict[int, int]:
        return {slot_id: offer.share_mib for slot_id, offer in self.by_slot_id.items()}

    def offer_mib(self, slot: Slot) -> int:
        """AvailMemPerSlot. ad/expressions.py says the same to the startd, over its live slots."""
        offer = self.by_slot_id.get(slot.slot_id, Offer())
        offer_mib = offer.share_mib
        if slot.kind is Kind.PARTITIONABLE:
            offer_mib = min(offer_mib - (slot.total_mib - slot.memory_mib), offer.room_mib)
        elif slot.kind is Kind.DYNAMIC:
            missing_mib = offer.shortfall_mib + self.withheld_mib.get(slot.name, 0)
            offer_mib = min(offer_mib, slot.memory_mib - missing_mib)
        return max(0, min(slot.memory_mib, offer_mib))


def closed(demands: Sequence[Demand]) -> Offers:
    return Offers({demand.slot.slot_id: Offer() for demand in demands}, {})


def admit(room_mib: int, demands: Sequence[Demand], terms: Terms) -> Offers:
    """`room_mib` is available memory less the reserves, and may be negative."""
    backfill_ids = {demand.slot.slot_id for demand in demands if demand.slot.backfill}
    primary = [demand for demand in demands if demand.slot.slot_id not in backfill_ids]
    backfill = [demand for demand in demands if demand.slot.slot_id in backfill_ids]

    # HTCondor never evicts a backfill job for real memory, so that is room only where we do.
    yielding = [demand for demand in backfill if terms.evicts and not demand.slot.runs_once]
    staying = [demand for demand in backfill if not terms.evicts or demand.slot.runs_once]
    reclaimable_mib = sum(demand.used_mib for demand in yielding) - not_yet_used_mib(staying)
    first = _deal(room_mib + reclaimable_mib, primary, terms)
    second = _deal(room_mib - not_yet_used_mib(primary), backfill, terms)
    return Offers({**first.by_slot_id, **second.by_slot_id}, {**first.withheld_mib, **second.withheld_mib})


def _deal(room_mib: int, demands: Sequence[Demand], terms: Terms) -> Offers:
    parents = [demand for demand in demands if demand.slot.kind is not Kind.DYNAMIC]
    spare_mib = room_mib - not_yet_used_mib(demands)  # the budget less the promises
    shortfall_mib = max(0, -spare_mib)
    # The cushion stops new claims only. A claim that is refused its next job waits for the negotiator.
    lendable_mib = int((spare_mib - terms.loans.cushion_mib) / terms.loans.ratio)
    # Jobs that start together grow together, too fast for an eviction. So their whole requests must fit.
    requests_mib = max(0, min(lendable_mib, room_mib))
    extras_mib = _extras_mib(parents, requests_mib, terms.real_share)
    if terms.real_share == 1:
        extras_mib = _without_double_offers(parents, extras_mib, terms.previous_mib, requests_mib)

    offers = {}
    for demand in parents:
        share_mib = demand.held_mib + extras_mib[demand.slot.slot_id] - shortfall_mib
        if demand.slot.kind is Kind.STATIC:
            share_mib = min(share_mib, room_mib + demand.used_mib)
        offers[demand.slot.slot_id] = Offer(max(0, share_mib), shortfall_mib, max(0, room_mib))
    withheld_mib = {}
    for demand in demands:
        missing_mib = demand.slot.memory_mib - demand.used_mib - room_mib
        if demand.slot.kind is Kind.DYNAMIC and missing_mib > shortfall_mib:
            withheld_mib[demand.slot.name] = missing_mib - shortfall_mib
    return Offers(offers, withheld_mib)


def _extras_mib(parents: Sequence[Demand], spare_mib: int, real_share: float) -> dict[int, int]:
    """What each slot may have on top of what it holds, by SlotID."""
    slots = [demand.slot for demand in parents]
    held_mib = {demand.slot.slot_id: demand.held_mib for demand in parents}
    partitionable = [slot for slot in slots if slot.kind is Kind.PARTITIONABLE]
    static = [slot for slot in slots if slot.kind is Kind.STATIC]
    claimed = [slot for slot in static if slot.claimed]
    free = [slot for slot in static if not slot.claimed and not slot.is_unmatchable]
    free.sort(key=lambda slot: -slot.memory_mib)  # the largest can take any job
    extras_mib, left_mib = dict.fromkeys(held_mib, 0), spare_mib

    def fill(slot: Slot, up_to_mib: float) -> int:
        wanted_mib = int(up_to_mib) - held_mib[slot.slot_id] - extras_mib[slot.slot_id]
        given_mib = max(0, min(wanted_mib, left_mib))
        extras_mib[slot.slot_id] += given_mib
        return given_mib

    # One slot at a time: room for one job, split equally, starts none.
    for slot in free:
        left_mib -= fill(slot, real_share * slot.memory_mib)
    unclaimed_mib = sum(slot.memory_mib for slot in partitionable)
    shared_mib = min(unclaimed_mib, left_mib)
    left_mib -= shared_mib
    for slot in partitionable:
        extras_mib[slot.slot_id] = shared_mib * slot.memory_mib // max(1, unclaimed_mib)
    for slot in claimed:
        left_mib -= fill(slot, real_share * slot.memory_mib)

    if real_share < 1:
        for slot in (*free, *claimed):
            left_mib -= fill(slot, slot.memory_mib)
        # Or an empty node, whose room is all dealt, would never start a job above a slot's real size.
        for slot in free[:1]:
            extras_mib[slot.slot_id] = min(slot.memory_mib, spare_mib)
    return extras_mib


def _without_double_offers(
    parents: Sequence[Demand], wanted_mib: Mapping[int, int], previous_mib: Mapping[int, int], spare_mib: int
) -> dict[int, int]:
    """A job may have just started under the last ad, so room moves only after one in which nobody has it."""
    had_mib = {
        demand.slot.slot_id: max(0, previous_mib.get(demand.slot.slot_id, 0) - demand.held_mib)
        for demand in parents
    }
    unoffered_mib = max(0, spare_mib - sum(had_mib.values()))
    extras_mib = {}
    for slot_id, mib in wanted_mib.items():
        rise_mib = min(max(0, mib - had_mib[slot_id]), unoffered_mib)
        unoffered_mib -= rise_mib
        extras_mib[slot_id] = min(mib, had_mib[slot_id]) + rise_mib
    return extras_mib
