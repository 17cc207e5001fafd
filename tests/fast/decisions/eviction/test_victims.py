"""Which jobs go, once it is known how much must be freed."""

import attr
import pytest

from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.evictions import order
from hawkeye_mem.decisions.eviction.naming import RoomFor
from hawkeye_mem.decisions.eviction.victims import Candidate, Precedence, candidates, choose
from hawkeye_mem.sample import JobFacts, Use
from tests.support.evicting_node import EQUAL, EVICTING, MIDDLE, OLD, ONCE, YOUNG, falling, named
from tests.support.samples import (
    EPOCH_S,
    busy,
    report,
    sample,
    static,
    use,
)


@pytest.mark.parametrize("start_s", [None, YOUNG.job_start_s + 300])
def test_a_job_that_the_ad_could_not_name_is_no_candidate(start_s):
    now = report(
        *falling(9000, slots=[OLD, attr.evolve(YOUNG, job_start_s=start_s)]), settings=EVICTING
    ).situation
    assert [each.slot.name for each in candidates(now, Need(Cause.SHORTAGE, 100, EQUAL))] == ["slot1"]


def chosen(need_mib, *jobs):
    """Each job is its group, its cost and what it frees."""
    found = choose([Candidate(static(number), *job) for number, job in enumerate(jobs)], need_mib)
    return [each.slot.slot_id for each in found]


def test_the_cost_is_for_each_mb_that_is_needed():
    assert chosen(100, (Precedence.ORDINARY, 10, 100), (Precedence.ORDINARY, 20, 5000)) == [0]
    assert chosen(1000, *[(Precedence.ORDINARY, 10, 100)] * 10, (Precedence.ORDINARY, 20, 1000)) == [10]


def test_a_large_job_spares_small_ones_only_of_its_own_turn():
    assert chosen(1000, (Precedence.ORDINARY, 1, 100), (Precedence.ORDINARY, 20, 1000)) == [1]
    assert chosen(1000, (Precedence.BACKFILL, 1, 100), (Precedence.ORDINARY, 20, 1000)) == [0, 1]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, ["slot3"]),
        ({"slot1": {"backfill": True}, "slot2": {"request_mib": 100}}, ["slot1"]),
        ({"slot2": {"request_mib": 100}}, ["slot2"]),
        ({"slot3": {"job": JobFacts(1000, parallel=True)}}, ["slot2"]),
        ({"slot3": {"cpus": 16}}, ["slot2"]),
        ({"slot3": {"job": ONCE, "backfill": True, "request_mib": 100}}, ["slot2"]),
        ({"slot1": {"job": JobFacts(1000, nice=True)}}, ["slot1"]),
        ({"slot3": {"job": JobFacts(1000, interactive=True)}}, ["slot2"]),
        ({"slot3": {"job": JobFacts(1000, gpus=1)}}, ["slot2"]),
        ({"slot1": {"job": JobFacts(1000, checkpoint_s=EPOCH_S - 60)}}, ["slot1"]),
        ({"slot3": {"job": JobFacts(1000, checkpoint_s=EPOCH_S - 86400)}}, ["slot3"]),
        ({"slot1": {"job": attr.evolve(ONCE, evict_rank=1)}, "slot2": {"backfill": True}}, ["slot1"]),
        ({"slot3": {"job": JobFacts(1000, evict_rank=-1), "request_mib": 100}}, ["slot2"]),
    ],
    ids=[
        *("least work", "backfill", "over its request", "parallel last", "cores count as work", "once"),
        *("nice first", "interactive late", "GPUs count as work", "saved work does not count"),
        *("a checkpoint of an earlier run", "the site's rank before a user's claim", "a low rank protects"),
    ],
)
def test_the_order(change, expected):
    slots = [attr.evolve(slot, **change.get(slot.name, {})) for slot in (OLD, MIDDLE, YOUNG)]
    assert named(*falling(150, slots=slots)) == expected


def test_a_small_young_job_is_spared_where_a_larger_one_must_go_anyway():
    young = busy(3, started_s=-2)
    assert named(*falling(50, slots=(OLD, MIDDLE, young), used={**EQUAL, "slot3": 40})) == ["slot2"]


