"""When jobs are evicted, which ones, and what the ad then says."""

import attr
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.base.policy import EVICT, BrokenPolicy
from hawkeye_mem.base.units import Size
from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.evictions import MOST_VACATE_S, WARY_S, order
from hawkeye_mem.decisions.eviction.naming import RoomFor
from hawkeye_mem.sample import Desktop, JobFacts, Logins, Use
from tests.support.samples import (
    EPOCH_S,
    busy,
    partitionable,
    report,
    reports,
    rooms,
    sample,
    settings_with,
    slot_ad,
    static,
    use,
    value,
)

EVICTING = settings_with(evict=True, reserve=Size(mib=400), polling_s=1)
OLD, MIDDLE, YOUNG = (busy(number, started_s=-age_s) for number, age_s in ((1, 9000), (2, 3000), (3, 300)))
EQUAL = dict.fromkeys(("slot1", "slot2", "slot3"), 500)
ONCE = JobFacts(1000, can_run_again=False)
THRASHING = {"swapped_in_mib": 20, "scanned_mib": 200}


def named(*samples, settings=EVICTING):
    return [victim.slot_name for victim in report(*samples, settings=settings).evictions.victims]


def falling(*available_mib, slots=(OLD, MIDDLE, YOUNG), used=EQUAL):
    return [sample(mib, slots, at_s=at_s, used=used) for at_s, mib in enumerate(available_mib)]


def test_a_shortage_evicts_the_youngest_and_only_as_many_as_needed():
    assert named(*falling(150)) == ["slot3"]
    assert named(*falling(150), settings=settings_with(EVICTING, reserve=Size(mib=1800))) == [
        "slot3",
        "slot2",
    ]
    assert named(*falling(200)) == []


def test_nothing_is_evicted_with_the_knob_off_or_its_policy_lost():
    assert named(*falling(150), settings=settings_with(EVICTING, evict=False)) == []
    assert (
        named(
            *falling(150),
            settings=settings_with(EVICTING, broken_policies=(BrokenPolicy(EVICT, "WANT_HOLD"),)),
        )
        == []
    )


def test_a_lasting_fall_evicts_before_the_floor_and_a_single_step_does_not():
    assert named(*falling(1000, 900, 800)) == []
    assert named(*falling(900, 800, 700)) == ["slot3"]
    assert named(*falling(3000, 3000, 600)) == []


def test_a_cache_that_fills_is_no_fall():
    samples = falling(900, 800, 700)
    same_programs = [
        attr.evolve(each, memory=attr.evolve(each.memory, anonymous_mib=9000)) for each in samples
    ]
    assert named(*same_programs) == []


@pytest.mark.parametrize(("others_mib", "expected"), [(9000, []), (9300, ["slot1"])])
def test_pages_on_their_way_to_swap_are_not_expected_a_second_time(others_mib, expected):
    """The job has taken its 2,000 MB. 300 of them have left its figure, or else other programs took 300."""

    def node(at_s, available_mib, job_mib, others_mib):
        each = sample(available_mib, [busy(1, 2000, started_s=-5)], at_s, {"slot1": job_mib})
        return attr.evolve(each, memory=attr.evolve(each.memory, anonymous_mib=others_mib + job_mib))

    assert named(node(0, 2400, 0, 9000), node(1, 400, 1700, others_mib)) == expected


def test_a_job_that_was_read_late_is_not_taken_for_the_owner():
    slots = [busy(1, 2000, started_s=-5)]
    readings = [(2500, 0), (1900, 1200), (1300, 1200)]
    assert (
        named(*(sample(mib, slots, at_s, {"slot1": used}) for at_s, (mib, used) in enumerate(readings))) == []
    )


@pytest.mark.parametrize("is_listed", [True, False], ids=["listed", "not yet listed"])
@pytest.mark.parametrize("seen", ["measured", "unmeasured", "lost from sight", "no job could be read"])
@pytest.mark.parametrize("sizes_mib", [(0, 600, 1200, 1800), (0, 100, 700, 1950)], ids=["even", "quickening"])
def test_a_new_job_that_takes_its_request_quickly_evicts_nobody(is_listed, seen, sizes_mib):
    def node(at_s, taken_mib):
        slots = [OLD, busy(2, 2000, started_s=1)] if at_s and is_listed else [OLD]
        is_measured = seen == "measured" or (seen != "unmeasured" and at_s < 3)
        used = {"slot1": 500, **({"slot2": taken_mib if is_measured else None} if at_s else {})}
        each = sample(2500 - taken_mib, slots, at_s, used)
        return attr.evolve(each, jobs=None) if seen == "no job could be read" and at_s == 3 else each

    assert named(*(node(at_s, mib) for at_s, mib in enumerate(sizes_mib))) == []


