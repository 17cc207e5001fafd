"""What `report` expects of lending."""

import pytest

from tests.support.samples import EPOCH_S
from tests.support.trial_pool import HOUR_S, add_node, add_twins, ran


@pytest.fixture
def pool(pool):
    return add_twins(pool)


def test_where_cores_are_the_limit_it_says_that_lending_will_not_help(pool):
    ran(pool, "twin", 5, RequestMemory=200, run_s=600)
    assert "Lending will not help" in pool.said("report")


def test_the_forecast_draws_from_the_whole_period(pool):
    ran(pool, "twin", 10, RequestMemory=200, run_s=600)  # the newest
    ran(pool, "twin", 90, run_s=600, JobCurrentStartDate=EPOCH_S - 9 * HOUR_S)
    assert pool.answer("report")["lending"]["least"] > 1.5


def kinds(pool):
    return [
        (each["nodes"], each["cores"], each["throughput"])
        for each in pool.answer("report")["lending"]["by_kind"]
    ]


def test_one_node_that_is_short_of_memory_is_not_hidden_by_many_that_are_not(pool):
    pool.slots.clear()
    for number in range(5):
        add_node(pool, f"desktop{number}", memory_mib=16000 + number, cores=2)
    add_node(pool, "server", memory_mib=32000, cores=20)
    ran(pool, "server", 3, RequestMemory=4000)
    assert kinds(pool) == [(1, 20, 2.5), (5, 2, 1)]
    assert "Lending would do 2.50 times the work" in pool.said("report")


def test_a_kind_of_node_is_judged_by_its_own_jobs(pool):
    add_node(pool, "gpu", cores=10)
    ran(pool, "gpu", 20, RequestCpus=5)
    ran(pool, "twin", 20)
    assert kinds(pool) == [(2, 16, 3.2), (1, 10, 1)]


@pytest.mark.parametrize(
    ("job", "throughput", "words"),
    [
        ({"ResidentSetSize": 990 * 1024}, 1, "the jobs use what they request"),
        ({"ResidentSetSize": 600 * 1024}, 1.58, "1.58, with kills"),
        ({"run_s": 10}, None, "too few jobs have a known peak"),
    ],
)
def test_the_peaks_set_a_limit_too(pool, job, throughput, words):
    ran(pool, "twin", 5, **job)
    assert kinds(pool) == [(2, 16, throughput)]
    assert words in pool.said("report")


def test_static_slots_gain_nothing(pool):
    pool.slots.clear()
    add_node(pool, "old", SlotType="Static", TotalSlots=4)
    ran(pool, "old", 5)
    assert kinds(pool) == [(1, 16, 1)]
