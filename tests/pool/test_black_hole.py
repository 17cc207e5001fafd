"""A held claim runs job after job, and the startd never looks at their Requirements again."""

import contextlib
import subprocess
import time
from types import SimpleNamespace

import pytest

from tests.support.pool import HOG, Pool, marks_in, partitionable, static
from tests.support.room import WITHOUT_RECHECK, job_mib, leaving
from tests.support.waiting import wait_for

pytestmark = pytest.mark.alone
JOB_MIB = job_mib(1920)
NOTICE_S = 3  # 2 s for START to refuse, and 1 s for a job that it had just accepted to get going
LAYOUTS = ("partitionable", "static")


@pytest.fixture(scope="module")
def episode(tmp_path_factory):
    """Four pools, with the default timing, run short jobs while one owner takes the room and returns it."""
    with contextlib.ExitStack() as stack:
        pools = {
            (layout.__name__, guarded): stack.enter_context(Pool(layout(2), late=late))
            for layout in (partitionable, static)
            for guarded, late in ((True, {}), (False, WITHOUT_RECHECK))
        }
        reserve = leaving(1.5 * JOB_MIB + 100)  # the pools' own jobs and shadows take about 100
        plain_figure = f"TARGET.AvailMemoryMB - {reserve['HAWKEYE_MEM_RESERVE']} >= RequestMemory"
        for pool in pools.values():
            pool.reconfigure(**reserve)
        wait_for(
            lambda: all(0 < (p.value("AvailMemPerSlot") or 0) < 2 * JOB_MIB for p in pools.values()),
            "the room to be scarce",
        )
        jobs = {}
        for (layout, guarded), pool in pools.items():
            control = {} if guarded else {"requirements": plain_figure}
            jobs[layout, guarded] = pool.submit(
                "sleep:1", "needs-room.sub", 200, request_memory=JOB_MIB, **control
            )
        wait_for(lambda: all(cluster.finished() >= 2 for cluster in jobs.values()), "claims to be reused")

        notes = tmp_path_factory.mktemp("owner") / "notes"
        subprocess.run([HOG, f"note:{notes}", f"take:{JOB_MIB}", "mark:taken", "sleep:12"], check=True)
        times = dict(marks_in(notes))

        def resumed():
            return all(jobs[layout, True].times("start")[-1] > times["end"] for layout in LAYOUTS)

        wait_for(lambda: resumed() or time.time() > times["end"] + 40, "work to resume")
        starts = {key: cluster.times("start") for key, cluster in jobs.items()}
    return SimpleNamespace(
        without_room={
            key: [t for t in starts[key] if times["taken"] + NOTICE_S < t < times["end"]] for key in jobs
        },
        waits_s={key: [t - times["end"] for t in starts[key] if t > times["end"]] for key in jobs},
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_job_starts_without_room(episode, layout):
    assert episode.without_room[layout, True] == []


@pytest.mark.parametrize("layout", LAYOUTS)
def test_work_resumes_within_30_s(episode, layout):
    assert min(episode.waits_s[layout, True], default=999) < 30


@pytest.mark.parametrize("layout", LAYOUTS)
def test_control_without_the_recheck_the_claim_keeps_starting_jobs(episode, layout):
    assert len(episode.without_room[layout, False]) >= 3
