"""A false closure is as grave as a missed one."""

import attr
import pytest

from hawkeye_mem.decisions.decide import baseline, decide, resume
from hawkeye_mem.decisions.health.limit import available
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import Desktop, Published
from hawkeye_mem.settings import Settings
from tests.support.samples import EPOCH_S, partitionable, report, reports, rooms, sample, settings_with

DEFAULTS = Settings()  # on 2,000 MB: a reserve of 64, and "little" is 200
QUIET = dict.fromkeys(
    ("swapped_in_mib", "swapped_out_mib", "reread_mib", "scanned_mib", "stalled_s", "oom_kills"), 0
)


def small(available_mib, at_s=0, slots=(), **counters):
    return sample(available_mib, slots, at_s, total_mib=2000, counters={**QUIET, **counters})


def after_10_s(available_mib, **counters):
    return report(small(available_mib), small(available_mib, 10, **counters), settings=DEFAULTS)


@pytest.mark.parametrize(
    ("available_mib", "counters", "words"),
    [
        (31, {}, "only 31 MB available, below 32"),
        (150, {"scanned_mib": 900, "swapped_in_mib": 180}, "swapping in 18 MB/s, limit 5"),
        (150, {"scanned_mib": 900, "reread_mib": 30, "stalled_s": 1.2}, "stalled 12% of the time, limit 10%"),
        (150, {"scanned_mib": 900, "swapped_in_mib": 30, "stalled_s": 1.2}, "stalled 12%"),
        (150, {"scanned_mib": 900, "reread_mib": None, "stalled_s": 1.2}, "stalled 12%"),
        (150, {"scanned_mib": 900, "reread_mib": 900}, "re-reading 90 MB/s of dropped cache, limit 20"),
        (
            150,
            {"scanned_mib": 900, "reread_mib": 150, "stalled_s": None},
            "15 MB/s of dropped cache, limit 10",
        ),
        (150, {"scanned_mib": 900, "oom_kills": 2}, "OOM kills: 2"),
    ],
)
def test_starved(available_mib, counters, words):
    last = after_10_s(available_mib, **counters)
    assert last.starved
    assert words in last.reason


@pytest.mark.parametrize(
    ("available_mib", "counters"),
    [
        pytest.param(32, {}, id="full"),
        pytest.param(64, {"scanned_mib": 900, "swapped_out_mib": 900}, id="cold pages going out"),
        pytest.param(64, {"swapped_in_mib": 900, "stalled_s": 5}, id="full, and a job thrashes at its limit"),
        pytest.param(64, {"oom_kills": 1}, id="full, and a job is killed at its limit"),
        pytest.param(1500, {"scanned_mib": 9000, "reread_mib": 9000, "stalled_s": 3}, id="streaming files"),
        pytest.param(1500, {"scanned_mib": 900, "oom_kills": 1}, id="streaming, and a kill at a limit"),
        pytest.param(150, {"scanned_mib": 900, "reread_mib": 150}, id="re-reading that nobody waits for"),
        pytest.param(80, {"scanned_mib": 900, "stalled_s": 3}, id="a job pushes out old cache as it fills"),
    ],
)
def test_healthy(available_mib, counters):
    assert after_10_s(available_mib, **counters).starved is False


def test_little_is_at_most_4_gb_on_a_large_machine():
    readings = [
        sample(
            5000, at_s=at_s, total_mib=500_000, counters={**QUIET, "scanned_mib": mib, "swapped_in_mib": mib}
        )
        for at_s, mib in ((0, 0), (10, 900))
    ]
    assert report(*readings, settings=DEFAULTS).starved is False


def test_a_kill_is_judged_by_the_glance_before_it():
    past = Past(baseline(small(900)).window.after_glance(3, available(small(90).memory)))
    assert decide(small(900, 5, scanned_mib=300, oom_kills=1), past, DEFAULTS)[0].starved


def test_it_is_set_at_once_and_cleared_after_the_sites_quiet_cool_down():
    moments = [(0, 900), (5, 10), (10, 900), (60, 10), (115, 900), (120, 900), (125, 900)]
    history = reports(
        *(small(mib, at_s, partitionable(1, 2000)) for at_s, mib in moments),
        settings=settings_with(cooldown_s=60),
    )
    assert [each.starved for each in history] == [False, True, True, True, True, False, False]
    assert [each.health.starvation.since_s - EPOCH_S for each in history] == [0, 5, 5, 5, 5, 120, 120]
    assert [rooms(each) for each in history[4:6]] == [[0], [836]]
    assert history[2].reason.startswith("cooling down for 60 s after: only 10 MB")


def test_a_reconfig_keeps_the_verdict_and_its_time():
    now = small(900, 500)
    last, _ = decide(now, resume(Past(), now, Published({}, True, "", EPOCH_S)), DEFAULTS)
    assert (last.starved, last.health.starvation.since_s) == (True, EPOCH_S)


@pytest.mark.parametrize(
    ("jobs", "desktop_mib", "words"),
    [
        ({"slot1_1": 300, "slot1_2": 900}, 500, "jobs (1200 MB, 900 in slot1_2)"),
        ({"slot1_1": 300}, 1400, "desktop (1400 MB)"),
        ({"slot1_1": 5000}, 0, "jobs (1800 MB, 1800 in slot1_1)"),  # repeated shared pages
        ({}, 100, "other programs (1700 MB)"),
    ],
)
def test_the_main_holder_is_named(jobs, desktop_mib, words):
    now = sample(10, used=jobs, total_mib=2000, desktop=Desktop(desktop_mib, 0, None))
    now = attr.evolve(now, memory=attr.evolve(now.memory, anonymous_mib=1800))
    assert report(now, settings=DEFAULTS).reason.endswith(f"most is held by {words}")


def test_rates_cover_about_ten_seconds():
    readings = [small(900, at_s, swapped_in_mib=min(at_s, 5) * 10) for at_s in (0, 5, 10, 15)]
    assert [each.pressure.swap_pressure for each in reports(*readings)] == [None, 1, 0.5, 0]
