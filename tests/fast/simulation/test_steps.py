"""Each step is no worse than the one before it, in the model. benchmarks/steps.py runs many more cases."""

import pytest

from tests.support import steps


@pytest.mark.parametrize("seed", [5, 42, 43, 58, 61])
def test_no_step_ends_a_queue_later_or_has_more_jobs_killed(seed):
    assert list(steps.setbacks(steps.of_any_case(seed))) == []


def test_large_jobs_among_small_ones_wait_at_most_twice_as_long_as_under_stock():
    outcomes = steps.of_large_among_small(seed=2, count=500)
    assert outcomes["overcommit"].large_job_wait <= 2
    assert outcomes["pause"].large_job_wait <= 2
