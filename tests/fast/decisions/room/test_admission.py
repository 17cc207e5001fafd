"""Offers: examples first, then the invariant over random machines and histories."""

import attr
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.decisions.decide import decide, resume
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.decisions.room import stock
from hawkeye_mem.decisions.room.admission import SlotRoom, Terms, admit, closed
from hawkeye_mem.decisions.room.budget import Budget
from hawkeye_mem.decisions.room.lending import Lending
from hawkeye_mem.decisions.room.set_aside import Demand, demands_of
from hawkeye_mem.sample import JobFacts, Logins, Published, Share
from hawkeye_mem.settings import Settings
from tests.support.lending_node import LENDING, raised
from tests.support.samples import (
    NO_RESERVE,
    busy,
    live_attributes,
    partitionable,
    report,
    reports,
    rooms,
    sample,
    settings_with,
    slot_ad,
    static,
    value,
)


def test_a_partitionable_slot_offers_what_is_neither_used_nor_promised():
    assert rooms(report(sample(3000, partitionable(1, 8000, 1000), used={"slot1_1": 400}))) == [2400, 1000]


def test_a_job_over_its_promise_earns_no_more_than_its_promise():
    assert rooms(report(sample(3000, partitionable(1, 8000, 1000), used={"slot1_1": 2500}))) == [3000, 1000]


def test_a_job_of_unknown_size_counts_as_using_nothing():
    assert rooms(report(sample(3000, partitionable(1, 8000, 1000), used={"slot1_1": None}))) == [2000, 1000]


def test_a_shortfall_comes_off_every_dynamic_slot():
    assert rooms(report(sample(1200, partitionable(1, 8000, 1000, 500)))) == [0, 700, 200]


def test_a_backfill_jobs_memory_is_offered_only_where_it_would_be_evicted():
    now = sample(
        1000, partitionable(1, 8000) + partitionable(2, 8000, 3000, backfill=True), used={"slot2_1": 2800}
    )
    assert rooms(report(now)) == [800, 800, 3000]
    assert rooms(report(now, settings=settings_with(NO_RESERVE, evict=True))) == [3800, 800, 3000]


def test_a_static_job_is_promised_what_its_own_ad_requests():
    running = [busy(1, started_s=-1, job=JobFacts(300)), static(2)]
    assert rooms(report(sample(900, running, used={"slot1": 0}))) == [300, 600]
    assert rooms(report(sample(400, running, used={"slot1": 500}))) == [500, 400]


def test_room_for_one_job_goes_to_one_static_slot():
    assert rooms(report(sample(1300, [static(1), static(2), static(3)]))) == [1000, 300, 0]


def test_owner_and_drained_slots_are_passed_over():
    slots = [static(1, state="Owner"), static(2, state="Drained"), static(3)]
    assert rooms(report(sample(900, slots))) == [0, 0, 900]


def test_a_static_job_that_allocates_late_keeps_its_request():
    slots = [busy(1, 2000, job=JobFacts(1500)), static(2, 2000)]
    samples = [sample(2490, slots, at_s, {"slot1": 10}) for at_s in (1, 200, 9000)]
    assert rooms(report(*samples)) == [1500, 1000]


def test_a_static_job_whose_request_is_unknown_keeps_the_offer_that_it_started_under():
    running = [busy(1, started_s=1), static(2)]
    samples = [sample(700, running, at_s, {"slot1": 200}) for at_s in (5, 9000, 9005)]
    assert rooms(report(sample(900, [static(1), static(2)]), *samples)) == [900, 0]


def test_room_moves_to_another_slot_a_sample_later():
    running = [busy(1, started_s=1, job=JobFacts(300)), static(2)]
    history = reports(sample(900, [static(1), static(2)]), sample(900, running, 5), sample(900, running, 10))
    assert list(map(rooms, history)) == [[900, 0], [300, 0], [300, 600]]


def test_a_job_may_have_started_under_the_ad_before_last():
    free, running = [static(1), static(2)], [busy(1, started_s=5), static(2)]
    last = report(sample(900, free), sample(300, free, at_s=5), sample(1000, running, at_s=10))
    assert last.demands[0].set_aside_mib == 900


