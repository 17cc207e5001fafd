"""Where available memory will be by the time that an eviction lands."""

import attr
import pytest

from hawkeye_mem.decisions.eviction.forecast import forecast, recent_readings
from hawkeye_mem.sample import JobFacts
from tests.support.evicting_node import EVICTING, MIDDLE, OLD, YOUNG, falling, named
from tests.support.samples import (
    busy,
    partitionable,
    reports,
    sample,
    settings_with,
    static,
)


def ahead(*readings, slot=None):
    """Each reading is the time, what is available and the one job's use."""
    slots = [slot or busy(1, 8000, -9000)]
    before, last = reports(
        *(sample(mib, slots, at_s, {"slot1": used}) for at_s, mib, used in readings), settings=EVICTING
    )[-2:]
    return forecast(
        last.situation, recent_readings(before.evictions.readings, last.situation)
    ), last.situation


@pytest.mark.parametrize(
    ("readings", "expected_mib"),
    [
        pytest.param([(100, 9000, 100), (101, 8900, 200)], 8900 - 600, id="a slow job, for 6 s"),
        pytest.param([(100, 9000, 100), (101, 8200, 900)], 8200 - 3200, id="a fast one, for 4 s"),
        pytest.param([(100, 9000, 100), (130, 6000, 3100)], 6000 - 600, id="after a gap"),
        pytest.param([(100, 9000, 100), (101, 8900, 500)], 8900 - 600, id="as others shrink"),
        pytest.param([(100, 9000, 7000), (101, 8200, 7800)], 8200 - 200, id="up to its request"),
        pytest.param([(100, 9000, 8000), (101, 8900, 8100)], 8900 - 600, id="past its request"),
        pytest.param([(100, 9000, 100), (101, 8800, 200)], 8800 - 600, id="half of a fall is the job's"),
        pytest.param([(99, 9000, 0), (100, 8000, 100), (100.1, 8000, 200)], 8000, id="the fall has stopped"),
        pytest.param([(99, 9000, 0), (100, 8000, 0), (101, 7900, 0)], 7900 - 600, id="a program slows"),
        pytest.param([(90, 9000, 0), (95, 4000, 0), (100, 3500, 0)], 3500 - 600, id="between samples"),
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


@pytest.mark.parametrize("left", [{}, {"slot1": 0}], ids=["gone", "exiting"])
def test_a_job_that_ends_between_two_readings_is_not_taken_for_the_owner(left):
    """The youngest grows within its promise all the while."""
    uses = [{"slot1": 900, "slot2": 500, "slot3": mib} for mib in (500, 700)] + [
        {"slot2": 500, "slot3": 900, **left}
    ]
    slots = [(OLD, MIDDLE, YOUNG)] * 2 + [(OLD if left else static(1), MIDDLE, YOUNG)]
    assert named(*(sample(1000 - 200 * at_s, slots[at_s], at_s, uses[at_s]) for at_s in range(3))) == []


def test_a_job_is_expected_to_go_back_to_a_peak_that_was_over_its_request():
    readings = (99, 8000, 1000), (100, 8900, 100), (101, 8700, 300)
    found, now = ahead(*readings, slot=busy(1, 8000, -9000, job=JobFacts(500)))
    assert found.use_mib("slot1", now) == 1000


def test_a_job_that_lends_is_expected_to_take_its_whole_request():
    slots, lending = partitionable(1, 20000, 8000), settings_with(EVICTING, overcommit=True, settle_s=3)
    calm = [sample(4000, slots, at_s, {"slot1_1": 500}) for at_s in range(100)]
    assert named(*calm, sample(3000, slots, 100, {"slot1_1": 1500}), settings=lending) == ["slot1_1"]


def test_a_job_that_shrinks_takes_nothing_from_the_forecast():
    uses = [{"slot1": 100, "slot2": 900}, {"slot1": 500, "slot2": 600}]
    samples = (sample(600 - 100 * at_s, [OLD, MIDDLE], at_s, uses[at_s]) for at_s in range(2))
    assert named(*samples) == ["slot2"]


def test_a_small_job_that_cannot_be_measured_does_not_hide_a_programs_growth():
    slots = (OLD, busy(2, 20, -50), YOUNG)
    assert named(*falling(900, 750, 600, slots=slots, used={"slot1": 500, "slot2": None, "slot3": 900})) == [
        "slot3"
    ]
