"""Offers that the startd works out by itself."""

import attr
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.probes.htcondor.starters import Starter, slots_of
from tests.support.samples import (
    EPOCH_S,
    NO_RESERVE,
    busy,
    partitionable,
    report,
    sample,
    settings_with,
    slot_ad,
    static,
    value,
)


def rooms(room_mib, slots, used, settings=NO_RESERVE, age_s=5):
    """The sampler sees only the jobs in `used`. The startd has all of `slots`."""
    facts = {Starter(pid, pid, name): (EPOCH_S - age_s, None) for pid, name in enumerate(used)}
    seen = attr.evolve(sample(room_mib, slots_of(facts), used=used), has_startd=True, unasked="refused")
    last = report(seen, settings=settings)
    parents = [slot for slot in slots if not slot.dynamic_id]
    machine = {"TotalSlots": len(slots), "TotalMemory": sum(slot.total_mib for slot in parents)}
    found = []
    for slot in slots:
        children = [each for each in slots if each.dynamic_id and each.slot_id == slot.slot_id]
        rollup = {
            "ChildMemory": [c.memory_mib for c in children],
            "ChildDSlotId": [c.dynamic_id for c in children],
        }
        found.append(
            value(slot_ad(last, slot, **machine, **(rollup if slot in parents else {})), "AvailMemPerSlot")
        )
    return found


@given(
    st.integers(0, 9000),
    st.lists(st.tuples(st.integers(1, 2000), st.none() | st.integers(0, 4000)), max_size=6),
)
def test_a_partitionable_slot_and_its_children_offer_what_they_would_if_asked(room_mib, jobs):
    slots = partitionable(1, 16000, *(memory for memory, _ in jobs))
    used = {slot.name: mib for slot, (_, mib) in zip(slots[1:], jobs) if mib is not None}
    asked = report(sample(room_mib, slots, used=used))
    parent_mib, *children_mib = rooms(room_mib, slots, used)
    if len(jobs) - len(used) > 4:  # claims without a job push some children out of the expression
        assert parent_mib <= asked.room_mib(slots[0])
    else:
        assert parent_mib == asked.room_mib(slots[0])
    for child, child_mib in zip(slots[1:], children_mib):
        # A child cannot see what is set aside for its siblings, so in a shortfall it knows only the room.
        if asked.rooms.by_slot_id[1].shortfall_mib:
            assert child_mib == min(child.memory_mib, room_mib + used.get(child.name, 0))
        else:
            assert child_mib == asked.room_mib(child) == child.memory_mib


def test_very_many_children_are_summed():
    slots = partitionable(1, 16000, *[100] * 50)
    assert rooms(3000, slots, {slot.name: 60 for slot in slots[1:]})[:2] == [1000, 100]


def test_alike_static_slots_get_the_room_one_after_another():
    slots = [static(1), busy(2), static(3), static(4)]
    assert rooms(2100, slots, {"slot2": 400}) == [1000, 1000, 500, 0]
    assert rooms(2100, slots, {"slot2": 400}, age_s=9000) == [1000, 1000, 500, 0]


@given(st.integers(0, 9000), st.lists(st.none() | st.integers(0, 1500), min_size=1, max_size=8))
def test_static_offers_and_promises_fit_in_the_room(room_mib, uses):
    slots = [static(n) if mib is None else busy(n) for n, mib in enumerate(uses, start=1)]
    used = {slot.name: mib for slot, mib in zip(slots, uses) if mib is not None}
    free_mib = sum(mib for mib, slot in zip(rooms(room_mib, slots, used), slots) if not slot.running)
    spare_mib = room_mib - sum(max(0, 1000 - mib) for mib in used.values())
    assert free_mib == max(0, min(spare_mib, 1000 * uses.count(None)))


def test_unlike_slots_each_get_their_share():
    settings = settings_with(NO_RESERVE, slot_counts=("1", "1"))
    assert rooms(2000, [static(1, 1000), *partitionable(2, 3000)], {}, settings) == [500, 1500]
