"""Each clause of the rules on available memory and starvation, by a case that it alone decides."""

import attr
import pytest

from hawkeye_mem.decisions.health import holders, signs
from hawkeye_mem.decisions.health.desktop import keyboard_decides
from hawkeye_mem.decisions.health.limit import Bound, Limit, available
from hawkeye_mem.decisions.health.pressure import Pressure, Window, pressure_under
from hawkeye_mem.decisions.health.signs import Sign, Signal
from hawkeye_mem.decisions.health.starvation import Starvation, judge
from hawkeye_mem.decisions.health.thresholds import Thresholds
from hawkeye_mem.decisions.health.wording import Finding
from hawkeye_mem.sample import Counters, Desktop, Logins, Memory, Sample, Use

THRESHOLDS = Thresholds(reserve_mib=200, floor_mib=100, low_mib=1000, notable_mib=50)
RAM = Limit(500, 10000)


def node(job=(3000, 1000), desktop=(2000, 500), **memory):
    """The job and the desktop are each a size, and the part of it that is shared."""
    usual = {"anonymous_mib": 6000, "shared_mib": 2000, "kernel_mib": 300}
    jobs = {"slot1": Use(*job, 0, 0, 0)}
    return Sample(
        0, Memory(10000, 500, **usual | memory), Counters(0), jobs=jobs, desktop=Desktop(*desktop, 0)
    )


@pytest.mark.parametrize(
    ("sample", "expected_mib"),
    [
        (node(), (3000, 2000, 500, 2500)),
        (node(desktop=(9000, 3000)), (3000, 5000, 0, 0)),
        (node(job=(9000, 2500)), (8000, 0, 0, 0)),
    ],
)
def test_no_page_has_two_holders(sample, expected_mib):
    assert tuple(holders.holders_mib(sample).values())[:4] == expected_mib


def test_under_a_cgroups_limit_only_what_is_charged_to_it_counts():
    limit = Limit(500, 5000, Bound.CGROUP)
    assert (holders.outside_jobs_mib(node(), RAM), holders.outside_jobs_mib(node(), limit)) == (5300, 1500)
    assert holders.largest_holding(node(job=(1000, 0)), limit)[:2] == (holders.OTHER, 3500)


@pytest.mark.parametrize(
    ("anonymous_mib", "limit", "largest_mib", "expected_mib"),
    [(6000, RAM, 900, 1200), (6000, RAM, 1300, 0), (6300, RAM, 10, 0), (6000, Limit(1, 9, Bound.NUMA), 9, 0)],
)
def test_unaccounted_ram_is_named_only_where_it_matters_most(anonymous_mib, limit, largest_mib, expected_mib):
    holding = holders.Holding(holders.JOBS, largest_mib)
    assert holders.unaccounted_mib(node(anonymous_mib=anonymous_mib), limit, holding) == expected_mib


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"zfs_reclaimable_mib": 9000}, (10000, None)),
        ({"numa_room_mib": 5000, "commit_room_mib": 5000}, (4000, None)),
        ({"cgroup_limit_mib": 8000, "cgroup_room_mib": 5000}, (4000, None)),
        ({"cgroup_limit_mib": 10000, "cgroup_room_mib": 5000}, (4000, Bound.CGROUP)),
        ({"total_mib": None}, None),
        ({"free_mib": None, "reported_available_mib": None}, None),
        ({"free_mib": 100, "reported_available_mib": None}, (100, None)),
        ({"free_mib": 350, "min_free_mib": 100, "reported_available_mib": 0}, (0, None)),
    ],
)
def test_the_tightest_limit(fields, expected):
    limit = available(attr.evolve(Memory(10000, 1000, 4000), **fields))
    assert (limit and (limit.mib, limit.bound)) == expected


@pytest.mark.parametrize(("reported_mib", "expected_mib"), [(4100, 4100), (4300, 3000)])
def test_memavailable_may_be_all_that_the_other_fields_allow_and_no_more(reported_mib, expected_mib):
    memory = Memory(10000, 1000, reported_mib, cache_mib=2000, anonymous_mib=6500, lazy_mib=500)
    assert available(memory).mib == expected_mib