def test_workers_that_share_memory_do_not_put_their_job_over_its_request():
    shared = Use(rss_mib=2400, shared_mib=0, swap_mib=0, certain_mib=600, certain_with_swap_mib=600)
    assert named(*falling(150, used={**EQUAL, "slot1": shared})) == ["slot3"]
    (victim,) = report(
        *falling(150, slots=[OLD], used={"slot1": shared}), settings=EVICTING
    ).evictions.victims
    assert victim.room_for is RoomFor.JOBS
    assert victim.used_mib == 600


@pytest.mark.parametrize(("earlier_runs", "expected"), [(0, ["slot3"]), (1, ["slot3"]), (2, ["slot2"])])
def test_each_earlier_run_on_any_node_makes_a_jobs_work_count_four_times(earlier_runs, expected):
    again = attr.evolve(YOUNG, job=JobFacts(1000, earlier_runs=earlier_runs))
    assert named(*falling(150, slots=(OLD, MIDDLE, again))) == expected


def test_after_three_evictions_a_job_goes_after_all_others_and_a_runaway_is_left_to_its_limit():
    again = busy(3, started_s=-2, job=JobFacts(1000, earlier_runs=3))
    assert named(*falling(150, slots=(OLD, again))) == ["slot1"]
    assert named(*falling(150, slots=[again], used={"slot3": 900})) == ["slot3"]
    assert named(*falling(150, slots=[again], used={"slot3": attr.evolve(use(1500), exact=True)})) == []


def test_without_a_cgroup_no_limit_ends_a_runaway_so_it_goes_every_time():
    again = busy(3, started_s=-2, job=JobFacts(1000, earlier_runs=3))
    assert named(*falling(150, slots=(OLD, again), used={"slot1": 500, "slot3": 1500})) == ["slot3"]


@pytest.mark.parametrize(
    ("taken_mib", "expected"),
    [pytest.param(2200, ["slot1"], id="their own pages"), pytest.param(0, ["slot3"], id="shared pages")],
)
def test_workers_count_by_what_the_machine_lost_as_they_appeared(taken_mib, expected):
    workers = Use(rss_mib=2400, shared_mib=0, swap_mib=0, certain_mib=200, certain_with_swap_mib=200)
    readings = [(5000, 200), (5000 - taken_mib, workers), (150, workers)]
    samples = (
        sample(mib, (OLD, YOUNG), 60 * n, {"slot1": job, "slot3": 500})
        for n, (mib, job) in enumerate(readings)
    )
    assert named(*samples) == expected


def test_the_sites_rank_lets_a_job_that_claims_to_run_once_go_as_a_precaution():
    slots = [attr.evolve(OLD, job=attr.evolve(ONCE, evict_rank=1)), YOUNG]
    (victim,) = report(*falling(900, 800, 700, slots=slots), settings=EVICTING).evictions.victims
    assert victim.slot_name == "slot1"
    assert victim.reason.endswith("it was chosen since its HAWKEYE_MEM_EVICT_RANK is 1")


def test_the_order_that_status_shows_is_that_of_the_victims():
    slots = (attr.evolve(OLD, job=JobFacts(1000, nice=True)), MIDDLE, YOUNG)
    calm = report(*falling(5000, slots=slots), settings=EVICTING)
    assert [each.slot.name for each in order(calm.situation)] == ["slot1", "slot3", "slot2"]


def test_the_data_slot_of_other_jobs_is_never_evicted():
    assert named(*falling(150, slots=(OLD, MIDDLE, attr.evolve(YOUNG, holds_data=True)))) == ["slot2"]


def test_only_a_runaway_that_was_often_evicted_is_left_to_its_limit():
    def is_named(earlier_runs, used_mib):
        slots = [busy(3, started_s=-2, job=JobFacts(1000, earlier_runs=earlier_runs))]
        return bool(named(*falling(150, slots=slots, used={"slot3": attr.evolve(use(used_mib), exact=True)})))

    assert (is_named(3, 1500), is_named(2, 1500), is_named(3, 900)) == (False, True, True)


def test_a_job_that_goes_last_is_told_that_no_other_would_do():
    short = falling(150, slots=[attr.evolve(YOUNG, job=ONCE)])
    (victim,) = report(*short, settings=EVICTING).evictions.victims
    assert victim.chosen_since == "no other job could free enough"
