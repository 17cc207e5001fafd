"""Each clause of the eviction rules, by a case that it alone decides."""

import attr
import pytest

from hawkeye_mem.base.units import Size
from hawkeye_mem.decisions.eviction.causes import Cause, Need
from hawkeye_mem.decisions.eviction.evictions import WARY_S
from hawkeye_mem.decisions.eviction.forecast import forecast, recent_levels
from hawkeye_mem.decisions.eviction.naming import RoomFor, Victim
from hawkeye_mem.decisions.eviction.victims import Candidate, Group, candidates, choose
from hawkeye_mem.sample import Desktop, JobFacts, Logins
from tests.fast.test_eviction import EQUAL, EVICTING, MIDDLE, OLD, THRASHING, YOUNG, falling, named
from tests.support.samples import busy, partitionable, report, reports, sample, settings_with, static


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


@pytest.mark.parametrize(
    ("at_s", "available_mib", "sibling_mib", "own_mib", "expected"),
    [
        pytest.param(20, 900, 900, 10, ["slot2"], id="it is about to take 890"),
        pytest.param(200, 900, 900, 10, [], id="it has had the time to"),
        pytest.param(20, 500, 900, 460, [], id="it has taken half"),
        pytest.param(20, 750, 900, 400, [], id="the rest fits"),
        pytest.param(20, 1250, 3000, 10, [], id="no more than its request is expected"),
    ],
)
def test_a_displaced_start(at_s, available_mib, sibling_mib, own_mib, expected):
    slots = [busy(n, started_s=age_s, job=JobFacts(1000)) for n, age_s in ((1, -900), (2, -1))]
    used = {"slot1": sibling_mib, "slot2": own_mib}
    assert named(sample(2000, slots, 0, used), sample(available_mib, slots, at_s, used)) == expected


def test_a_job_that_cannot_be_measured_is_not_taken_for_one_that_has_yet_to_start():
    slots = [busy(n, started_s=age_s, job=JobFacts(1000)) for n, age_s in ((1, -900), (2, -1))]
    used = {"slot1": 900, "slot2": None}
    assert named(sample(2000, slots, 0, used), sample(900, slots, 20, used)) == []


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
    assert chosen(100, (Group.ORDINARY, 10, 100), (Group.ORDINARY, 20, 5000)) == [0]
    assert chosen(1000, *[(Group.ORDINARY, 10, 100)] * 10, (Group.ORDINARY, 20, 1000)) == [10]


def test_a_large_job_spares_small_ones_only_of_its_own_turn():
    assert chosen(1000, (Group.ORDINARY, 1, 100), (Group.ORDINARY, 20, 1000)) == [1]
    assert chosen(1000, (Group.BACKFILL, 1, 100), (Group.ORDINARY, 20, 1000)) == [0, 1]


def ahead(*readings, slot=None):
    """Each reading is the time, what is available and the one job's use."""
    slots = [slot or busy(1, 8000, -9000)]
    before, last = reports(
        *(sample(mib, slots, at_s, {"slot1": used}) for at_s, mib, used in readings), settings=EVICTING
    )[-2:]
    return forecast(last.situation, recent_levels(before.evictions.levels, last.situation)), last.situation


@pytest.mark.parametrize(
    ("readings", "expected_mib"),
    [
        pytest.param([(100, 9000, 100), (101, 8900, 200)], 8900 - 600, id="a slow job, for 6 s"),
        pytest.param([(100, 9000, 100), (101, 8200, 900)], 8200 - 3200, id="a fast one, for 4 s"),
        pytest.param([(100, 9000, 100), (130, 6000, 3100)], 6000 - 600, id="after a gap"),
        pytest.param([(100, 9000, 100), (101, 8900, 500)], 8900 - 600, id="as others shrink"),
        pytest.param([(100, 9000, 7000), (101, 8200, 7800)], 8200 - 200, id="up to its request"),
        pytest.param([(100, 9000, 8000), (101, 8900, 8100)], 8900 - 600, id="past its request"),
        pytest.param([(99, 9000, 0), (100, 8000, 0), (101, 7900, 0)], 7900 - 600, id="a program slows"),
        pytest.param([(99, 9000, 0), (100, 8900, 0), (101, 8700, 0)], 8700 - 600, id="or quickens"),
        pytest.param([(99, 8000, 0), (100, 9000, 0), (100.1, 8900, 100)], 8900, id="a rise, on the whole"),
    ],
)
def test_the_forecast(readings, expected_mib):
    assert ahead(*readings)[0].available_mib == expected_mib


def test_a_job_frees_what_it_will_have_by_then_and_stops_at_its_request_on_a_larger_slot():
    found, now = ahead((100, 9000, 100), (101, 8900, 200), slot=busy(1, 8000, -9000, job=JobFacts(500)))
    assert found.use_mib("slot1", now) == 500
    assert ahead((100, 9000, 100), (101, 8900, 200), slot=busy(1, 0, -9000))[0].available_mib == 8900
