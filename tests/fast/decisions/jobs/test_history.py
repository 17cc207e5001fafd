"""What a node remembers of the jobs that it has run."""

import math

import pytest

from hawkeye_mem.decisions.jobs.history import Kills, Usage, Work
from hawkeye_mem.decisions.jobs.tracks import Jobs, Track
from hawkeye_mem.settings import Settings
from tests.support.samples import busy, sample, static

TRACK = Track("1.0", 1, 2, 100, 0, 0, begun_steady_s=100, peak_mib=300, asked_mib=1000)


def test_only_a_running_job_is_watched_and_for_no_more_than_its_request():
    idle = Usage().after(sample(900, [static(1)]), Jobs({}, {}), 5, Settings())
    assert (idle.watched_s, idle.ratio) == (0, 1)
    over = Jobs({"slot1": TRACK._replace(peak_mib=5000)}, {})
    assert (
        Usage().after(sample(900, [busy(1, request_mib=1000)], 200), over, 5, Settings()).peaks_mib_s == 5000
    )


def test_a_kill_is_put_down_to_the_one_job_that_was_nearest_its_limit():
    ended = {"near": TRACK._replace(asked_mib=4000, peak_mib=3700), "far": TRACK}
    killed = sample(900, at_s=1910, counters={"oom_kills": 1})
    usage = Usage(kills=Kills(0)).after(killed, Jobs({}, ended), 5, Settings())
    assert usage.peaks_mib_s == pytest.approx(300 * 1800 * (1 - math.exp(-1)))
    assert usage.kills.unexplained == Kills(3).after(sample(900).counters).unexplained == 0


def test_an_evicted_job_loses_its_cores_since_its_start():
    assert Work().after(Jobs({}, {"slot1": TRACK, "slot2": TRACK}), ["slot1"], 400, 5, Settings()) == (0, 600)