def test_a_node_that_lends_expects_a_job_to_grow_on_while_it_cannot_be_read():
    slots = [busy(1, 4000, started_s=-5)]
    seen = [sample(2500 - mib, slots, at_s, {"slot1": mib}) for at_s, mib in enumerate((100, 400))]
    unread = attr.evolve(sample(1300, slots, 2), jobs=None)
    lending = settings_with(EVICTING, overcommit=True)
    assert named(*seen, settings=lending) == []
    assert named(*seen, unread, settings=lending) == ["slot1"]


def test_a_small_program_that_starts_between_two_close_samples_does_not_inherit_a_jobs_pace():
    slots = [OLD, busy(2, 2000, started_s=-5)]
    readings = [(0, 0, 0), (1, 1000, 0), (2, 1990, 0), (2.1, 2000, 20)]
    samples = (
        sample(2450 - job_mib - program_mib, slots, at_s, {"slot1": 500, "slot2": job_mib})
        for at_s, job_mib, program_mib in readings
    )
    assert named(*samples) == []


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


@pytest.mark.parametrize("left", [{}, {"slot1": 0}], ids=["gone", "exiting"])
def test_a_job_that_ends_between_two_readings_is_not_taken_for_the_owner(left):
    """The youngest grows within its promise all the while."""
    uses = [{"slot1": 900, "slot2": 500, "slot3": mib} for mib in (500, 700)] + [
        {"slot2": 500, "slot3": 900, **left}
    ]
    slots = [(OLD, MIDDLE, YOUNG)] * 2 + [(OLD if left else static(1), MIDDLE, YOUNG)]
    assert named(*(sample(1000 - 200 * at_s, slots[at_s], at_s, uses[at_s]) for at_s in range(3))) == []


def test_an_eviction_says_for_whose_sake_it_is():
    def room_for(*samples):
        return report(*samples, settings=EVICTING).evictions.victims[0].room_for

    assert room_for(*falling(900, 800, 700)) is RoomFor.PROGRAMS
    at_desktop = {"logins": Logins(True, 1), "desktop": Desktop(12000, 0, 1.0)}
    assert room_for(*(attr.evolve(each, **at_desktop) for each in falling(900, 800, 700))) is RoomFor.OWNER
    assert room_for(*falling(150, used={**EQUAL, "slot1": 1500})) is RoomFor.RUNAWAY


def test_a_small_young_job_is_spared_where_a_larger_one_must_go_anyway():
    young = busy(3, started_s=-2)
    assert named(*falling(50, slots=(OLD, MIDDLE, young), used={**EQUAL, "slot3": 40})) == ["slot2"]


def test_nothing_is_evicted_when_that_could_not_help():
    assert named(*falling(20, used=dict.fromkeys(EQUAL, 30))) == []


def test_it_waits_for_the_effect_and_does_not_act_on_the_cool_down():
    gone = sample(650, [OLD, MIDDLE, static(3)], at_s=4, used={"slot1": 500, "slot2": 500})
    history = reports(*falling(150, 140, 140, 140), gone, settings=EVICTING)
    assert [each.evictions.total for each in history] == [1] * 5
    assert (history[-1].starved, history[-1].evictions.victims) == (True, ())


def test_what_was_freed_is_not_offered_while_the_owner_still_grows():
    left, used = [OLD, MIDDLE, static(3)], {"slot1": 500, "slot2": 500}
    later = [
        sample(mib, left, at_s, used)
        for at_s, mib in ((5, 5000), (9, 4900), (13, 4800), (17, 4800), (19, 4800))
    ]
    history = reports(*falling(800, 700, 600, used={**used, "slot3": 4400}), *later, settings=EVICTING)
    assert [rooms(each)[2] for each in history[3:]] == [0, 0, 0, 0, 1000]


def test_a_victim_that_does_not_go_is_not_waited_for_for_ever():
    slow, late = (sample(150, [OLD, MIDDLE, YOUNG], MOST_VACATE_S + over_s, EQUAL) for over_s in (29, 31))
    assert named(*falling(150), slow) == ["slot3"]
    assert named(*falling(150), slow, late) == ["slot3", "slot2"]


