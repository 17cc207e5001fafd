"""A process whose main thread has exited is a zombie to the kernel, and still holds all its memory."""

import os
import subprocess
import sys

import pytest

from hawkeye_mem.captures.recording import record
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux.processes import Family
from tests.support.machines import ALICE, OWNER, STARTD, FakeMachine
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
