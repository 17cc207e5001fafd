"""Docker universe jobs, under a real engine."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.support.guest import owner_leaving, record, run, swap, vmstat
from tests.support.pool import EVICT, Pool, partitionable
from tests.support.waiting import wait_for

ENGINE = {"bridge": "none", "iptables": False, "ip6tables": False, "storage-driver": "vfs"}
SITE = {
    **partitionable(4),
    **EVICT,
    "DOCKER": "/usr/bin/docker",
    "DOCKER_PERFORM_TEST": False,
    "HAWKEYE_MEM_HOLD_FACTOR": 1.25,
    "HAWKEYE_MEM_RESERVE": 200,
    "UPDATE_INTERVAL": 5,
}


@pytest.fixture(scope="module")
def pool():
    Path("/etc/docker").mkdir(exist_ok=True)
    Path("/etc/docker/daemon.json").write_text(json.dumps(ENGINE))
    run("usermod", "--append", "--groups", "docker", "condor")
    run("systemctl", "start", "docker")
    subprocess.run("tar -cC /usr/bin busybox | docker import - busybox", shell=True, check=True)
    with Pool(SITE) as pool:
        yield pool.wait_until_advertised()
    run("systemctl", "stop", "docker", "docker.socket", "containerd")


def submit(pool, mib, request_mib, source="zero"):
    """dd holds its block for as long as nothing reads the pipe."""
    script = f"/busybox dd if=/dev/{source} iflag=fullblock bs={mib}M count=1 | /busybox sleep 600"
    return pool.submit(
        "",
        universe="docker",
        docker_image="busybox",
        docker_network_type="none",
        executable="/busybox",
        transfer_executable=False,
        should_transfer_files="YES",
        arguments=f"\"sh -c '{script}'\"",
        request_memory=request_mib,
    )


def test_a_job_is_measured_the_rest_is_offered_and_eviction_reaches_it(pool):
    jobs, kills = submit(pool, 600, 640), vmstat("oom_kill")
    wait_for(lambda: (pool.value("SlotRssMB", "slot1_1") or 0) >= 600, "its use", 240)
    pool.wait_for_sample()
    figures = pool.slots("SlotRssMB", "AvailMemoryMB", "AvailMemPerSlot", "DesktopMemoryMB")["slot1"]
    record("a Docker job of 600 MB", figures)
    assert figures["SlotRssMB"] == pytest.approx(600, abs=10)
    assert figures["AvailMemPerSlot"] == pytest.approx(figures["AvailMemoryMB"] - 200 - 40, abs=10)
    assert figures["DesktopMemoryMB"] < 50
    pool.hawkeye_mem("capture", "/out/docker-job", user=None)

    with owner_leaving(70):
        wait_for(lambda: jobs.queue() == [{"JobStatus": 1}], "it to be idle")
        assert (pool.value("MemoryEvictions"), vmstat("oom_kill") - kills) == (1, 0)
        pool.remove_jobs()


def test_the_hold_reaches_a_job_that_grows_into_swap(pool):
    with swap(512):
        jobs = submit(pool, 200, 128, "urandom")  # under pressure, the kernel drops pages of zeros
        assert "hawkeye-mem: the job used" in wait_for(jobs.held, "the hold", 240)[0]["HoldReason"]
        wait_for(lambda: not run("docker", "ps", "--quiet"), "its container to go")
