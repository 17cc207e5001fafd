"""Files that are cut short, unreadable or saved by an editor, and kills that are a job's own."""

import os
import shutil
import subprocess
import sys
import threading

import attr
import pytest

from hawkeye_mem.ad.render import plain_values
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.commands.once import report_of
from tests.support.machines import ALICE, GIB
from tests.support.samples import busy, reports, rooms, sample, static, use

COMMAND = [sys.executable, "-m", "hawkeye_mem"]


def test_no_cut_of_meminfo_gives_a_wrong_figure(machine):
    whole = (machine.meminfo(MemFree=GIB, Cached=19 * GIB).root / "proc/meminfo").read_text()
    for length in range(len(whole)):
        if not whole[:length].endswith(("\n", " kB")):  # that is the whole list of an older kernel
            figures = machine.write("/proc/meminfo", whole[:length]).figures()
            assert figures["AvailMemoryMB"] in (None, 20 * GIB), whole[:length]
            assert figures["FreeMemoryMB"] in (None, GIB)
            assert not figures["MemoryStarved"]


@pytest.mark.parametrize("stat", ["", "anon 40"])
def test_a_limit_whose_use_cannot_be_read_leaves_the_room_unknown(machine, stat):
    machine.startd(cgroup="/pilot").slot(1).cgroup("/pilot", limit=4 * GIB, anon=3 * GIB)
    assert machine.figures()["AvailMemoryMB"] == GIB
    figures = machine.write("/sys/fs/cgroup/pilot/memory.stat", stat).figures()
    assert (figures["AvailMemoryMB"], figures["AvailMemPerSlot"], figures["MemoryStarved"]) == (None,) * 3


def test_a_reserve_over_the_cgroups_limit_is_a_bad_knob(machine):
    machine.startd(cgroup="/pilot").slot(1).cgroup("/pilot", limit=4 * GIB, anon=0)
    figures = machine.knobs(HAWKEYE_MEM_RESERVE="8G").figures()
    assert figures["AvailMemPerSlot"] == 4 * GIB - 81
    assert "HAWKEYE_MEM_RESERVE = 8G is ignored: this machine has only 4096 MB" in figures["MemoryReason"]


@pytest.mark.parametrize(
    ("stalls", "limit_ooms", "starved"), [(0, 0, False), (9, 1, False), (9, 0, True)], ids=str
)
def test_only_a_kill_for_the_whole_machine_closes_a_full_node(machine, stalls, limit_ooms, starved):
    events = "/sys/fs/cgroup/system.slice/memory.events"
    machine.meminfo(MemFree=200, MemAvailable=1500).vmstat(allocstall_normal=0).write(events, "oom 0\n")
    machine.later().vmstat(oom_kill=1, pgscan_kswapd=200, allocstall_normal=stalls)
    assert machine.write(events, f"oom {limit_ooms}\n").figures()["MemoryStarved"] is starved


@pytest.mark.parametrize("name", ["format-1", "jobs-v2-25.14.1", "jobs-v1-23.9.6", "thrashing"])
def test_a_capture_saved_with_crlf_gives_the_same_figures(captures, tmp_path, name):
    saved = shutil.copytree(captures / name, tmp_path / name)
    for path in filter(os.path.isfile, saved.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    original, edited = (plain_values(report_of(replay(str(folder)))) for folder in (captures / name, saved))
    assert edited == original


def test_a_starter_that_only_moves_files_has_not_begun_its_job(machine):
    machine.startd().job(1, name="condor_starter").process(1012, "curl_plugin", 1011, ALICE).job(2)
    assert {name: job.begun for name, job in machine.report().sample.jobs.items()} == {
        "slot1": False,
        "slot2": True,
    }


@pytest.mark.parametrize("waiting", [attr.evolve(use(0), begun=False), None], ids=["transfer", "unmeasured"])
def test_a_job_does_not_settle_before_its_program_is_seen(waiting):
    running = [busy(1, started_s=1), static(2)]
    history = [sample(900, running, at_s=at_s, used={"slot1": waiting}) for at_s in (5, 300, 305)]
    assert rooms(reports(sample(900, [static(1), static(2)]), *history)[-1]) == [900, 0]


def test_a_closed_output_gives_one_line():
    result = subprocess.run(["sh", "-c", '"$@" >&-', "sh", *COMMAND], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (1, "hawkeye-mem: standard output is closed\n")


def test_a_latin_1_terminal_gets_an_answer(machine):
    machine.startd().slot(1, State='"Claimed"', Activity='"Busy"', JobId='"\u6f22"')
    result = subprocess.run(
        [*COMMAND, "status", "--replay", machine.folder],
        env={**os.environ, "PYTHONIOENCODING": "latin-1"},
        capture_output=True,
    )
    assert (result.returncode, result.stderr) == (0, b"")
    assert b"Claimed  ?" in result.stdout


def test_without_threads_one_look_answers_and_the_sampler_says_why_not(cli, machine, monkeypatch):
    def refuse(_thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    assert "AvailMemoryMB = 20480" in cli("--replay", machine.folder)[1]
    status, _, complaint = cli("watch")
    assert (status, complaint.count("\n")) == (1, 1)
    assert "no thread can be started" in complaint
