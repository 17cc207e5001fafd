"""Deal the usable memory out to the slots. docs/rules.md states the rules for admins.

The spare is the usable memory, less what is set aside and not yet used. Each group of like slots gets the
whole spare, since a job may suit only one group. When one slot takes a job, the other slots lose that room.

Invariant, where nothing is lent: whichever slots now start the largest job that they have room for, one
after another, those jobs and what is set aside for the running jobs fit in the memory.
"""

from __future__ import annotations

import collections
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.room import loans
from hawkeye_mem.decisions.room.lending import NOTHING_LENT, Lending
from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib
from hawkeye_mem.sample import Kind, Slot

# Free static slots give up this much of their size, if each can then start a job. Few jobs ask for all of it.
_MOST_TRIMMED_SHARE = 0.25
# Each slot that shares room adds 70 bytes to one line of the ad, and the startd takes lines of 64 KiB.
_MOST_SHARING = 512


class Terms(NamedTuple):
    previous_mib: Mapping[int, int]  # the shares in the last ad
    evicts: bool = False
    lending: Lending = NOTHING_LENT
    saves_up: bool = False  # for a large job, so the node gives no loan


class SlotRoom(NamedTuple):
    """The room of one SlotID. A dynamic slot has the SlotID of its parent."""

    share_mib: int = 0  # the most that the slot's claims may request together
    shortfall_mib: int = 0
    # What other slots may take before this one loses room. None where they share no room.
    slack_mib: int | None = None
    # The rest are for a partitionable slot.
    kept_mib: int = 0  # the part of its unclaimed memory that is not there, if each job keeps its request
    loan_mib: int = 0  # under lending: what the claims since the sample may request together
    largest_mib: int = 0  # under lending: the most that one of them may request
    for_new_jobs_mib: int = 0  # under lending: its stock size, less the requests that are never lent
    lent_mib: int = 0  # what its claims lend, which adds to the Memory that it shows
    sampled_memory_mib: int = 0  # that Memory at the sample

    @property
    def sampled_unclaimed_mib(self) -> int:
        return self.sampled_memory_mib - self.lent_mib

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
        """AvailMemPerSlot, while no other slot has taken a job. ad/room.py says the same to the startd."""
        room = self.by_slot_id.get(slot.slot_id, SlotRoom(kept_mib=slot.total_mib))
        if slot.kind is Kind.PARTITIONABLE:
            new_claims_mib = room.sampled_unclaimed_mib - slot.memory_mib
            on_loan_mib = min(room.largest_mib, room.loan_mib - new_claims_mib)
            room_mib = max(slot.memory_mib - room.kept_mib, on_loan_mib)
        elif slot.kind is Kind.DYNAMIC:
            missing_mib = room.shortfall_mib + self.withheld_mib.get(slot.name, 0)
            room_mib = min(room.share_mib, slot.memory_mib - missing_mib)
        else:
            room_mib = room.share_mib
        return max(0, min(room.memory_mib(slot), room_mib))


def closed(demands: Sequence[Demand]) -> Rooms:
    """Rooms of 0 for every slot."""
    return Rooms({demand.slot.slot_id: _no_room(demand) for demand in _parents(demands)}, {})


def admit(usable_mib: int, demands: Sequence[Demand], terms: Terms) -> Rooms:
    """Each slot's room. `usable_mib` is available memory less the reserves, and may be negative."""
    backfill_ids = {demand.slot.slot_id for demand in demands if demand.slot.backfill}
    if not backfill_ids:
        return _deal(usable_mib, demands, terms)
    primary = [demand for demand in demands if demand.slot.slot_id not in backfill_ids]
    backfill = [demand for demand in demands if demand.slot.slot_id in backfill_ids]
    # HTCondor never evicts a backfill job for real memory, so that is room only where we do.
    yielding = [demand for demand in backfill if terms.evicts and not demand.slot.runs_once]
    staying = [demand for demand in backfill if not terms.evicts or demand.slot.runs_once]
    reclaimable_mib = sum(demand.used_mib for demand in yielding) - not_yet_used_mib(staying)
    first = _deal(usable_mib + reclaimable_mib, primary, terms)
    second = _deal(usable_mib - not_yet_used_mib(primary), backfill, terms)
    return Rooms({**first.by_slot_id, **second.by_slot_id}, {**first.withheld_mib, **second.withheld_mib})


def _parents(demands: Sequence[Demand]) -> list[Demand]:
    return [demand for demand in demands if demand.slot.kind is not Kind.DYNAMIC]


def _no_room(parent: Demand) -> SlotRoom:
    slot = parent.slot
    return SlotRoom(kept_mib=slot.total_mib, lent_mib=parent.borrowed_mib, sampled_memory_mib=slot.memory_mib)


