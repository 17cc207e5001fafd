"""What a job is promised under HAWKEYE_MEM_OVERCOMMIT, and what is learnt."""

import attr
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.jobs.lessons import MAX_BATCHES, Batch, Lessons
from hawkeye_mem.decisions.offers.admission import admit
from hawkeye_mem.decisions.offers.promises import Demand
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import JobFacts
from tests.support.samples import (
    EPOCH_S,
    NO_RESERVE,
    busy,
    offers,
    partitionable,
    report,
    sample,
    slot_ad,
    use,
    value,
)

LENDING = attr.evolve(NO_RESERVE, overcommit=True)


def node(at_s, used_mib, started_s=0, batch="batch", available_mib=6000, **parent):
    pslot, child = partitionable(1, 48000, 4000)
    job = JobFacts(f"job at {started_s}", batch, 4000)
    slots = [attr.evolve(pslot, **parent), attr.evolve(child, job_start_s=EPOCH_S + started_s, job=job)]
    return sample(available_mib, slots, at_s, {"slot1_1": used_mib})


def promise(*samples, lessons=None):
    past = Past(lessons=lessons or Lessons())
    for each in samples:
        last, past = decide(each, past, LENDING)
    return last.demands[1].promised_mib


def test_a_job_is_promised_its_request_until_it_settles_and_then_a_shrinking_margin_over_its_peak():
    assert promise(node(1, 400), node(100, 100)) == 4000
    assert promise(node(1, 400), node(1201, 100)) == 700
    assert promise(node(1, 400), node(16801, 100)) == 440


@pytest.mark.parametrize("unknown", [None, attr.evolve(use(0), begun=False)], ids=["unmeasured", "transfer"])
def test_nothing_is_lent_from_a_job_that_has_not_been_seen(unknown):
    assert promise(node(1, unknown), node(5000, unknown)) == 4000


def test_swap_counts_towards_the_peak():
    assert promise(node(1, use(100, swap_mib=300)), node(1201, 100)) == 700


def test_three_finished_siblings_speak_for_a_young_job_of_their_batch_only():
    def after(count, batch="batch"):
        earlier = [node(60 * run + at_s, 500, 60 * run) for run in range(count) for at_s in (1, 50)]
        return promise(*earlier, node(60 * count + 1, 10, 60 * count, batch))

    assert [after(2), after(3), after(3, "another")] == [4000, 500, 4000]


def test_a_batch_that_peaks_late_lends_later_and_less_once_evictions_cost_too_much():
    lessons = Lessons({"batch": Batch(5, 3500, 1200, 5000)}, done_core_s=100_000)
    assert promise(node(1, 800), node(300, 800), lessons=lessons) == 4000
    assert promise(node(1, 800), node(500, 800), lessons=lessons) == 1200
    assert promise(node(1, 800), node(500, 800), lessons=attr.evolve(lessons, lost_core_s=5000)) == 3500


def test_a_job_that_was_evicted_lends_nothing():
    assert promise(node(1, 400), node(1201, 400), lessons=Lessons(evictions={"job at 0": 1})) == 4000


def test_a_claims_next_job_needs_its_whole_request():
    last = report(node(1, 400), node(1201, 400), settings=LENDING)
    assert (last.lent_mib, offers(last)) == (3300, [5700, 700])
    assert promise(node(1, 400), node(1201, 400), node(1210, 0, started_s=1205)) == 4000
    no_core_left = [node(at_s, 400, cpus=0) for at_s in (1, 1201, 1206)]
    assert offers(report(*no_core_left, settings=LENDING)) == [0, 4000]


def test_the_ad_says_the_same_and_a_claim_that_ends_does_not_put_its_loan_on_offer():
    last = report(node(1, 400), node(1201, 400), settings=LENDING)
    parent, child = last.sample.slots
    assert value(slot_ad(last, parent), "AvailMemPerSlot") == 5700
    assert value(slot_ad(last, child, EnteredCurrentState=EPOCH_S), "AvailMemPerSlot") == 700
    assert value(slot_ad(last, child, EnteredCurrentState=EPOCH_S + 1202), "AvailMemPerSlot") == 4000
    assert value(slot_ad(last, attr.evolve(parent, memory_mib=48000)), "AvailMemPerSlot") == 5700


def test_a_static_slot_lends_from_the_request_in_its_jobs_ad():
    slots = [busy(1, 9000, job=JobFacts("job", "batch", 4000))]
    found = [
        report(*(sample(6000, slots, at_s, {"slot1": 400}) for at_s in times), settings=LENDING)
        for times in ((1, 9), (1, 1201))
    ]
    assert [each.lent_mib for each in found] == [0, 3300]


def test_what_is_learnt_is_bounded():
    past = Past()
    for run in range(MAX_BATCHES + 50):
        past = decide(node(10 * run + 1, 100, 10 * run, f"batch {run}"), past, LENDING)[1]
    assert len(past.lessons.batches) == MAX_BATCHES
    assert f"batch {MAX_BATCHES + 48}" in past.lessons.batches


@given(
    st.integers(-500, 20000), st.lists(st.integers(1, 4000), max_size=6), st.sampled_from([0, 4]), st.data()
)
def test_with_loans_any_slots_can_start_what_they_offer(room_mib, requests_mib, cpus, data):
    parent, *children = partitionable(1, 30000, *requests_mib)
    demands = [Demand(attr.evolve(parent, cpus=cpus))]
    for child in children:
        lent_mib = data.draw(st.integers(0, child.memory_mib))
        demands.append(Demand(child, child.memory_mib - lent_mib, data.draw(st.integers(0, 4000)), lent_mib))
    dealt = admit(room_mib, demands, {1: data.draw(st.integers(0, 30000))}, evicts=False)
    starting = [demand for demand in demands if dealt.offer_mib(demand.slot) and data.draw(st.booleans())]
    after_mib = sum(dealt.offer_mib(each.slot) if each in starting else each.promised_mib for each in demands)
    assert not starting or after_mib <= room_mib + sum(
        min(each.used_mib, each.promised_mib) for each in demands
    )
