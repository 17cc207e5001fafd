"""Which limit decides how much memory is available."""

import attr
import pytest

from hawkeye_mem.decisions.health.limit import Bound, available
from hawkeye_mem.sample import Counters, Memory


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
