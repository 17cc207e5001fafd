"""What `advise` concludes from finished jobs."""

from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.pool.advice import advise
from hawkeye_mem.pool.jobs import read_job
from tests.support.samples import job_ad


def finished(mib, **more):
    use = {"ResidentSetSize": 99 * 2**20, "ResidentSetSize_RAW": mib * 1024}
    return read_job(
        job_ad(**{"JobStatus": 4, "RemoteWallClockTime": 3600, "RequestMemory": 4000, **use, **more})
    )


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
    assert sum(part.jobs for part in found.histogram) == len(sizes_mib)
    assert len(found.histogram) <= 6
