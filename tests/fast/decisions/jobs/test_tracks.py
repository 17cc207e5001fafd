"""Each job's memory over time."""

import attr
import pytest

from hawkeye_mem.decisions.jobs.tracks import Outside, follow
from hawkeye_mem.sample import JobFacts
from tests.support.samples import busy, reports, rooms, sample, static, use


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


@pytest.mark.parametrize("waiting", [attr.evolve(use(0), begun=False), None], ids=["transfer", "unmeasured"])
def test_a_job_does_not_settle_before_its_program_is_seen(waiting):
    running = [busy(1, started_s=1), static(2)]
    history = [sample(900, running, at_s=at_s, used={"slot1": waiting}) for at_s in (5, 300, 305)]
    assert rooms(reports(sample(900, [static(1), static(2)]), *history)[-1]) == [900, 0]
