"""Each clause of what a node remembers of its jobs and says of itself, by a case that it alone decides."""

import math

import attr
import pytest

from hawkeye_mem.decisions.jobs.history import Kills, Usage, Work
from hawkeye_mem.decisions.jobs.tracks import Jobs, Outside, Track, follow
from hawkeye_mem.decisions.report import CANNOT_LEND, CANNOT_RANK, LOST_RECHECK
from hawkeye_mem.sample import JobFacts, Memory
from hawkeye_mem.settings import Settings
from tests.support.samples import busy, report, sample, settings_with, static, use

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


def tracked(*uses, slot=None):
    tracks, slots = {}, [slot or busy(1, 4000, job=JobFacts(1000))]
    for each in uses:
        tracks = follow(tracks, sample(900, slots, used={"slot1": each}), {}, Outside(0), 1, ()).running
    return tracks["slot1"]


def test_what_counts_as_a_jobs_use():
    assert tracked(attr.evolve(use(900), lazy_mib=400)).used_mib == 500
    forked = attr.evolve(use(3000), certain_mib=100)
    assert (tracked(forked).used_mib, tracked(forked, slot=busy(1, 0)).used_mib) == (1000, 3000)
    assert (tracked(900).grown_mib, tracked(900, 950).grown_mib) == (0, 50)
    assert tracked(attr.evolve(use(900), begun=False)).certain_peak_mib == 0


@pytest.mark.parametrize(
    ("slot", "unasked", "knobs", "broken"),
    [
        (static(1), None, {"overcommit": True, "evict_rank": "Guest"}, ()),
        (static(1, has_recheck=False), None, {}, (LOST_RECHECK,)),
        (static(1, has_recheck=False, draining=True), None, {}, ()),
        (static(1), "refused", {"evict_rank": "Guest"}, ()),
        (static(1), "refused", {"overcommit": True}, (CANNOT_LEND,)),
        (static(1), "refused", {"evict": True, "evict_rank": "Guest"}, (CANNOT_RANK,)),
    ],
)
def test_a_policy_that_cannot_work_is_named(slot, unasked, knobs, broken):
    last = report(sample(900, [slot], unasked=unasked), settings=settings_with(**knobs))
    assert last.broken_policies == broken
    assert last.reason.endswith("without asking the startd: refused") == bool(unasked)


def test_the_reason_begins_with_what_matters_most():
    starved, open_ = (report(sample(mib, problems=("a fault",)), settings=Settings()) for mib in (10, 9000))
    assert (starved.reason.endswith("a fault"), open_.reason.startswith("a fault")) == (True, True)
    unread = report(attr.evolve(sample(900), memory=Memory()))
    assert (unread.faults, unread.ceiling_mib) == (("the machine's memory cannot be read",), None)


def test_the_knob_enforces():
    last = report(sample(900, [static(1)]), settings=settings_with(enforce=True))
    assert (last.enforcing, last.needs_restart) == (True, False)
