"""Several startds on one host: they find each other, and do not offer the same room twice."""

import random

import attr
import pytest

from hawkeye_mem.base.units import Size
from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import JobFacts, Turn
from tests.support.neighbours import SHARE
from tests.support.samples import NO_RESERVE, busy, partitionable, report, sample, settings_with


class Node:
    """A startd with one partitionable slot. Its jobs have not yet used anything."""

    def __init__(self, memory_mib, settings=NO_RESERVE, **limits):
        self.settings = settings
        self.memory_mib, self.limits, self.requests_mib = memory_mib, limits, []
        self.past, self.told, self.last_taken_mib, self.room_mib = Past(), None, 0, 0

    def step(self, available_mib, nodes):
        slots = partitionable(1, self.memory_mib, *self.requests_mib)
        now = sample(
            available_mib, slots, neighbours=tuple(n.told for n in nodes if n.told and n is not self)
        )
        now = attr.evolve(now, memory=attr.evolve(now.memory, **self.limits))
        report, self.past = decide(now, self.past, self.settings)
        self.room_mib, taken_mib = report.room_mib(slots[0]), report.share.taken_mib
        self.told = report.share._replace(taken_mib=max(taken_mib, self.last_taken_mib))
        self.last_taken_mib = taken_mib


def settled_rooms(available_mib, *nodes):
    for _ in range(6):
        for node in nodes:
            node.step(available_mib, nodes)
    return [node.room_mib for node in nodes]


def in_cgroup(name, room_mib):
    return {"tightest_cgroup": name, "cgroup_limit_mib": room_mib, "cgroup_room_mib": room_mib}


def test_two_that_each_have_all_of_ram_halve_the_room():
    assert settled_rooms(12_000, Node(16_000), Node(16_000)) == [6000, 6000]


def test_two_whose_memory_fits_lose_nothing():
    assert settled_rooms(12_000, Node(9000), Node(2000)) == [9000, 2000]


def test_two_that_lend_each_keep_their_own_half_of_the_host():
    lending = settings_with(NO_RESERVE, overcommit=True)
    assert settled_rooms(12_000, Node(6000, lending), Node(6000, lending)) == [6000, 6000]


def test_what_one_has_promised_is_offered_by_neither():
    first, second = Node(6000), Node(16_000)
    first.requests_mib = [6000]
    assert settled_rooms(12_000, first, second) == [0, 6000]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        pytest.param(in_cgroup("/a", 5000), in_cgroup("/b", 5000), 5000, id="separate cgroups"),
        pytest.param(in_cgroup("/a", 5000), in_cgroup("/a", 5000), 2500, id="one cgroup"),
        pytest.param(*[{"numa_total_mib": 8000, "numa_room_mib": 5000}] * 2, 5000, id="NUMA nodes"),
    ],
)
def test_only_those_under_one_limit_share_it(first, second, expected):
    assert settled_rooms(12_000, Node(16_000, **first), Node(16_000, **second)) == [expected] * 2


def test_memory_that_was_freed_waits_for_the_others_next_sample():
    """Its job has ended, and its claim's next job is promised the same memory."""
    full, free = Node(0), Node(16_000)
    settled_rooms(4000, full, free)
    for _ in range(2):
        free.step(10_000, [full])
    assert free.room_mib == 4000


@pytest.mark.parametrize("seed", range(20))
def test_promises_and_offers_never_pass_the_room_in_any_order_of_samples(seed):
    seeded = random.Random(seed)
    nodes = [Node(seeded.choice([3000, 8000, 16_000])) for _ in range(seeded.randint(2, 4))]
    for _ in range(60):
        node = seeded.choice(nodes)
        if node.room_mib and seeded.random() < 0.3:
            node.requests_mib.append(seeded.randint(1, node.room_mib))
            node.room_mib -= node.requests_mib[-1]
        elif node.requests_mib and seeded.random() < 0.1:
            node.requests_mib.pop()
        else:
            node.step(12_000, nodes)
        assert sum(sum(each.requests_mib) + each.room_mib for each in nodes) <= 12_000


EVICTING = settings_with(evict=True, reserve=Size(mib=400))

OLD, YOUNG = busy(1, started_s=1000), busy(1, started_s=9700)


@pytest.mark.parametrize(
    ("jobs", "evictions"),
    [
        pytest.param([(OLD, 500), (YOUNG, 500)], [0, 1], id="the youngest"),
        pytest.param([(OLD, 1500), (YOUNG, 500)], [1, 0], id="one over its request"),
        pytest.param([(OLD, 500), (YOUNG, 90)], [1, 0], id="the other, if that is too small"),
        pytest.param([(OLD, 500), (attr.evolve(YOUNG, job=JobFacts(1, can_run_again=False)), 500)], [1, 0]),
    ],
)
def test_one_shortage_costs_one_job_on_the_host(jobs, evictions):
    def calm(slot, mib):
        return sample(9000, [slot], 10_000, {"slot1": mib})

    shares = [report(calm(*job), settings=EVICTING).share for job in jobs]
    short = (
        sample(50, [slot], 10_001, {"slot1": mib}, neighbours=(other,))
        for (slot, mib), other in zip(jobs, reversed(shares))
    )
    assert [report(each, settings=EVICTING).evictions.total for each in short] == evictions


@pytest.mark.parametrize(("is_settling", "evictions"), [(False, 1), (True, 0)])
def test_thrashing_that_another_startd_has_just_answered_costs_no_second_job(is_settling, evictions):
    def thrashing(at_s):
        counters = {"swapped_in_mib": 50 * at_s, "scanned_mib": 50 * at_s}
        other = SHARE._replace(turn=Turn(0, 0, is_settling))
        slots = [busy(1, 4000, started_s=-9)]
        return sample(300, slots, at_s, {"slot1": 1500}, counters=counters, neighbours=(other,))

    assert report(thrashing(0), thrashing(5), settings=EVICTING).evictions.total == evictions


def test_a_startd_takes_its_turn_by_its_youngest_job_and_only_if_it_evicts():
    def turn(settings):
        slots = [YOUNG, busy(2, started_s=1000)]
        return report(sample(9000, slots, 10_000, {"slot1": 500, "slot2": 300}), settings=settings).share.turn

    assert (turn(EVICTING), turn(NO_RESERVE)) == (Turn(9_700_000, 800), Turn(0, 0))
