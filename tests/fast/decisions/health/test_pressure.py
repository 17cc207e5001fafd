"""Rates of paging, from the kernel's counters."""

import attr
import pytest

from hawkeye_mem.decisions.health.limit import Limit
from hawkeye_mem.decisions.health.pressure import Pressure, Window, pressure_under
from hawkeye_mem.sample import Counters

RAM = Limit(500, 10000)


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
