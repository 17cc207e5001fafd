"""Who holds a node's memory."""

import pytest

from hawkeye_mem.decisions.health import holders
from hawkeye_mem.decisions.health.limit import Bound, Limit
from hawkeye_mem.sample import Counters, Desktop, Memory, Sample, Use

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