def test_an_exported_request_is_the_promise_at_once():
    assert rooms(report(sample(900, [busy(1, request_mib=300), static(2)]))) == [300, 600]


def test_a_job_of_unknown_request_that_was_there_before_us_is_promised_its_slot():
    assert rooms(report(sample(1500, [busy(1, started_s=-500), static(2)]))) == [1000, 500]


def test_a_restarted_sampler_does_not_offer_the_last_ones_room_elsewhere():
    now = sample(900, [static(1), static(2)])
    past = resume(Past(), now, Published({"slot1": 0, "slot2": 900}, False, "", None))
    assert rooms(decide(now, past, NO_RESERVE)[0]) == [0, 0]


def test_the_reserves():
    def kept_back_mib(total_mib, users):
        now = sample(total_mib, total_mib=total_mib, logins=Logins(True, users))
        return total_mib - report(now, settings=Settings()).room_mib(None)

    assert [kept_back_mib(total, 0) for total in (2000, 50_000, 500_000)] == [64, 1000, 2048]
    assert kept_back_mib(50_000, users=1) == 1000 + 5000


sizes = st.integers(0, 4000)


@st.composite
def machines(draw):
    demands = []
    for number in range(1, draw(st.integers(1, 5)) + 1):
        if draw(st.booleans()):
            children_mib = draw(st.lists(st.integers(1, 2000), max_size=3))
            parent, *children = partitionable(number, sum(children_mib) + draw(sizes), *children_mib)
            demands += [Demand(parent), *(Demand(child, child.memory_mib, draw(sizes)) for child in children)]
        elif draw(st.booleans()):
            slot = busy(number, draw(sizes))
            demands.append(Demand(slot, draw(st.integers(0, slot.memory_mib)), draw(sizes)))
        else:
            demands.append(
                Demand(static(number, draw(sizes), state=draw(st.sampled_from(["Unclaimed", "Owner"]))))
            )
    return demands


@given(st.integers(-500, 12000), machines(), st.dictionaries(st.integers(1, 5), sizes), st.data())
def test_any_slots_can_start_what_they_offer_one_after_another(room_mib, demands, previous_mib, data):
    dealt = admit(room_mib, demands, Terms(previous_mib))
    budget_mib = room_mib + sum(min(demand.used_mib, demand.set_aside_mib) for demand in demands)
    offered = {demand: dealt.room_mib(demand.slot) for demand in demands}
    assert all(0 <= mib <= demand.slot.memory_mib for demand, mib in offered.items())

    starting, taken_mib = {}, 0
    for demand in data.draw(st.permutations(demands)):
        room, is_dynamic = dealt.by_slot_id[demand.slot.slot_id], demand.slot.dynamic_id
        lost_mib = 0 if room.slack_mib is None or is_dynamic else max(0, taken_mib - room.slack_mib)
        if offered[demand] > lost_mib and data.draw(st.booleans()):
            starting[demand] = offered[demand] - lost_mib
            taken_mib += 0 if is_dynamic else max(0, starting[demand] - demand.set_aside_mib)
    after_mib = sum(starting.get(demand, demand.set_aside_mib) for demand in demands)
    assert not starting or after_mib <= budget_mib


@given(st.integers(0, 9000), st.lists(st.integers(1, 3000), max_size=12))
def test_a_burst_of_claims_cannot_outrun_one_ad(room_mib, requests_mib):
    dealt = admit(room_mib, [Demand(*partitionable(1, 8000))], Terms({}))
    claimed_mib = []
    for request_mib in requests_mib:
        fits = sum(claimed_mib) + request_mib <= min(room_mib, 8000)
        assert (dealt.room_mib(partitionable(1, 8000, *claimed_mib)[0]) >= request_mib) == fits
        claimed_mib += [request_mib] * fits
    assert [dealt.room_mib(child) for child in partitionable(1, 8000, *claimed_mib)[1:]] == claimed_mib


