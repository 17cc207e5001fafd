"""Deal the usable memory out to its slots.

    budget    = usable + sum over jobs of min(used, set aside)
    shortfall = max(0, all that is set aside - budget)

Invariant, where nothing is lent: if any slots now start the largest job that they have room for, in place
of the job they run, those jobs and what is set aside for the others fit in the budget. Under lending, new
claims count at the ratio there, and their whole requests must still be usable or fit in swap.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.room.lending import NOTHING_LENT, Lending
from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib
from hawkeye_mem.sample import Kind, Slot

# Free static slots give up this much of their size, if each can then start a job. Few jobs ask for all of it.
_MOST_TRIMMED_SHARE = 0.25


class Terms(NamedTuple):
    previous_mib: Mapping[int, int]  # the shares in the last ad
    evicts: bool = False
    lending: Lending = NOTHING_LENT


class SlotRoom(NamedTuple):
    """For one SlotID, which a dynamic slot shares with its parent."""

    share_mib: int = 0  # the most that the slot's claims may request together
    shortfall_mib: int = 0
    largest_mib: int = 0  # the most that one new job can have
    lent_mib: int = 0  # what its claims lend, which adds to a partitionable slot's Memory
    sampled_memory_mib: int = 0  # that Memory at the sample

    def memory_mib(self, slot: Slot) -> int:
        """The Memory that the slot shows. A claim that has ended since the sample lends no more."""
        if not slot.raised_mib:
            return slot.memory_mib
        return max(0, slot.memory_mib, min(slot.memory_mib + self.lent_mib, self.sampled_memory_mib))


class Rooms(NamedTuple):
    by_slot_id: Mapping[int, SlotRoom]
    withheld_mib: Mapping[str, int]  # by name: the part of a lender's Memory that is no longer there

    @property
    def shares_mib(self) -> dict[int, int]:
        return {slot_id: room.share_mib for slot_id, room in self.by_slot_id.items()}

    def room_mib(self, slot: Slot) -> int:
        """AvailMemPerSlot. ad/expressions.py says the same to the startd, over its live slots."""
        room = self.by_slot_id.get(slot.slot_id, SlotRoom())
        room_mib, memory_mib = room.share_mib, room.memory_mib(slot)
        if slot.kind is Kind.PARTITIONABLE:
            room_mib = min(room_mib - (slot.total_mib + room.lent_mib - memory_mib), room.largest_mib)
        elif slot.kind is Kind.DYNAMIC:
            missing_mib = room.shortfall_mib + self.withheld_mib.get(slot.name, 0)
            room_mib = min(room_mib, memory_mib - missing_mib)
        return max(0, min(memory_mib, room_mib))


def closed(demands: Sequence[Demand]) -> Rooms:
    parents = (demand for demand in demands if demand.slot.kind is not Kind.DYNAMIC)
    return Rooms({demand.slot.slot_id: _no_room(demand) for demand in parents}, {})


def _no_room(parent: Demand) -> SlotRoom:
    return SlotRoom(lent_mib=parent.borrowed_mib, sampled_memory_mib=parent.slot.memory_mib)


def admit(usable_mib: int, demands: Sequence[Demand], terms: Terms) -> Rooms:
    """`usable_mib` is available memory less the reserves, and may be negative."""
    backfill_ids = {demand.slot.slot_id for demand in demands if demand.slot.backfill}
    primary = [demand for demand in demands if demand.slot.slot_id not in backfill_ids]
    backfill = [demand for demand in demands if demand.slot.slot_id in backfill_ids]

    # HTCondor never evicts a backfill job for real memory, so that is room only where we do.
    yielding = [demand for demand in backfill if terms.evicts and not demand.slot.runs_once]
    staying = [demand for demand in backfill if not terms.evicts or demand.slot.runs_once]
    reclaimable_mib = sum(demand.used_mib for demand in yielding) - not_yet_used_mib(staying)
    first = _deal(usable_mib + reclaimable_mib, primary, terms)
    second = _deal(usable_mib - not_yet_used_mib(primary), backfill, terms)
    return Rooms({**first.by_slot_id, **second.by_slot_id}, {**first.withheld_mib, **second.withheld_mib})


def _deal(usable_mib: int, demands: Sequence[Demand], terms: Terms) -> Rooms:
    parents = [demand for demand in demands if demand.slot.kind is not Kind.DYNAMIC]
    spare_mib = usable_mib - not_yet_used_mib(demands)  # the budget less what is set aside
    shortfall_mib = max(0, -spare_mib)
    # The cushion stops new claims only. A claim that is refused its next job waits for the negotiator.
    lendable_mib = int((spare_mib - terms.lending.cushion_mib) / terms.lending.ratio)
    # Jobs that start together grow together, too fast for an eviction. So their whole requests must fit,
    # in RAM or in swap.
    requests_mib = max(0, min(lendable_mib, usable_mib + terms.lending.swap_mib))
    extras_mib = _extras_mib(parents, requests_mib)
    extras_mib = _without_dealing_twice(parents, extras_mib, terms.previous_mib, requests_mib)

    rooms = {}
    for demand in parents:
        share_mib = demand.held_mib + extras_mib[demand.slot.slot_id] - shortfall_mib
        if demand.slot.kind is Kind.STATIC:
            share_mib = min(share_mib, usable_mib + demand.used_mib)
        rooms[demand.slot.slot_id] = _no_room(demand)._replace(
            share_mib=max(0, share_mib), shortfall_mib=shortfall_mib, largest_mib=max(0, usable_mib)
        )
    withheld_mib = {}
    for demand in demands:
        missing_mib = demand.slot.memory_mib - demand.used_mib - usable_mib
        if demand.slot.kind is Kind.DYNAMIC and missing_mib > shortfall_mib:
            withheld_mib[demand.slot.name] = missing_mib - shortfall_mib
    return Rooms(rooms, withheld_mib)


def _extras_mib(parents: Sequence[Demand], spare_mib: int) -> dict[int, int]:
    """What each slot may have on top of what it holds, by SlotID."""
    free, partitionable, claimed, refusing = [], [], [], []
    for demand in parents:
        if demand.slot.refuses_all:
            refusing.append(demand)
        elif demand.slot.kind is Kind.PARTITIONABLE:
            partitionable.append(demand.slot)
        elif demand.slot.claimed:
            claimed.append(demand)
        elif not demand.slot.is_unmatchable:
            free.append(demand.slot)

    extras_mib = {demand.slot.slot_id: 0 for demand in parents} | _for_free_static(free, spare_mib)
    unclaimed_mib = sum(max(0, slot.memory_mib) for slot in partitionable)
    shared_mib = min(unclaimed_mib, spare_mib - sum(extras_mib.values()))
    for slot in partitionable:
        extras_mib[slot.slot_id] = shared_mib * max(0, slot.memory_mib) // max(1, unclaimed_mib)
    left_mib = spare_mib - sum(extras_mib.values())
    for demand in (*claimed, *refusing):
        extras_mib[demand.slot.slot_id] = max(0, min(demand.slot.total_mib - demand.held_mib, left_mib))
        left_mib -= extras_mib[demand.slot.slot_id]
    return extras_mib


def _for_free_static(slots: Sequence[Slot], spare_mib: int) -> dict[int, int]:
    """The largest is served first, since it can take any job. It is never trimmed for the others."""
    slots = sorted(slots, key=lambda slot: -slot.memory_mib)
    sizes_mib = {slot.slot_id: slot.memory_mib for slot in slots}
    lacking_mib = max(0, sum(sizes_mib.values()) - spare_mib)
    most_cuts_mib = {slot.slot_id: int(_MOST_TRIMMED_SHARE * slot.memory_mib) for slot in slots[1:]}
    if lacking_mib > sum(most_cuts_mib.values()):
        most_cuts_mib = dict(
            sizes_mib
        )  # whole slots go without: room for one job, split equally, starts none
    for slot_id in reversed(most_cuts_mib):
        cut_mib = min(lacking_mib, most_cuts_mib[slot_id])
        sizes_mib[slot_id] -= cut_mib
        lacking_mib -= cut_mib
    return sizes_mib


def _without_dealing_twice(
    parents: Sequence[Demand], wanted_mib: Mapping[int, int], previous_mib: Mapping[int, int], spare_mib: int
) -> dict[int, int]:
    """A job may have just started under the last ad, so room moves only after one in which nobody has it."""
    had_mib = {
        demand.slot.slot_id: max(0, previous_mib.get(demand.slot.slot_id, 0) - demand.held_mib)
        for demand in parents
    }
    undealt_mib = max(0, spare_mib - sum(had_mib.values()))
    extras_mib = {}
    for slot_id, mib in wanted_mib.items():
        rise_mib = min(max(0, mib - had_mib[slot_id]), undealt_mib)
        undealt_mib -= rise_mib
        extras_mib[slot_id] = min(mib, had_mib[slot_id]) + rise_mib
    return extras_mib
