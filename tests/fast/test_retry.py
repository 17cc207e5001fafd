"""The request with which a job that was held for memory runs again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.install.access_point import retry
from hawkeye_mem.install.access_point.retry import HeldJob, Retry, next_retry

HELD = HeldJob(
    cluster=1,
    process=0,
    request_mib=1000,
    slot_mib=1024,
    sampled_mib=0,
    stated_mib=0,
    retries=0,
    holds=1,
)


@pytest.mark.parametrize(
    ("figures", "largest_mib", "request_mib"),
    [
        pytest.param({}, 64_000, 1536, id="half as much again"),
        pytest.param({"stated_mib": 4096}, 64_000, 5120, id="what the hold says that it used"),
        pytest.param({"sampled_mib": 4096}, 64_000, 5120, id="what HTCondor sampled"),
        pytest.param({"slot_mib": 4096}, 64_000, 6144, id="a static slot gave it more than it asked"),
        pytest.param({"request_mib": 8192}, 64_000, 8192, id="its user has raised it"),
        pytest.param({"request_mib": 1536}, 64_000, 1536, id="we raised it, and the release failed"),
        pytest.param({}, 1300, 1280, id="all that the largest node has"),
        pytest.param({}, 1100, None, id="it had all that there is"),
        pytest.param({"stated_mib": 4096}, 4000, None, id="it used more than any node has"),
        pytest.param(
            {"was_killed": 1, "stated_mib": 1024}, 1024, 1000, id="killed, perhaps for the node's sake"
        ),
        pytest.param(
            {"was_killed": 1, "sampled_mib": 1100}, 1024, None, id="killed, and seen over its limit"
        ),
    ],
)
def test_the_next_request(figures, largest_mib, request_mib):
    expected = request_mib and Retry(request_mib, number=1, holds=1)
    assert next_retry(HELD._replace(**figures), largest_mib) == expected


@given(st.integers(1, 10**6), st.integers(0, 10**6), st.integers(0, 10**6))
def test_a_retry_has_more_than_before_covers_the_use_and_fits_a_node(had_mib, used_mib, largest_mib):
    job = HELD._replace(request_mib=had_mib, slot_mib=had_mib, stated_mib=used_mib)
    found = next_retry(job, largest_mib)
    if found:
        assert max(had_mib + 1, used_mib) <= found.request_mib <= largest_mib
    else:
        assert largest_mib < max(had_mib + 1, used_mib) + retry.STEP_MIB


@pytest.mark.parametrize(("text", "period_s"), [("2", 2), ("0", 60), ("", 60), ("5 * 60", 60)])
def test_the_period_is_the_schedds_where_that_is_a_number(text, period_s):
    assert retry.period_s(text) == period_s
