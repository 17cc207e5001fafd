"""Machines on which jobs fail fast."""

import pytest

from hawkeye_mem.answers.overview.black_holes import find_black_holes
from hawkeye_mem.pool.jobs import JobRecord
from tests.support.samples import job_ad


def runs(count, host, exit_code=0, run_s=5, **more):
    ad = job_ad(JobStatus=4, LastRemoteHost=f"slot1@{host}", ExitCode=exit_code, RemoteWallClockTime=run_s)
    ad.update(more)
    return [JobRecord(ad)] * count


def test_a_black_hole_and_whether_its_memory_was_short():
    history = runs(30, "good") + runs(1, "good", 1) + runs(2, "hole") + runs(4, "hole", 1)
    history += runs(5, "hole", 1, MachineAttrAvailMemPerSlot0=10)
    (hole,) = find_black_holes(history)
    assert (hole.machine, hole.runs, hole.failures, hole.recorded, hole.short_of_memory) == (
        "hole",
        *(11, 9, 5, 5),
    )


@pytest.mark.parametrize(
    "suspect",
    [
        runs(50, "x"),
        runs(4, "x", 1),
        runs(50, "x", 1, run_s=3600),
        runs(50, "x", 1, Cmd="only here"),
        runs(50, "x", 1, Cmd="broken") + runs(10, "good", 1, Cmd="broken"),
        runs(50, "x", 1, JobStatus=3),
    ],
    ids=["short jobs", "too few", "slow failures", "no peers", "fails everywhere", "removed"],
)
def test_what_is_no_evidence(suspect):
    assert find_black_holes(runs(30, "good") + suspect) == []
