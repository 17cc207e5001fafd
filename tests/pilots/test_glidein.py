"""A startd without root or tools, inside a limit that is not the machine's."""

import subprocess

import pytest

from tests.support.guest import record, vmstat
from tests.support.pilot import Pilot
from tests.support.pool import EVICT, HAWKEYE_MEM, partitionable
from tests.support.waiting import stays, wait_for

LIMIT_MIB = 900
SITE = {**partitionable(4), "MEMORY": 4000, "UPDATE_INTERVAL": 5, "HAWKEYE_MEM_INTERVAL": 2}


@pytest.fixture(scope="module", params=["v2", pytest.param("v1", marks=pytest.mark.v1)])
def shared_pilot(request, home):
    limit = "MemoryLimit" if request.param == "v1" else "MemoryMax"
    with Pilot({**SITE, **EVICT, "HAWKEYE_MEM_RESERVE": 150}, home, f"{limit}={LIMIT_MIB}M") as pilot:
        yield pilot.wait_until_advertised()


@pytest.fixture
def pilot(shared_pilot, home):
    wait_for(lambda: shared_pilot.value("MemoryStarved") is False, "the pilot to be open")
    yield shared_pilot
    home.run("condor_rm", "-all", check=False)
    wait_for(lambda: len(shared_pilot.slots()) == 1, "its claims to end")


def test_it_offers_the_limits_room_and_credits_a_jobs_workers(pilot, home):
    idle_mib = pilot.value("AvailMemPerSlot")
    assert LIMIT_MIB - 150 - 120 < idle_mib < LIMIT_MIB - 150
    jobs = home.submit("fork:3 take:90 mark:up sleep:600", "needs-room.sub", request_memory=384)
    wait_for(lambda: jobs.times("up") and (pilot.value("JobsMemoryMB") or 0) > 360, "the workers")
    pilot.wait_for_sample()
    assert pilot.value("AvailMemPerSlot") == pytest.approx(idle_mib - 384, abs=40)
    assert pilot.value("DesktopMemoryMB") < 50
    checked = " ".join(pilot.hawkeye_mem("check").stdout.split())
    assert "the startd cannot be asked" in checked
    assert "is working" in checked


def test_it_evicts_the_job_that_is_over_its_request(pilot, home):
    kills = vmstat("oom_kill")
    honest = home.submit("take:250 mark:up sleep:600", "needs-room.sub", request_memory=260)
    wait_for(lambda: honest.times("up"), "the honest job")
    runaway = home.submit("grow:700,15 sleep:600", "needs-room.sub", request_memory=100)
    wait_for(lambda: pilot.value("MemoryEvictions"), "an eviction")
    wait_for(lambda: runaway.started() > 1 or runaway.queue() == [{"JobStatus": 1}], "it to go")
    assert (honest.is_running(), runaway.held(), vmstat("oom_kill") - kills) == (True, [], 0)


def test_it_closes_when_it_thrashes_though_the_machine_has_room(pilot, home):
    pilot.reconfigure_and_wait(HAWKEYE_MEM_EVICT=False, HAWKEYE_MEM_RESERVE=20)
    take_mib = pilot.value("AvailMemoryMB") - 75
    jobs = home.submit(f"take:{take_mib} mark:up map:100,600", request_memory=1000)
    wait_for(lambda: jobs.times("up"), "the job")
    reason = wait_for(lambda: "thrashing" in (text := pilot.value("MemoryReason")) and text, "the verdict")
    record("a pilot thrashes", reason)
    assert "under the cgroup limit; most is held by jobs" in reason
    assert pilot.value("AvailMemPerSlot") == 0
    stays(lambda: home.value("MemoryStarved") is False, "the machine's own startd is open", for_s=3)
    keep_capture(pilot, "pilot-thrashes")


def test_a_cpuset_confines_it_to_one_numa_node(home):
    with Pilot(SITE, home, "AllowedMemoryNodes=1") as pilot:
        available_mib = pilot.wait_until_advertised().value("AvailMemoryMB")
        assert "NUMA" in pilot.value("MemoryReason")
        assert 500 < available_mib < 1024 < home.value("AvailMemoryMB")
        keep_capture(pilot, "one-numa-node")
        kills = vmstat("oom_kill")
        jobs = home.submit(f"take:{available_mib - 100} mark:fits take:300 sleep:5", request_memory=2000)
        wait_for(lambda: vmstat("oom_kill") > kills, "a kill, with room left on the other node")
        assert jobs.times("fits")
        jobs.remove()


def keep_capture(pilot, name):
    """tests/captures has these."""
    subprocess.run(
        [HAWKEYE_MEM, "capture", f"/out/{name}"],
        env={**pilot.environment, "CONDOR_BIN": "/usr/bin"},
        check=True,
    )
