"""Which programs `status` names."""

import json
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from hawkeye_mem.probes import largest_programs as largest_programs_module
from hawkeye_mem.probes.largest_programs import largest_programs

MIB = 2**20


def refuse():
    raise psutil.AccessDenied


@pytest.fixture
def run(monkeypatch):
    """Adds a process, and gives its pid."""
    processes = []
    monkeypatch.setattr(psutil, "process_iter", lambda _: processes)
    monkeypatch.setattr(psutil, "Process", lambda pid: processes[pid - 1])
    monkeypatch.setattr(largest_programs_module, "os", SimpleNamespace(getpid=lambda: 2))

    def add(name, rss_mib, user="ada", parent=0, **more_mib):
        sizes = {
            field: mib * MIB for field, mib in {"rss": rss_mib or 0, **(more_mib or {"shared": 0})}.items()
        }
        process = SimpleNamespace(pid=len(processes) + 1, info={"ppid": parent, "name": name})
        process.memory_info = refuse if rss_mib is None else lambda: SimpleNamespace(**sizes)
        process.username = refuse if user is None else lambda: user
        processes.append(process)
        return process.pid

    add("hawkeye-mem", 0, parent=add("condor_starter", 0))  # we run in a job of another pool
    return add


def test_processes_of_one_name_and_user_are_one_program_without_their_shared_pages(run):
    for _ in range(3):
        run("browser", 500, shared=200)
    run("browser", 400, user="bob", shared=0)
    run("editor", 1000, shared=0)
    assert largest_programs(2) == [("editor", "ada", 1, 1000), ("browser", "ada", 3, 900)]


def test_jobs_are_left_out_but_not_what_runs_beside_a_glidein(run):
    shell = run("sh", 0, parent=run("condor_starter", 0, parent=1))
    run("simulation", 9000, parent=shell)
    run("pilot", 50, parent=1)
    assert largest_programs(5) == [("pilot", "ada", 1, 50)]


def test_on_windows_a_process_may_be_closed_to_us_or_be_its_own_ancestor(run):
    run("System", None, user=None)
    run("svchost.exe", 300, user=None, parent=4, vms=200)
    run("paged.exe", 100, vms=5000)
    assert largest_programs(5) == [("svchost.exe", None, 1, 200), ("paged.exe", "ada", 1, 100)]


def test_status_shows_five_and_their_names_are_only_text(cli, run):
    for mib in range(1, 8):
        run(f"p{mib}\x1b[2J\udcff", mib, user="e\nve")
    assert "p7?[2J? e?ve 1 7" in " ".join((text := cli("status")[1]).split())
    assert "p2" not in text
    programs = json.loads(cli("status", "-json")[1])["largest_programs"]
    assert [each["memory_mib"] for each in programs] == [7, 6, 5, 4, 3]


def test_without_psutil_status_leaves_the_list_out(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "psutil", None)
    assert json.loads(cli("status", "-json")[1])["largest_programs"] is None
    assert "LARGEST" not in cli("status")[1]


def test_a_replay_never_shows_this_machines_programs(cli, machine):
    assert json.loads(cli("status", "--replay", machine.folder, "-json")[1])["largest_programs"] is None


def test_a_real_program_is_found():
    script = "held = b'x' * 300 * 2**20; print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as hog:
        hog.stdout.readline()
        names = psutil.Process(hog.pid).name(), psutil.Process().username()
        (found,) = (each for each in largest_programs(1000) if each[:2] == names)
        hog.communicate(b"\n")
    assert found.memory_mib >= 300