@pytest.mark.parametrize(
    ("available_mib", "vacate_s"),
    [
        pytest.param((150, 150, 150), MOST_VACATE_S, id="short, and steady"),
        pytest.param((270, 260, 250), 19, id="10 MB/s: until 6 s before nothing is left"),
        pytest.param((1500, 1200, 900), 0, id="300 MB/s"),
        pytest.param((150, 150, 150, 100), 0, id="a fall that begins later"),
    ],
)
def test_a_victim_has_as_much_time_as_the_forecast_allows(available_mib, vacate_s):
    last = report(*falling(*available_mib), settings=EVICTING)
    assert last.evictions.victims
    assert value(slot_ad(last, YOUNG), "HawkeyeMemVacateS") == vacate_s


def test_a_job_that_cannot_run_again_goes_only_in_a_shortage_that_no_other_job_can_end():
    slots, used = [attr.evolve(YOUNG, job=ONCE)], {"slot3": 500}
    assert named(*falling(900, 800, 700, slots=slots, used=used)) == []
    assert named(*falling(150, slots=slots, used=used)) == ["slot3"]


def test_workers_that_share_memory_do_not_put_their_job_over_its_request():
    shared = Use(rss_mib=2400, shared_mib=0, swap_mib=0, certain_mib=600, certain_with_swap_mib=600)
    assert named(*falling(150, used={**EQUAL, "slot1": shared})) == ["slot3"]
    (victim,) = report(
        *falling(150, slots=[OLD], used={"slot1": shared}), settings=EVICTING
    ).evictions.victims
    assert victim.room_for is RoomFor.JOBS
    assert victim.used_mib == 600


def enforces_after(shortage, at_s, available_mib):
    """Whether every job still needs room, once the youngest job has gone."""
    left, used = [OLD, MIDDLE, static(3)], {"slot1": 500, "slot2": 500}
    later = (sample(mib, left, each_s, used) for each_s, mib in ((5, 650), (at_s, available_mib)))
    return report(*shortage, *later, settings=EVICTING).enforcing


def test_no_job_needs_room_before_an_eviction():
    assert not report(*falling(5000), settings=EVICTING).enforcing


@pytest.mark.parametrize(
    ("at_s", "available_mib", "expected"),
    [
        pytest.param(20 * WARY_S, 650, True, id="they keep it"),
        pytest.param(20, 5500, False, id="they give it back"),
        pytest.param(20, 2500, True, id="the request would fit, but only just now"),
        pytest.param(WARY_S + 10, 2500, False, id="the request would fit"),
    ],
)
def test_after_other_programs_took_the_memory_every_job_needs_room(at_s, available_mib, expected):
    assert enforces_after(falling(5000, 150), at_s, available_mib) is expected


@pytest.mark.parametrize(("at_s", "expected"), [(WARY_S - 10, True), (WARY_S + 10, False)])
def test_after_the_jobs_took_it_that_lasts_ten_minutes_however_full_the_node_stays(at_s, expected):
    assert enforces_after(falling(150), at_s, 650) is expected


def test_an_empty_node_takes_any_job_again_although_the_evicted_request_never_fits():
    whole = partitionable(1, 16384, 15900)
    samples = [sample(mib, whole, at_s, {"slot1_1": 2000}) for at_s, mib in enumerate((13500, 150))]
    history = reports(*samples, sample(15500, partitionable(1, 16384), 30), settings=EVICTING)
    assert [each.enforcing for each in history] == [False, True, False]


def test_thrashing_evicts_only_where_something_grew_and_then_waits_for_new_rates():
    def paging(at_s, available_mib, slots=(OLD, MIDDLE, YOUNG)):
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        return sample(available_mib, slots, at_s, {slot.name: 900 for slot in slots}, counters=counters)

    assert named(paging(0, 1000), paging(5, 1000)) == []
    grown = [paging(0, 3000), paging(5, 1000)]
    (victim,) = report(*grown, settings=EVICTING).evictions.victims
    assert (victim.slot_name, victim.cause) == ("slot3", Cause.THRASHING)
    assert report(*grown, settings=EVICTING).evictions.vacate_s == 0
    assert named(*grown, paging(10, 1000, (OLD, MIDDLE))) == []
    assert named(*grown, paging(10, 1000, (OLD, MIDDLE)), paging(20, 1000, (OLD, MIDDLE))) == ["slot2"]


