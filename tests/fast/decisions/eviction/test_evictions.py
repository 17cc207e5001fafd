"""When jobs are evicted, which ones, and what the ad then says."""

import attr
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.base.policy import EVICT, BrokenPolicy
from hawkeye_mem.base.units import Size
from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.evictions import MOST_VACATE_S, WARY_S
from hawkeye_mem.decisions.eviction.naming import RoomFor, Victim
from hawkeye_mem.sample import Desktop, JobFacts, Logins
from tests.support.evicting_node import EQUAL, EVICTING, MIDDLE, OLD, ONCE, THRASHING, YOUNG, falling, named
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
    value,
)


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


def test_an_eviction_says_for_whose_sake_it_is():
    def room_for(*samples):
        return report(*samples, settings=EVICTING).evictions.victims[0].room_for

    assert room_for(*falling(900, 800, 700)) is RoomFor.PROGRAMS
    at_desktop = {"logins": Logins(True, 1), "desktop": Desktop(12000, 0, 1.0)}
    assert room_for(*(attr.evolve(each, **at_desktop) for each in falling(900, 800, 700))) is RoomFor.OWNER
    assert room_for(*falling(150, used={**EQUAL, "slot1": 1500})) is RoomFor.RUNAWAY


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


def test_no_vacate_time_for_a_backfill_job():
    backfill, used = partitionable(2, 8000, 3000, backfill=True), {"slot2_1": 3000, "slot1_1": 0}
    evictions = report(
        sample(2000, partitionable(1, 8000, 4000) + backfill, used=used), settings=EVICTING
    ).evictions
    assert ([victim.cause for victim in evictions.victims], evictions.vacate_s) == ([Cause.BACKFILL], 0)


@pytest.mark.parametrize(
    ("request_mib", "used_mib", "system_mib", "expected"),
    [
        pytest.param(16384, 16000, 300, [], id="it would fare no better in a new run"),
        pytest.param(15000, 16000, 300, ["slot1"], id="over its request"),
        pytest.param(20000, 16000, 300, ["slot1"], id="a larger node could run it"),
        pytest.param(16384, 14300, 2000, ["slot1"], id="other programs hold the memory"),
    ],
)
def test_a_job_that_requested_the_whole_node_keeps_it(request_mib, used_mib, system_mib, expected):
    slots = [busy(1, 20000, -900, job=JobFacts(request_mib))]
    assert named(sample(16384 - used_mib - system_mib, slots, used={"slot1": used_mib})) == expected


def test_such_a_job_goes_once_another_program_grows_or_another_job_runs():
    whole = busy(1, 16384, -900, job=JobFacts(16384))
    before = sample(300, [whole], used={"slot1": 16000})
    assert named(before, sample(84, [whole], 60, {"slot1": 16000})) == ["slot1"]
    assert named(sample(84, [whole, YOUNG], used={"slot1": 15500, "slot3": 500})) == ["slot3"]


def test_an_evicted_job_loses_only_the_work_since_its_checkpoint():
    saved = attr.evolve(OLD, job=JobFacts(1000, checkpoint_s=EPOCH_S - 10))
    samples = sample(150, [saved], used={"slot1": 500}), sample(9000, [static(1)], 3)
    assert report(*samples, settings=EVICTING).account.evicted_core_s == 13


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


def evictions(*samples):
    return report(*samples, settings=EVICTING).evictions


def test_only_what_is_lacking_is_freed():
    assert named(*falling(700), settings=settings_with(EVICTING, reserve=Size(mib=1800))) == ["slot3"]


@pytest.mark.parametrize(("used_mib", "expected"), [(40, []), (90, ["slot3"])])
def test_jobs_that_together_free_no_notable_amount_stay(used_mib, expected):
    assert named(*falling(190, slots=[YOUNG], used={"slot3": used_mib})) == expected


def test_thrashing_in_a_shortfall_evicts_though_no_other_program_grew_and_leaves_no_time():
    def paging(at_s):
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        return sample(1000, [busy(1, 4000, -9000)], at_s, {"slot1": 900}, counters=counters)

    found = evictions(paging(0), paging(5))
    assert ([victim.cause for victim in found.victims], found.vacate_s) == ([Cause.THRASHING], 0)


def test_thrashing_evicts_again_only_once_the_rates_show_the_last_eviction():
    def paging(at_s, slots):
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        return sample(1000, slots, at_s, {slot.name: 900 for slot in slots}, counters=counters)

    old, young = busy(1, 4000, -9000), busy(2, 4000, -90)
    samples = [paging(100, [old, young]), paging(105, [old, young]), paging(110, [old]), paging(116, [old])]
    assert [each.evictions.total for each in reports(*samples, settings=EVICTING)] == [0, 1, 1, 2]


def test_a_primary_job_is_not_given_the_reserve_before_a_backfill_jobs_memory():
    slots = partitionable(1, 8000, 1800) + partitionable(2, 8000, 3000, backfill=True)
    assert named(sample(2000, slots, used={"slot2_1": 3000, "slot1_1": 0})) == ["slot2_1"]


def test_a_victim_from_the_state_file_has_a_reason_too():
    victim = Victim("slot1", "1.0", 1, 0, Cause.SHORTAGE, 20, 300)
    assert victim.reason == "the machine had only 20 MB available; the job used 300 MB"


