"""What a node counts as gained by lending, and as lost to evictions and pauses."""

import attr

from hawkeye_mem.base.units import Size
from hawkeye_mem.sample import JobFacts
from tests.support.samples import busy, partitionable, report, sample, settings_with, static, use

LENDING = settings_with(overcommit=True, reserve=Size(mib=0))
PAUSING = settings_with(pause=True, reserve=Size(mib=400), polling_s=1)
JOBS = [busy(number, 4000, -age_s) for number, age_s in ((1, 9000), (2, 3000), (3, 300))]


def eight_jobs_where_six_fit(at_s):
    parent, *claims = partitionable(1, 24000, *[4000] * 8)
    slots = [attr.evolve(parent, raised_mib=96000, cpus=64)]
    slots += [attr.evolve(claim, job=JobFacts(4000)) for claim in claims]
    return sample(12000, slots, at_s, {claim.name: 100 for claim in claims}, total_mib=24000)


def with_swap(at_s, available_mib, uses, free_swap_mib=16000):
    slots = JOBS[: len(uses)]
    plain = sample(available_mib, [*slots, static(9)], at_s, {s.name: each for s, each in zip(slots, uses)})
    memory = attr.evolve(plain.memory, disk_swap_mib=16384, disk_swap_free_mib=free_swap_mib)
    return attr.evolve(plain, memory=memory)


def test_the_cores_that_run_beyond_the_stock_memory_are_gained():
    last = report(eight_jobs_where_six_fit(0), eight_jobs_where_six_fit(100), settings=LENDING)
    assert last.account == (200, 0, 0)


def test_a_pause_costs_its_length():
    short, paged_out = with_swap(0, 100, [2000] * 3), with_swap(50, 900, [2000, 2000, use(0, swap_mib=2000)])
    assert report(short, paged_out, settings=PAUSING).account == (0, 0, 50)


def test_an_eviction_costs_the_run():
    short, after = with_swap(0, 100, [2000] * 3, free_swap_mib=0), with_swap(2, 2100, [2000] * 2)
    assert report(short, after, settings=PAUSING).account == (0, 302, 0)
