"""Sessions of a real logind."""

import json
import subprocess

import pytest

from tests.support.guest import Program, seat_session, ssh_session
from tests.support.pool import Pool, partitionable
from tests.support.waiting import wait_for

NAMES = ("DesktopUserCount", "DesktopInUse", "HasDesktop", "DesktopMemoryMB", "DesktopLoadAvg")


@pytest.fixture(scope="module")
def pool():
    with Pool({**partitionable(2), "HAWKEYE_MEM_INTERVAL": 2}) as pool:
        yield pool.wait_until_advertised()


def next_sample(pool):
    pool.wait_for_sample()
    row = pool.slots(*NAMES, "AvailMemoryMB", "AvailMemPerSlot")["slot1"]
    return {**row, "kept back": row["AvailMemoryMB"] - row["AvailMemPerSlot"]}


def presence(row):
    return row["DesktopUserCount"], row["DesktopInUse"], row["kept back"]


def test_a_seat_session_counts_and_brings_the_desktop_reserve(pool):
    assert presence(next_sample(pool)) == (0, False, 64)
    with seat_session("owner", "user"):
        assert presence(next_sample(pool)) == (1, True, pytest.approx(64 + 197, abs=3))
    wait_for(lambda: presence(next_sample(pool)) == (0, False, 64), "the logout to count")


def test_a_greeter_is_a_desktop_with_nobody_at_it(pool):
    with seat_session("alice", "greeter"):
        row = next_sample(pool)
    assert presence(row) == (0, False, 64)
    assert row["HasDesktop"] is True


def test_an_ssh_login_is_not_a_desktop_user(pool):
    with ssh_session("owner"):
        assert presence(next_sample(pool)) == (0, False, 64)


def test_the_owners_programs_are_measured_and_jobs_are_not_among_them(pool):
    jobs = pool.submit("take:300 mark:ready sleep:600", request_memory=400)
    wait_for(lambda: jobs.times("ready"), "the job")
    with Program("take:200 mark:ready spin:600") as program:
        program.reached("ready")
        assert next_sample(pool)["DesktopMemoryMB"] == pytest.approx(210, abs=25)
        wait_for(lambda: 0.5 < next_sample(pool)["DesktopLoadAvg"] < 1.1, "a load of about one core")


def test_a_capture_replays_with_the_live_figures(pool):
    """Its output is also the source of tests/captures/format-1.tar.gz."""
    pool.remove_jobs()
    jobs = pool.submit("take:296 mark:ready fork:2 sleep:600", request_memory=400)
    wait_for(lambda: jobs.times("ready"), "the job")
    with seat_session("owner", "user"), Program("take:100 mark:ready sleep:600") as program:
        program.reached("ready")
        next_sample(pool)
        pool.hawkeye_mem("capture", "/out/format-1", user=None)
        live = json.loads(pool.hawkeye_mem("--format", "json").stdout)
    replayed = json.loads(pool.hawkeye_mem("--format", "json", "--replay", "/out/format-1").stdout)

    assert replayed["Slots"]["slot1_1"] == live["Slots"]["slot1_1"]
    for name in ("JobsMemoryMB", "DesktopMemoryMB", "DesktopUserCount", "AvailMemoryMB", "AvailMemPerSlot"):
        assert replayed[name] == pytest.approx(live[name], rel=0.05), name
    assert subprocess.run(["grep", "-rE", "alice|owner|hog|python|node1", "/out/format-1"]).returncode == 1