def test_a_backfill_job_goes_once_a_primary_job_is_promised_its_memory():
    backfill, used = partitionable(2, 8000, 3000, backfill=True), {"slot2_1": 3000, "slot1_1": 0}
    assert named(sample(2000, partitionable(1, 8000, 1500) + backfill, used=used)) == []
    assert named(sample(2000, partitionable(1, 8000, 4000) + backfill, used=used)) == ["slot2_1"]


def test_the_memory_of_a_backfill_job_that_cannot_run_again_is_not_offered():
    slots = partitionable(1, 8000) + partitionable(2, 8000, 3000, backfill=True, job=ONCE)
    assert rooms(report(sample(2000, slots, used={"slot2_1": 3000}), settings=EVICTING))[0] == 1600


def test_a_starting_job_goes_when_others_have_taken_what_the_other_jobs_show_that_it_needs():
    def node(at_s, available_mib, sibling_mib):
        slots = [busy(n, started_s=age_s, job=JobFacts(1000)) for n, age_s in ((1, -900), (2, -1))]
        return sample(available_mib, slots, at_s, {"slot1": sibling_mib, "slot2": 10})

    assert named(node(0, 2000, 900), node(20, 900, 900)) == ["slot2"]
    assert named(node(0, 2000, 50), node(20, 900, 50)) == []
    assert named(node(0, 900, 900), node(20, 900, 900)) == []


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


def test_no_vacate_time_for_a_displaced_or_a_backfill_job():
    backfill, used = partitionable(2, 8000, 3000, backfill=True), {"slot2_1": 3000, "slot1_1": 0}
    slots = [busy(n, started_s=age_s, job=JobFacts(1000)) for n, age_s in ((1, -900), (2, -1))]
    histories = {
        Cause.BACKFILL: [sample(2000, partitionable(1, 8000, 4000) + backfill, used=used)],
        Cause.DISPLACED: [
            sample(mib, slots, at_s, {"slot1": 900, "slot2": 10}) for at_s, mib in ((0, 2000), (20, 900))
        ],
    }
    for cause, samples in histories.items():
        evictions = report(*samples, settings=EVICTING).evictions
        assert [victim.cause for victim in evictions.victims] == [cause]
        assert evictions.vacate_s == 0


def test_a_job_that_runs_once_goes_for_thrashing():
    def paging(at_s, available_mib):
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        return sample(available_mib, [attr.evolve(OLD, job=ONCE)], at_s, {"slot1": 900}, counters=counters)

    assert named(paging(0, 3000), paging(5, 1000)) == ["slot1"]


def test_the_name_in_the_ad_fits_only_that_very_job_under_a_fresh_sample():
    last = report(*falling(150), settings=EVICTING)

    def reason(slot, age_s=0):
        return value(slot_ad(last, slot, age_s), "HawkeyeMemEvictReason")

    assert (
        reason(YOUNG)
        == "hawkeye-mem evicted the job: the machine had only 150 MB available; the job used 500 MB, "
        "and made room for other jobs; it was chosen since it had the least work to lose: 5 core-minutes"
    )
    same_id_from_another_schedd = attr.evolve(MIDDLE, job_id=YOUNG.job_id, job_start_s=YOUNG.job_start_s)
    successor = attr.evolve(YOUNG, job_start_s=EPOCH_S + 1)
    assert [reason(OLD), reason(same_id_from_another_schedd), reason(successor), reason(YOUNG, 60)] == [
        None
    ] * 4
    assert rooms(last) == [0, 0, 0]


@given(
    st.lists(st.integers(100, 3000), min_size=1, max_size=6), st.integers(0, 2000), st.booleans(), st.data()
)
def test_jobs_within_their_requests_are_never_evicted_where_nothing_else_grew(
    requests_mib, spare_mib, lends, data
):
    slots, empty_mib = partitionable(1, 20000, *requests_mib), sum(requests_mib) + 400 + spare_mib
    samples = []
    for at_s in range(12):
        used = {slot.name: data.draw(st.integers(0, slot.memory_mib)) for slot in slots[1:]}
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        samples.append(sample(empty_mib - sum(used.values()), slots, at_s, used, 32000, counters))
    assert (
        report(*samples, settings=settings_with(EVICTING, overcommit=lends, settle_s=3)).evictions.total == 0
    )
