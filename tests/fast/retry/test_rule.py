"""The request with which a job that was held for memory runs again."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.base.holds import Hold
from hawkeye_mem.pool.blame import weigh
from hawkeye_mem.pool.jobs import HELD, JobRecord
from hawkeye_mem.retry import rounds
from hawkeye_mem.retry.rule import HeldJob, Retry, next_retry
from tests.support.samples import job_ad

BY_THE_SITE = Hold(21, 102, "over its limit")
BY_US = Hold(21, 102, "hawkeye-mem: the job used 4096 MB of RAM and swap")
KILLED = Hold(34, 0, "Job has gone over cgroup memory limit of 1024 megabytes. Peak usage: 1024 megabytes.")
JOB = HeldJob("1.0", BY_THE_SITE, request_mib=1000, slot_mib=1024, sampled_mib=0, retries=0, holds=1)


@pytest.mark.parametrize(
    ("figures", "most_mib", "request_mib"),
    [
        pytest.param({}, 64_000, 1536, id="half as much again"),
        pytest.param({"slot_mib": 0}, 64_000, 1536, id="its slot is unknown"),
        pytest.param({"hold": BY_US}, 64_000, 6144, id="what the hold says that it used"),
        pytest.param({"sampled_mib": 4096}, 64_000, 6144, id="what HTCondor sampled"),
        pytest.param({"slot_mib": 4096}, 64_000, 6144, id="a static slot gave it more than it asked"),
        pytest.param({"request_mib": 8192}, 64_000, 8192, id="its user has raised it"),
        pytest.param({"request_mib": 8192}, 8000, None, id="its user has raised it past every node"),
        pytest.param({"request_mib": 1536}, 64_000, 1536, id="we raised it, and the release failed"),
        pytest.param({}, 1300, 1300, id="all that the largest node has"),
        pytest.param({}, 1024, None, id="it had all that there is"),
        pytest.param({"hold": BY_US}, 4000, None, id="it used more than any node has"),
        pytest.param({"hold": BY_US}, 4096, 4096, id="it used what the largest node has"),
        pytest.param({"hold": KILLED}, 1024, 1000, id="killed, perhaps for the node's sake"),
        pytest.param({"hold": KILLED, "sampled_mib": 1100}, 1024, None, id="killed, and seen over its limit"),
        pytest.param({"hold": Hold(34, 104, "over its disk")}, 64_000, None, id="held for its disk"),
        pytest.param(
            {"hold": Hold(26, 102, "too much memory")}, 64_000, None, id="held by the schedd's rule"
        ),
    ],
)
def test_the_next_request(figures, most_mib, request_mib):
    expected = request_mib and Retry(request_mib, number=1, holds=1)
    assert next_retry(JOB._replace(**figures), most_mib) == expected


@pytest.mark.parametrize("most_mib", [64_000, 1024], ids=["with more", "as it was"])
def test_a_job_is_retried_three_times_at_most(most_mib):
    assert next_retry(JOB._replace(hold=KILLED, retries=2), most_mib).number == 3
    assert next_retry(JOB._replace(hold=KILLED, retries=3), most_mib) is None


def test_why_advises_what_a_retry_would_request():
    hold = {"HoldReasonCode": BY_US.code, "HoldReasonSubCode": BY_US.subcode, "HoldReason": BY_US.reason}
    job = JobRecord(job_ad(JobStatus=HELD, RequestMemory=1000, MemoryProvisioned=1024, **hold))
    assert (
        weigh(job, None, 64_000, 0).next_request_mib
        == next_retry(JOB._replace(hold=BY_US), 64_000).request_mib
    )


@given(st.integers(1, 10**6), st.integers(0, 10**6), st.integers(1, 10**6))
def test_a_retry_has_more_than_before_covers_the_use_and_fits_a_node(had_mib, used_mib, most_mib):
    found = next_retry(JOB._replace(request_mib=had_mib, slot_mib=had_mib, sampled_mib=used_mib), most_mib)
    if found:
        assert max(had_mib + 1, used_mib) <= found.request_mib <= most_mib
    else:
        assert most_mib < max(had_mib + 1, used_mib)


@pytest.mark.parametrize(("text", "period_s"), [("2", 2), ("0", 60), ("", 60), ("5 * 60", 300)])
def test_the_period_is_the_schedds_where_that_is_a_number(text, period_s):
    assert rounds.period_s(text) == period_s
