"""A false closure is as grave as a missed one."""

import attr
import pytest

from hawkeye_mem.decisions.decide import baseline, decide, resume
from hawkeye_mem.decisions.health import signs
from hawkeye_mem.decisions.health.limit import Limit, available
from hawkeye_mem.decisions.health.pressure import Pressure
from hawkeye_mem.decisions.health.signs import Sign, Signal
from hawkeye_mem.decisions.health.starvation import Starvation, judge
from hawkeye_mem.decisions.health.thresholds import Thresholds
from hawkeye_mem.decisions.health.wording import Finding
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.sample import Counters, Desktop, Memory, Published, Sample
from hawkeye_mem.settings import Settings
from tests.support.samples import (
    EPOCH_S,
    partitionable,
    report,
    reports,
    rooms,
    sample,
    settings_with,
)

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


THRESHOLDS = Thresholds(reserve_mib=200, floor_mib=100, low_mib=1000, notable_mib=50)


@pytest.mark.parametrize(
    ("available_mib", "low_mib", "pressure", "signal"),
    [
        (10, 1000, Pressure(swap_in_mib_per_s=50), None),
        (10, 1000, Pressure(scan_mib_per_s=50), None),
        (10, 50, Pressure(scan_mib_per_s=50, reread_mib_per_s=7, stall_percent=0), None),
        (
            5000,
            1000,
            Pressure(swap_in_mib_per_s=20, scan_mib_per_s=50, all_stalled_percent=70),
            Signal.STALLS,
        ),
        (5000, 1000, Pressure(reread_mib_per_s=20, scan_mib_per_s=50, all_stalled_percent=70), Signal.STALLS),
    ],
)
def test_the_signs_of_thrashing(available_mib, low_mib, pressure, signal):
    sign = signs.thrashing(available_mib, pressure, THRESHOLDS._replace(low_mib=low_mib))
    assert (sign and sign.signal) is signal


def judged(before, at_s, available_mib, signal=None):
    sample = Sample(at_s, Memory(), Counters(at_s))
    finding = Finding(sample, Limit(available_mib, 10000), THRESHOLDS, signal and Sign(signal, 0, 0))
    return judge(before, finding, None)


@pytest.mark.parametrize(("signal", "is_starved"), [(Signal.SHORTAGE, False), (Signal.SWAP_IN, True)])
def test_the_reserve_cures_a_shortage_and_only_the_low_mark_cures_thrashing(signal, is_starved):
    starved = judged(None, 1000, 10, signal)
    assert (judged(starved, 1005, 500).starved, judged(starved, 1005, 1000).starved) == (is_starved, False)


def test_repeats_last_through_a_closure_and_lengthen_it_up_to_a_limit():
    reopened = Starvation(False, 0, "", repeats=20, reopened_steady_s=1000)
    starved = judged(judged(reopened, 1010, 10, Signal.SHORTAGE), 1015, 10, Signal.SHORTAGE)
    assert (starved.repeats, judged(starved, 1020, 150).cooldown_s) == (21, 512)


@pytest.mark.parametrize(
    ("stalls", "limit_ooms", "starved"), [(0, 0, False), (9, 1, False), (9, 0, True)], ids=str
)
def test_only_a_kill_for_the_whole_machine_closes_a_full_node(machine, stalls, limit_ooms, starved):
    events = "/sys/fs/cgroup/system.slice/memory.events"
    machine.meminfo(MemFree=200, MemAvailable=1500).vmstat(allocstall_normal=0).write(events, "oom 0\n")
    machine.later().vmstat(oom_kill=1, pgscan_kswapd=200, allocstall_normal=stalls)
    assert machine.write(events, f"oom {limit_ooms}\n").figures()["MemoryStarved"] is starved
