"""Faults in a running `watch`: figures keep coming, or it exits so that the startd restarts it."""

import fcntl
import os
import signal
import subprocess
import sys
import time

import classad2
import psutil
import pytest

from hawkeye_mem.probes.htcondor.slots import SLOT_COLUMNS
from tests.support.machines import GIB, STARTD
from tests.support.project import PROJECT
from tests.support.samples import value
from tests.support.waiting import wait_for

STAGED_WATCH = PROJECT / "tests/support/staged_watch.py"
SLOT = {"Name": '"slot1@host"', "SlotType": '"Static"', "SlotID": 1, "Memory": 4096, "Activity": '"Busy"'}
ROW = "\t".join(str(SLOT.get(name, "undefined")) for name in SLOT_COLUMNS)


class Watch(subprocess.Popen):
    def next_ad(self):
        """Evaluated as on the one slot."""
        lines = []
        while not (line := self.stdout.readline()).startswith("-"):
            assert line, f"it has exited: {self.stderr.read()}"
            lines.append(line)
        ad = classad2.parseOne("".join(lines), classad2.Parser.Old)
        ad.update({"SlotID": 1, "SlotType": "Static", "Memory": 4096, "Activity": "Busy", "JobStart": 1})
        return {"pushed": "update:true" in line, **{name: value(ad, name) for name in ad}}

    def until(self, **expected):
        for _ in range(30):
            if expected.items() <= (ad := self.next_ad()).items():
                return ad
        raise AssertionError(f"30 ads without {expected}: {ad}")


@pytest.fixture
def start(machine, tool):
    machine.startd().job(1, anon=300)
    tool("condor_status", f"printf '%s\\n' '{ROW}'")
    started = []

    def start(interval_s=1):
        tool("condor_config_val", f"echo HAWKEYE_MEM_INTERVAL = {interval_s}")
        environment = {**os.environ, "CONDOR_INHERIT": f"{STARTD} <127.0.0.1:1>"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(Watch([sys.executable, STAGED_WATCH, machine.root], env=environment, **pipes))
        return started[-1]

    yield start
    for watch in started:
        watch.kill()
        watch.wait()


def test_a_blocked_cmdline_costs_only_the_jobs_figure(start, machine):
    machine.write("/proc/1010/cmdline.blocks", "")
    watch = start()
    ad = watch.next_ad()
    assert (ad["AvailMemoryMB"], ad["AvailMemPerSlot"], ad["SlotRssMB"]) == (20 * GIB, 4096, None)
    assert "is blocked" in ad["MemoryReason"]
    (machine.root / "proc/1010/cmdline.blocks").unlink()
    assert "is blocked" not in watch.until(SlotRssMB=300)["MemoryReason"]


def test_a_blocked_meminfo_makes_it_exit(start, machine):
    watch = start()
    watch.next_ad()
    machine.write("/proc/meminfo.blocks", "")
    assert watch.wait(60) == 1
    assert watch.stderr.read() == "hawkeye-mem: no output for 6 s; exiting\n"


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGTERM, "closed pipe"])
def test_a_silent_startd_costs_only_the_offers_and_leaves_no_orphan(start, tool, ending):
    tool("condor_status", "exec sleep 600")
    watch = start()
    ad = watch.next_ad()
    assert (ad["AvailMemoryMB"], ad["JobsMemoryMB"], ad["AvailMemPerSlot"]) == (20 * GIB, 300, None)
    assert "the startd has not answered" in ad["MemoryReason"]
    tools = wait_for(lambda: psutil.Process(watch.pid).children(), "the question to the startd")

    watch.stdout.close() if ending == "closed pipe" else watch.send_signal(ending)
    assert watch.wait(60) == (141 if ending == "closed pipe" else 0)
    assert "Traceback" not in watch.stderr.read()
    wait_for(lambda: not any(map(is_alive, tools)), "the tool to end with it", within_s=10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_full_pipe_makes_it_exit(start):
    watch = start()
    fcntl.fcntl(watch.stdout, 1031, 4096)  # F_SETPIPE_SZ, which Python 3.9 has no name for
    assert watch.wait(60) == 1
    assert "no output" in watch.stderr.read()


def test_lost_memory_and_clock_steps_do_not_wait_for_the_interval(start, machine):
    watch = start(interval_s=3600)
    watch.next_ad()
    machine.meminfo(MemAvailable=100)
    assert watch.until(AvailMemoryMB=100, MemoryStarved=True)["pushed"]

    for step_s in (86400, -86400):
        machine.write("/clock-step", str(step_s))
        ad = watch.next_ad()
        assert ad["HawkeyeMemSampleTime"] == pytest.approx(time.time() + step_s, abs=60)
        assert (ad["pushed"], ad["SwapPressure"]) == (True, 0)


def test_a_reconfig_before_the_first_ad_is_not_missed(start, tool):
    watch = start()
    watch.next_ad()
    tool("condor_config_val", "echo HAWKEYE_MEM_INTERVAL = 2")
    assert watch.wait(60) == 0


def test_the_sampler_imports_neither_the_bindings_nor_the_pool_commands():
    script = "import sys, hawkeye_mem.commands.main, hawkeye_mem.commands.watch; print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "hawkeye_mem.resident.sampler" in modules
    assert not modules & {"htcondor2", "classad2", "hawkeye_mem.pool", "argparse"}