def _deal(usable_mib: int, demands: Sequence[Demand], terms: Terms) -> Rooms:
    shortfall_mib = max(0, not_yet_used_mib(demands) - usable_mib)
    # Lending never gives less than enforcing alone would.
    plain_mib = loans.without_loan_mib(usable_mib, demands)
    loan_mib = 0 if terms.saves_up else loans.loan_mib(usable_mib, demands, terms.lending)
    spare_mib = max(0, plain_mib, loan_mib)

    rooms = {}
    extras_mib: dict[int, int] = {}
    for group in _groups(_parents(demands)):
        extras_mib |= _extras_mib(group, spare_mib, terms.previous_mib)
    is_shared = sum(extras_mib.values()) > spare_mib
    for parent in _parents(demands):
        slot, extra_mib = parent.slot, extras_mib[parent.slot.slot_id]
        share_mib = parent.held_mib + extra_mib - shortfall_mib
        room = _no_room(parent)
        if slot.kind is Kind.STATIC:
            share_mib = min(share_mib, usable_mib + parent.used_mib)
        else:
            room = room._replace(kept_mib=max(0, room.sampled_unclaimed_mib - plain_mib))
        if slot.kind is Kind.PARTITIONABLE and loan_mib > plain_mib:
            own = [each for each in demands if each.slot.slot_id == slot.slot_id]
            for_new_jobs_mib = slot.total_mib - parent.borrowed_mib - loans.never_lent_mib(own)
            room = _with_loan(room, extra_mib, usable_mib, for_new_jobs_mib)
        rooms[slot.slot_id] = room._replace(
            share_mib=max(0, share_mib),
            shortfall_mib=shortfall_mib,
            slack_mib=spare_mib - extra_mib if is_shared else None,
        )

    withheld_mib = {}
    for demand in demands:
        missing_mib = demand.slot.memory_mib - demand.used_mib - usable_mib
        if demand.slot.kind is Kind.DYNAMIC and missing_mib > shortfall_mib:
            withheld_mib[demand.slot.name] = missing_mib - shortfall_mib
    return Rooms(rooms, withheld_mib)


def _with_loan(room: SlotRoom, loan_mib: int, usable_mib: int, for_new_jobs_mib: int) -> SlotRoom:
    loan_mib = max(0, min(loan_mib, for_new_jobs_mib))
    largest_mib = max(0, min(loan_mib, usable_mib))
    return room._replace(loan_mib=loan_mib, largest_mib=largest_mib, for_new_jobs_mib=for_new_jobs_mib)


def _groups(parents: Sequence[Demand]) -> list[list[Demand]]:
    """The static slots that would take the same jobs, and each partitionable slot by itself."""
    static = [each for each in parents if each.slot.kind is Kind.STATIC]
    by_kind: dict[Hashable, list[Demand]] = collections.defaultdict(list)
    for each in static:
        slot = each.slot
        kind = (slot.type_id, slot.total_mib, slot.start_is_false)
        by_kind[kind if len(static) <= _MOST_SHARING else None].append(each)
    return [*by_kind.values(), *([each] for each in parents if each.slot.kind is Kind.PARTITIONABLE)]


def _extras_mib(group: Sequence[Demand], spare_mib: int, previous_mib: Mapping[int, int]) -> dict[int, int]:
    """What each slot of a group may have on top of what it holds, by SlotID."""
    slots = [demand.slot for demand in group]
    if slots[0].kind is Kind.PARTITIONABLE:
        return {slots[0].slot_id: max(0, min(slots[0].memory_mib, spare_mib))}
    free = [slot for slot in slots if not slot.claimed and not slot.is_unmatchable]
    extras_mib = {slot.slot_id: 0 for slot in slots} | _for_free_static(free, spare_mib)
    left_mib = spare_mib - sum(extras_mib.values())
    for demand in group:
        if demand.slot.claimed:
            extras_mib[demand.slot.slot_id] = max(0, min(demand.slot.total_mib - demand.held_mib, left_mib))
            left_mib -= extras_mib[demand.slot.slot_id]
    return _without_dealing_twice(group, extras_mib, previous_mib, spare_mib)


def _for_free_static(slots: Sequence[Slot], spare_mib: int) -> dict[int, int]:
    """The room of each free static slot, by SlotID. The first slot is never trimmed for the others."""
    sizes_mib = {slot.slot_id: slot.memory_mib for slot in slots}
    lacking_mib = max(0, sum(sizes_mib.values()) - spare_mib)
    most_cuts_mib = {slot.slot_id: int(_MOST_TRIMMED_SHARE * slot.memory_mib) for slot in slots[1:]}
    # Room for one job, split equally, would start none. So whole slots go without.
    if lacking_mib > sum(most_cuts_mib.values()):
        most_cuts_mib = dict(sizes_mib)
    for slot_id in reversed(most_cuts_mib):
        cut_mib = min(lacking_mib, most_cuts_mib[slot_id])
        sizes_mib[slot_id] -= cut_mib
        lacking_mib -= cut_mib
    return sizes_mib


def _without_dealing_twice(
    group: Sequence[Demand], wanted_mib: Mapping[int, int], previous_mib: Mapping[int, int], spare_mib: int
) -> dict[int, int]:
    """The wanted extras, less any room that another slot had in the last ad."""
    # A job may have just started under the last ad, so room moves only after an ad in which nobody has it.
    had_mib = {
        demand.slot.slot_id: max(0, previous_mib.get(demand.slot.slot_id, 0) - demand.held_mib)
        for demand in group
    }
    undealt_mib = max(0, spare_mib - sum(had_mib.values()))
    extras_mib = {}
    for slot_id, mib in wanted_mib.items():
        rise_mib = min(max(0, mib - had_mib[slot_id]), undealt_mib)
        undealt_mib -= rise_mib
        extras_mib[slot_id] = min(mib, had_mib[slot_id]) + rise_mib
    return extras_mib
