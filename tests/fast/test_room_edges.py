"""Each clause of how room is dealt, by a case that it alone decides."""

import attr
import pytest

from hawkeye_mem.decisions.room import stock
from hawkeye_mem.decisions.room.admission import SlotRoom, Terms, admit, closed
from hawkeye_mem.decisions.room.budget import Budget
from hawkeye_mem.decisions.room.lending import Lending
from hawkeye_mem.decisions.room.set_aside import Demand, demands_of
from hawkeye_mem.decisions.room.swap import Swap
from hawkeye_mem.sample import JobFacts, Share
from tests.fast.test_lending import LENDING, node, raised, run, seen
from tests.fast.test_pausing import PAUSING, at, with_swap
from tests.support.samples import busy, partitionable, report, sample, settings_with, static, use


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


def test_the_headroom_is_the_most_that_any_job_could_take_less_the_swap_that_all_may_use():
    def headroom_mib(*used):
        now = with_swap(node(0, *used), 2400 + 1000)
        return run(now, past=seen(0.5), settings=settings_with(LENDING, pause=True)).lending.headroom_mib

    assert (headroom_mib(100, 3000), headroom_mib(100, attr.evolve(use(3000), may_swap=False))) == (
        2900,
        3900,
    )


def test_swap_counts_only_on_a_node_that_pauses_and_takes_growth_only_up_to_the_reserve():
    assert report(at(0, 9000), settings=settings_with(evict=True)).situation.swap == Swap()
    assert report(at(0, 100, free_mib=1700), settings=PAUSING).situation.swap == Swap(62, False)
    assert report(at(0, 9000), settings=PAUSING).broken_policies == ()
    assert "needs condor_status" in report(attr.evolve(at(0, 9000), unasked="no"), settings=PAUSING).reason