@pytest.mark.parametrize(
    ("room_mib", "scanned_mib", "is_inside"), [(10, 0, True), (9000, 0, False), (10, None, False)]
)
def test_a_cgroups_counters_count_only_while_it_is_the_limit_and_has_them(room_mib, scanned_mib, is_inside):
    counters = Counters(0, inside=Counters(0, scanned_mib=scanned_mib))
    memory = Memory(10000, 1000, 4000, cgroup_limit_mib=9500, cgroup_room_mib=room_mib)
    assert (available(memory, counters).counters is counters.inside) == is_inside


def window(*counters):
    found = Window()
    for each in counters:
        found = found.after_sample(each, RAM)
    return found


def test_the_window_keeps_ten_seconds_with_some_jitter():
    kept = window(*map(Counters, (94, 100, 105, 110.4)))
    assert ([each.steady_s for each in kept.counters], kept.step_s) == ([100, 105, 110.4], pytest.approx(5.4))


def test_rates_need_two_readings_of_the_same_counter():
    def inside(at_s, name):
        return Counters(at_s, inside=name and Counters(at_s, scanned_mib=10 * at_s, cgroup=name))

    limit = attr.evolve(RAM, counters=inside(2, "/b").inside)
    assert (
        pressure_under(limit, window(inside(0, None), inside(1, "/a"), inside(2, "/b"))).scan_mib_per_s
        is None
    )
    calm = pressure_under(RAM, window(Counters(0, allocation_stalls=0), Counters(1, 5, allocation_stalls=0)))
    assert (calm.swap_in_mib_per_s, calm.kills_at_own_limit) == (None, False)
    assert [Pressure(2, out).swap_pressure for out in (3, None)] == [0.5, None]


@pytest.mark.parametrize(
    ("available_mib", "low_mib", "pressure", "signal"),
    [
        (10, 1000, Pressure(swap_in_mib_per_s=50), None),
        (10, 1000, Pressure(scan_mib_per_s=50), None),
        (10, 50, Pressure(scan_mib_per_s=50, reread_mib_per_s=7, stall_percent=0), None),
        (
            5000,
            1000,
            Pressure(swap_in_mib_per_s=20, scan_mib_per_s=50, all_stalled_percent=70),
            Signal.STALLS,
        ),
        (5000, 1000, Pressure(reread_mib_per_s=20, scan_mib_per_s=50, all_stalled_percent=70), Signal.STALLS),
    ],
)
def test_the_signs_of_thrashing(available_mib, low_mib, pressure, signal):
    sign = signs.thrashing(available_mib, pressure, THRESHOLDS._replace(low_mib=low_mib))
    assert (sign and sign.signal) is signal


def judged(before, at_s, available_mib, signal=None):
    sample = Sample(at_s, Memory(), Counters(at_s))
    finding = Finding(sample, Limit(available_mib, 10000), THRESHOLDS, signal and Sign(signal, 0, 0))
    return judge(before, finding, None)


@pytest.mark.parametrize(("signal", "is_starved"), [(Signal.SHORTAGE, False), (Signal.SWAP_IN, True)])
def test_the_reserve_cures_a_shortage_and_only_the_low_mark_cures_thrashing(signal, is_starved):
    starved = judged(None, 1000, 10, signal)
    assert (judged(starved, 1005, 500).starved, judged(starved, 1005, 1000).starved) == (is_starved, False)


def test_repeats_last_through_a_closure_and_lengthen_it_up_to_a_limit():
    reopened = Starvation(False, 0, "", repeats=20, reopened_steady_s=1000)
    starved = judged(judged(reopened, 1010, 10, Signal.SHORTAGE), 1015, 10, Signal.SHORTAGE)
    assert (starved.repeats, judged(starved, 1020, 150).cooldown_s) == (21, 512)


@pytest.mark.parametrize(
    ("users", "desktop", "decides"),
    [(1, Desktop(0, 0, 0), True), (0, Desktop(0, 0, 0), False), (1, None, False)],
)
def test_the_keyboard_decides_only_for_someone_whose_programs_are_quiet(users, desktop, decides):
    assert keyboard_decides(attr.evolve(node(), desktop=desktop, logins=Logins(True, users))) is decides
