"""What `advise` concludes from finished jobs."""

import itertools
from types import SimpleNamespace

import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.answers import advice as advising
from hawkeye_mem.commands.advise import _as_json, _text
from hawkeye_mem.pool import blame
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.measurements import Measurements, measure
from tests.support.samples import job_ad, machine_ads, partitionable

_CLUSTERS = itertools.count(1)


def finished(mib, **more):
    use = {"ResidentSetSize": 99 * 2**20, "ResidentSetSize_RAW": mib * 1024}
    use["ClusterId"] = next(_CLUSTERS)
    return JobRecord(
        job_ad(**{"JobStatus": 4, "RemoteWallClockTime": 3600, "RequestMemory": 4000, **use, **more})
    )


def items(jobs, can_retry=True):
    measured = [measure(job, blame.weigh(job, None, 0, 0) if job.stop else None) for job in jobs]
    return advising.advise(Measurements(measured, 0, can_retry))


def advise(jobs, can_retry):
    return [SimpleNamespace(**_as_json(item)) for item in items(jobs, can_retry)]


def advice(jobs, can_retry=True):
    (found,) = advise(jobs, can_retry)
    return found


def test_figures_come_from_the_unrounded_use():
    found = advice(map(finished, range(901, 1001)))
    assert (found.median_mib, found.p95_mib, found.peak_mib) == (950, 995, 1000)
    assert (found.request_mib, found.retry_mib) == (1152, None)
    assert (found.unused_mib, found.unused_gib_hours) == (3050, 297.8)


def test_a_long_tail_gets_a_retry_only_where_the_schedd_has_it():
    jobs = [finished(500)] * 98 + [finished(3000)] * 2
    assert (advice(jobs).request_mib, advice(jobs).retry_mib) == (640, 3328)
    assert (advice(jobs, can_retry=False).request_mib, advice(jobs, can_retry=False).retry_mib) == (
        3328,
        None,
    )


def test_a_job_held_for_memory_needs_more_than_its_limit():
    held = finished(100, JobStatus=5, HoldReasonCode=34, HoldReasonSubCode=102, RequestMemory=1024)
    found = advice([finished(500)] * 4 + [held], can_retry=False)
    assert (found.lower_bounds, found.peak_mib, found.request_mib) == (1, 1024, 1536)


def test_few_or_unmeasured_jobs_get_no_number():
    unusable = [
        finished(1, RemoteWallClockTime=2),
        finished(500, JobStatus=3),
        finished(0, ResidentSetSize="x"),
    ]
    found = advice([finished(500)] * 4 + unusable * 10)
    assert (found.jobs, found.unmeasured, found.request_mib, found.peak_mib) == (34, 30, None, None)


def test_batches_go_by_name_and_then_by_executable():
    jobs = [finished(1), finished(1), finished(1, JobBatchName="night")]
    assert [(found.batch, found.jobs) for found in advise(jobs, True)] == [("/bin/fit", 2), ("night", 1)]


@given(st.lists(st.integers(1, 10**6), min_size=5, max_size=40), st.booleans())
def test_the_advice_covers_every_job_and_the_histogram_has_them_all(sizes_mib, can_retry):
    found = advice(map(finished, sizes_mib), can_retry)
    assert (found.retry_mib or found.request_mib) > max(sizes_mib)
    assert sum(part["jobs"] for part in found.histogram) == len(sizes_mib)
    assert len(found.histogram) <= 6


def killed(mib, run_s=3, request_mib=2048):
    return finished(
        mib, ExitBySignal=True, ExitSignal=9, RemoteWallClockTime=run_s, RequestMemory=request_mib
    )


def test_jobs_killed_before_they_were_measured_are_no_measurement():
    found = advice([killed(2)] * 6)
    assert (found.request_mib, found.killed_unmeasured, found.lower_bounds) == (None, 6, 0)
    assert advice([killed(2, run_s=600)] + [finished(9)] * 5).request_mib == 2048


@given(
    st.lists(st.integers(1, 9000), min_size=5, max_size=60),
    st.lists(
        st.builds(killed, st.integers(1, 9000), st.sampled_from([3, 600]), st.integers(1, 9000)), max_size=60
    ),
)
def test_a_killed_job_never_lowers_the_advice(sizes_mib, kills):
    jobs = list(map(finished, sizes_mib))
    without, with_kills = advice(jobs, can_retry=False), advice(jobs + kills, can_retry=False)
    assert with_kills.request_mib >= max([without.request_mib, *(job.request_mib for job in kills)])


def test_use_over_the_request_comes_first():
    lines = list(_text(*items([finished(1500, RequestMemory=512)] * 5), names_user=False, largest_mib=0))
    assert "5 of them used 2.9 times their request" in lines[1]
    assert "Never used" not in "".join(lines)


def test_figures_from_an_old_node_may_be_too_high(pool):
    pool.slots.append(classad2.ClassAd({"Name": "slot1@old", "SlotID": 1, "CondorVersion": "23.9.6"}))
    pool.ran(9, count=3, LastRemoteHost="slot1@old")
    pool.ran(9, LastRemoteHost="slot1@new")
    pool.ran(9, LastRemoteHost="slot1@old", MachineAttrCondorVersion0="$CondorVersion: 24.0.3 $")
    pool.ran(9, MachineAttrCondorVersion0="$CondorVersion: 23.9.6 $")
    assert "This may be too high: 4 jobs" in pool.said("advise")


@pytest.mark.parametrize(("available_mib", "request_mib"), [(9000, 1152), (10, 700)], ids=["job", "node"])
def test_why_and_advise_agree_on_a_hold(pool, available_mib, request_mib):
    pool.slots += machine_ads(available_mib, partitionable(1, 16000))
    pool.ran(100, count=5)
    hold = {"JobStatus": 5, "HoldReasonCode": 34, "HoldReasonSubCode": 102, "MemoryProvisioned": 768}
    pool.ran(600, into=pool.queue, **hold)
    words = "Keep the request" if request_mib == 700 else f"RequestMemory {request_mib} "
    assert words in pool.answer("why")["action"]
    (found,) = pool.answer("advise")["batches"]
    assert found["request_mib"] == request_mib


def test_two_users_batches_are_apart():
    jobs = [finished(100, User="a@x", JobBatchName="fit"), finished(900, User="b@x", JobBatchName="fit")]
    assert [found.user for found in advise(jobs, True)] == ["a@x", "b@x"]