@given(st.lists(st.none() | st.integers(0, 1000), min_size=1, max_size=6), sizes, st.lists(sizes, max_size=6))
def test_alike_static_slots_waste_nothing_after_two_samples(set_aside_mib, room_mib, previous_mib):
    demands = [
        Demand(static(number)) if mib is None else Demand(busy(number), mib)
        for number, mib in enumerate(set_aside_mib, start=1)
    ]
    first = admit(room_mib, demands, Terms(dict(enumerate(previous_mib, start=1))))
    second = admit(room_mib, demands, Terms(first.shares_mib))
    free_mib = [second.room_mib(demand.slot) for demand in demands if not demand.slot.claimed]
    spare_mib = max(0, room_mib - sum(filter(None, set_aside_mib)))
    assert not free_mib or max(free_mib) == min(1000, spare_mib)


@given(st.integers(500, 4000), st.booleans(), st.data())
def test_no_history_of_starts_and_ends_overfills_a_static_machine(room_mib, exported, data):
    """Jobs start under the latest ad, or under the one before while the sampler is still writing."""
    jobs, past, last = {}, Past(), None  # by slot: the request, and when it started

    def slots():
        return [
            busy(n, started_s=jobs[n][1], request_mib=jobs[n][0] if exported else None)
            if n in jobs
            else static(n)
            for n in range(1, 5)
        ]

    def start_some(now_s):
        for slot in slots() if last else ():
            most_mib = last.room_mib(slot)
            if slot.slot_id not in jobs and most_mib and data.draw(st.booleans()):
                jobs[slot.slot_id] = data.draw(st.sampled_from([most_mib, most_mib // 2 + 1])), now_s
        assert sum(request_mib for request_mib, _ in jobs.values()) <= room_mib

    for now_s in range(0, 12 * 50, 50):
        for number in [number for number in jobs if data.draw(st.integers(0, 3)) == 0]:
            del jobs[number]
        # Each job takes its request late.
        used = {f"slot{n}": mib * (now_s - started_s >= 200) for n, (mib, started_s) in jobs.items()}
        now = sample(room_mib - sum(used.values()), slots(), at_s=now_s, used=used)
        start_some(now_s)
        last, past = decide(now, past, NO_RESERVE)
        start_some(now_s)


def test_every_static_slot_of_an_empty_node_can_start_a_job_of_three_quarters_its_size():
    found = rooms(report(sample(22_500, [static(n, 1500) for n in range(1, 17)], total_mib=24_000)))
    assert found == [1500] * 12 + [1125] * 4


def test_jobs_of_a_whole_slot_then_get_the_rest_in_one_more_cycle():
    slots = [
        *(busy(n, 1500, request_mib=1500) for n in range(1, 13)),
        *(static(n, 1500) for n in range(13, 17)),
    ]
    assert rooms(report(sample(22_500, slots, total_mib=24_000)))[12:] == [1500, 1500, 1500, 0]


def test_a_slot_that_may_refuse_every_job_keeps_no_room_from_its_like():
    slots = [static(1, 8000, start_is_false=True), static(2, 8000), static(3, 8000)]
    assert rooms(report(sample(9000, slots, total_mib=24_000))) == [8000, 8000, 1000]


def test_unlike_slots_each_have_the_room_until_another_takes_it():
    slots = [static(1), static(2), static(3, 4000), *partitionable(4, 3000)]
    last = report(sample(4500, slots))

    started = live_attributes(busy(1))

    def rooms_after(collector=False, **others):
        more = {"LastHeardFrom": 1} if collector else {}
        return [value(slot_ad(last, slot, others=others, **more), "AvailMemPerSlot") for slot in slots]

    assert rooms(last) == rooms_after() == [1000, 1000, 4000, 3000]
    assert rooms_after(slot1=started)[1:] == [1000, 3500, 3000]
    assert rooms_after(slot3=started)[::3] == [500, 500]
    assert rooms_after(slot4={"Memory": 1000})[:3] == [1000, 1000, 2500]
    assert rooms_after(slot3=started, collector=True) == rooms(last)


def test_the_negotiator_finds_room_in_the_jobs_that_it_would_preempt():
    slots = partitionable(1, 2000, 512, 512, 512)
    last = report(sample(300, slots, used={slot.name: 500 for slot in slots[1:]}))
    assert rooms(last)[0] == 264
    assert value(slot_ad(last, slots[0], Memory=slots[0].memory_mib + 1024), "AvailMemPerSlot") == 1288


def shares_mib(usable_mib, *demands, **terms):
    return admit(usable_mib, demands, Terms({}, **terms)).shares_mib


def test_a_claim_that_has_ended_lends_no_more():
    parent = raised(1000)[0]
    assert SlotRoom(lent_mib=5000, sampled_memory_mib=23500).memory_mib(parent) == 23500


def test_a_closed_node_has_a_room_for_each_parent():
    assert list(closed([Demand(static(3))]).by_slot_id) == [3]


def test_a_busy_static_slot_grows_to_its_size_and_shares_a_shortfall():
    first, second = Demand(busy(1), 400, 400), Demand(busy(2), 400, 400)
    assert shares_mib(900, first, second) == {1: 1000, 2: 700}
    assert shares_mib(100, first, Demand(busy(2), 400, 0)) == {1: 100, 2: 100}
    assert shares_mib(100, Demand(busy(1), 100, 100, lent_mib=900)) == {1: 200}


def test_a_backfill_slot_gets_only_what_is_left():
    (shared,) = partitionable(2, 8000)
    assert shares_mib(3000, Demand(busy(1), 1000), Demand(attr.evolve(shared, backfill=True)))[2] == 2000


def test_whole_requests_may_wait_in_swap():
    parent, claim = partitionable(1, 12000, 4000)
    demands = Demand(parent), Demand(attr.evolve(claim, job=JobFacts(4000)), 4000, 4000)
    assert shares_mib(1000, *demands, lending=Lending({}, {}, ratio=0.1, swap_mib=2000)) == {1: 4000 + 3000}


def test_a_budget_has_every_jobs_use():
    assert Budget(1, {1: {1: 20}}, {2: 300}).total_mib == 321


@pytest.mark.parametrize(
    ("slot", "set_aside_mib"),
    [
        (busy(1, request_mib=300), 300),
        (busy(1, request_mib=3000), 1000),
        (static(1, state="Claimed"), 700),
        (partitionable(1, 8000, 2000)[1], 2000),
    ],
)
def test_what_is_set_aside_for_a_claim(slot, set_aside_mib):
    assert demands_of(sample(900, [slot]), {}, {1: 700}, {})[0].set_aside_mib == set_aside_mib


@pytest.mark.parametrize("idle", [{"cpus": 0}, {"closed": True}, {"state": "Drained"}])
def test_a_slot_that_takes_no_job_wants_nothing_from_the_other_startds(idle):
    assert report(sample(5000, partitionable(1, 8000, **idle))).share.wanted_mib == 0


def test_a_share_wants_what_is_usable_and_takes_what_its_slots_could():
    assert report(sample(5000, partitionable(1, 8000))).share[2:5] == (0, 5000, 5000)
    assert report(sample(5000, partitionable(1, 2000, 500))).share[2:5] == (500, 1500, 2000)
    other = Share("RAM", 5000, 1000, 8000, 0)
    assert report(sample(5000, partitionable(1, 9000, 1000), neighbours=(other,))).share.taken_mib == 2154


@pytest.mark.parametrize(
    ("slots", "unasked", "awaits"),
    [
        (partitionable(1, 8000), None, True),
        (raised(), None, False),
        ((), None, False),
        ([busy(1)], "no", False),
    ],
)
def test_a_restart_is_awaited_only_where_the_slots_are_known_not_to_be_raised(slots, unasked, awaits):
    assert (
        stock.awaits_raise(sample(900, slots, unasked=unasked), settings_with(raises_memory=True)) is awaits
    )


def test_only_a_node_that_lends_is_held_to_its_primary_slots_stock_size():
    now = sample(900, partitionable(1, 8000, 3000) + partitionable(2, 8000, backfill=True))
    assert (stock.most_use_mib(now, LENDING), stock.within_stock_mib(900, now, LENDING)) == (8000, 900)
    unasked = attr.evolve(now, unasked="refused")
    assert [stock.most_use_mib(each, LENDING) for each in (unasked, sample(900))] == [None, None]
    assert (stock.most_use_mib(now, settings_with()), stock.lends(unasked, LENDING)) == (None, False)