def test_wariness_counts_from_the_last_victim_and_keeps_the_largest_request():
    large, small = (busy(n, 4000, -n, job=JobFacts(mib)) for n, mib in ((1, 3000), (2, 600)))
    first = [sample(150, [large], 1000, {"slot1": 500}), sample(150, [small], 1001, {"slot2": 500})]
    assert evictions(*first).wariness.request_mib == evictions(first[0]).wariness.request_mib == 3000
    reverse = [sample(150, [small], 1000, {"slot2": 500}), sample(150, [large], 1001, {"slot1": 500})]
    assert evictions(*reverse).wariness.request_mib == 3000
    for quiet_s, is_wary in ((WARY_S - 10, True), (WARY_S + 10, False)):
        assert (evictions(*first, sample(9000, [static(1)], 1001 + quiet_s)).wariness is not None) == is_wary


def test_wariness_waits_for_the_programs_whichever_eviction_they_caused():
    by_programs = falling(900, 800, 700)
    calm_mib = evictions(*by_programs).wariness.calm_outside_mib
    by_jobs = sample(100, [busy(4, started_s=-5)], 50, {"slot4": 900})
    assert evictions(*by_programs, by_jobs).wariness.calm_outside_mib == calm_mib is not None
    earlier = sample(100, [busy(4, started_s=-500)], -50, {"slot4": 900})
    assert evictions(earlier, *by_programs).wariness.calm_outside_mib == calm_mib


@pytest.mark.parametrize(
    ("users", "desktop", "room_for"),
    [
        (1, Desktop(12000, 0, 0), RoomFor.OWNER),
        (0, Desktop(12000, 0, 0), RoomFor.PROGRAMS),
        (1, Desktop(500, 0, 0), RoomFor.PROGRAMS),
        (1, None, RoomFor.PROGRAMS),
    ],
)
def test_the_owner_is_blamed_only_while_logged_in_with_most_of_the_memory(users, desktop, room_for):
    samples = (
        attr.evolve(each, desktop=desktop, logins=Logins(True, users)) for each in falling(900, 800, 700)
    )
    assert evictions(*samples).victims[0].room_for is room_for


def test_a_job_whose_slots_size_is_unknown_is_not_called_a_runaway():
    (victim,) = evictions(*falling(150, slots=[busy(1, 0, -9)], used={"slot1": 500})).victims
    assert victim.room_for is RoomFor.JOBS


def test_a_victim_is_counted_on_for_a_while_and_its_successor_is_not_it():
    assert len(named(*(sample(150, [MIDDLE, YOUNG], at_s, EQUAL) for at_s in (1000, 1005)))) == 1
    successor = sample(9000, [MIDDLE, busy(3, started_s=1001)], 1005, EQUAL)
    assert named(sample(150, [MIDDLE, YOUNG], 1000, EQUAL), successor) == []


def test_thrashing_frees_memory_up_to_the_low_mark():
    def paging(at_s, available_mib):
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        return sample(available_mib, [OLD, MIDDLE, YOUNG], at_s, EQUAL, counters=counters)

    assert named(paging(0, 1100), paging(20, 1000)) == ["slot3", "slot2"]


def test_what_a_backfill_job_has_requested_and_not_taken_is_owed_to_nobody():
    slots = partitionable(1, 8000, 1500) + partitionable(2, 8000, 3000, backfill=True)
    assert named(sample(2000, slots, used={"slot2_1": 500, "slot1_1": 0})) == []


def test_wariness_lasts_while_the_evicted_job_is_still_there():
    assert evictions(*falling(5000, 150, 5000)).wariness is not None


@pytest.mark.parametrize(("outside_mib", "room_for"), [(500, RoomFor.LENDERS), (5000, RoomFor.PROGRAMS)])
def test_a_node_that_lends_blames_other_programs_only_for_much_growth(outside_mib, room_for):
    slots, lending = partitionable(1, 20000, 8000, 8000), settings_with(EVICTING, overcommit=True, settle_s=3)
    calm = [sample(7000, slots, at_s, {"slot1_1": 500, "slot1_2": 500}) for at_s in range(0, 100, 5)]
    short = sample(100, slots, 100, {"slot1_1": 7400 - outside_mib, "slot1_2": 500})
    assert report(*calm, short, settings=lending).evictions.victims[0].room_for is room_for


def test_a_node_that_lends_evicts_under_the_reserve_and_not_only_under_the_floor():
    slots, lending = partitionable(1, 20000, 8000, 8000), settings_with(EVICTING, overcommit=True, settle_s=3)
    used = {"slot1_1": 500, "slot1_2": 500}
    calm = [sample(7000, slots, at_s, used) for at_s in range(0, 100, 5)]
    short = sample(300, slots, 10_000, used)
    assert (len(named(*calm, short, settings=lending)), len(named(*calm, short))) == (1, 0)


def test_thrashing_evicts_where_the_requests_fit_only_with_the_reserve():
    def paging(at_s):
        counters = {name: rate * at_s for name, rate in THRASHING.items()}
        return sample(1000, [busy(1, 1700, -9000)], at_s, {"slot1": 900}, counters=counters)

    assert named(paging(0), paging(5)) == ["slot1"]
