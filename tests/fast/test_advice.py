"""What `advise` concludes from finished jobs."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.answers.advice import advise
from hawkeye_mem.commands.advise import _text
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


def killed(mib, run_s=3, request_mib=2048):
    return finished(
        mib, ExitBySignal=True, ExitSignal=9, RemoteWallClockTime=run_s, RequestMemory=request_mib
    )


def test_jobs_killed_before_they_were_measured_are_no_measurement():
    found = advice([killed(2)] * 6)
    assert (found.request_mib, found.killed_unmeasured, found.lower_bounds) == (None, 6, 0)
    assert advice([killed(2, run_s=600)] * 6).request_mib == 2048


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
    lines = list(_text(advice([finished(1500, RequestMemory=512)] * 5), names_user=False))
    assert "5 of them used 2.9 times their request" in lines[1]
    assert "Never used" not in "".join(lines)


def test_figures_from_an_old_node_may_be_too_high():
    jobs = [finished(9, LastRemoteHost="slot1@old")] * 3 + [finished(9, LastRemoteHost="slot1@new")]
    jobs += [finished(9, LastRemoteHost="slot1@old", MachineAttrCondorVersion0="$CondorVersion: 24.0.1 $")]
    jobs += [finished(9, MachineAttrCondorVersion0="$CondorVersion: 23.9.6 $")]
    (found,) = advise(jobs, True, old_nodes={"old"})
    assert found.may_include_cache == 4
    assert "includes file cache" in " ".join(" ".join(_text(found, False)).split())


def test_two_users_batches_are_apart():
    jobs = [finished(100, User="a@x", JobBatchName="fit"), finished(900, User="b@x", JobBatchName="fit")]
    assert [found.user for found in advise(jobs, True)] == ["a@x", "b@x"]


@pytest.mark.parametrize(
    ("nodes", "stages"),
    [
        ("align_1 align_2 sort-1 sort-2", ["align", "sort"]),
        ("step1_1 step1_2 step2_1 step2_2", ["step1", "step2"]),
        ("s1_align s2_align s1_sort s2_sort", ["s*_align", "s*_sort"]),
        ("align_liver align_skin", ["align_*"]),
    ],
)
def test_a_dag_goes_by_its_stages(nodes, stages):
    jobs = [finished(9, DAGNodeName=name, JobBatchName=f"x.dag+{n}") for n, name in enumerate(nodes.split())]
    found = advise([*jobs, finished(9, JobUniverse=7)], True)
    assert [(each.batch, each.stage, each.jobs) for each in found] == [
        ("x.dag", stage, 2) for stage in stages
    ]
