"""A process whose main thread has exited is a zombie to the kernel, and still holds all its memory."""

import os
import subprocess
import sys
import time

import pytest

from hawkeye_mem.captures.recording import record
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux import LinuxProbes, desktop, jobs, trees
from hawkeye_mem.probes.linux.processes import Family
from tests.support.machines import ALICE, GIB, OWNER, STARTD, FakeMachine
from tests.support.waiting import wait_for

PROGRAM = """
import ctypes, sys, threading
block = b"x" * 60 * 2**20
threading.Thread(target=sys.stdin.read).start()
ctypes.CDLL(None).pthread_exit(None)
"""


def test_this_kernel_shows_the_memory_in_another_thread():
    files = Files()
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdin=subprocess.PIPE) as program:
        try:
            wait_for(lambda: "zombie" in files.read(f"/proc/{program.pid}/status"), "the main thread to exit")
            statuses = Family(files, os.getpid()).descendants([program.pid], most=10)
        finally:
            program.kill()
    assert statuses[program.pid].anonymous_kib / 1024 == pytest.approx(70, abs=10)


def exit_main_thread(machine, pid, uid):
    status = (machine.root / f"proc/{pid}/status").read_text()
    machine.write(f"/proc/{pid}/task/{pid + 5}/status", f"{status}Threads:\t2\nSecret:\t1\n")
    for path in (f"/proc/{pid}/status", f"/proc/{pid}/task/{pid}/status"):
        machine.write(path, f"Name:\tsecret\nState:\tZ (zombie)\nUid:\t{uid}\nThreads:\t2\n")


@pytest.fixture
def headless(machine):
    machine.startd().job(1, name="secret", anon=3000).process(50, "secret", 1, OWNER, anon=700)
    exit_main_thread(machine, 1011, ALICE)
    exit_main_thread(machine, 50, OWNER)
    return machine


def test_a_job_and_a_persons_program_keep_their_sizes(headless):
    figures = headless.figures()
    assert figures["Slots"]["slot1"]["SlotRssMB"] == 3000
    assert figures["DesktopMemoryMB"] == 700


def test_a_capture_has_the_threads_memory_and_not_its_name(headless, tmp_path):
    copy = FakeMachine(tmp_path / "copy")
    record(copy.folder, RecordingFiles(str(headless.root)), STARTD, None, {}, 4096, lambda: None)
    assert copy.report().sample.jobs["slot1"].rss_mib == 3000
    assert not any("secret" in path.read_text().lower() for path in copy.folder.rglob("status"))


def test_past_the_process_limits_figures_are_undefined_and_the_reason_says_so(machine, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_JOB_PROCESSES", 2)
    monkeypatch.setattr(trees, "MAX_JOB_PROCESSES", 2)
    monkeypatch.setattr(desktop, "MAX_PROCESSES", 5)
    machine.startd().job(1).process(7, "a", 1011).process(8, "b", 1011)
    figures = machine.figures()
    assert figures["Slots"]["slot1"]["SlotRssMB"] is figures["DesktopMemoryMB"] is None
    assert "slot1 has over 2 processes" in figures["MemoryReason"]
    assert "over 5 processes" in figures["MemoryReason"]
    assert figures["AvailMemoryMB"] == 20 * GIB


def test_a_process_is_read_again_once_it_has_run_or_may_have_been_swapped_out(machine, monkeypatch):
    files, cpu_ns = Files(str(machine.root)), {}
    monkeypatch.setattr(files, "cpu_ns", lambda pid: cpu_ns.get(pid, 0))
    linux = LinuxProbes(files, None, 4096, "htcondor")

    def seen_mib(real_mib):
        machine.process(50, "editor", 1, OWNER, anon=real_mib)
        linux.counters(0, None)
        programs, _ = linux.programs()
        return sum(program.anonymous_kib for program in programs.values()) // 1024

    assert [seen_mib(100), seen_mib(200)] == [100, 100]
    cpu_ns[50] = 1
    assert seen_mib(300) == 300
    machine.vmstat(pswpout=20)
    assert seen_mib(280) == 280


def test_a_live_process_has_a_cpu_clock_and_a_captured_one_has_none(machine):
    assert Files().cpu_ns(os.getpid()) == pytest.approx(time.process_time_ns(), abs=10**8)
    assert Files().cpu_ns(2**23) is None
    assert Files(str(machine.root)).cpu_ns(os.getpid()) is None
