"""The command line, and the commands that run on a node."""

import json
import os
import pty
import re
import subprocess
import sys
import threading

import classad2
import pytest

from hawkeye_mem import __version__
from hawkeye_mem.ad.attributes import PUBLIC
from tests.support.machines import GIB

COMMAND = [sys.executable, "-m", "hawkeye_mem"]


def test_with_no_command_it_prints_only_this_machines_ad(cli):
    status, output, complaint = cli()
    ad = classad2.parseOne(output, classad2.Parser.Old)
    assert (status, complaint, output.count("\n")) == (0, "", len(PUBLIC))
    assert 0 < ad["AvailMemPerSlot"] < ad["AvailMemoryMB"]


def test_version_and_help(cli):
    assert cli("--version") == (0, f"hawkeye-mem {__version__}\n", "")
    assert "TARGET.AvailMemPerSlot" in cli("--help")[1]


def test_the_format_is_read_as_people_type_it(cli, machine):
    assert json.loads(cli("--replay", machine.folder, "--format", " JSON ")[1])["AvailMemoryMB"] == 20 * GIB


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--format", "xml"], 2, "invalid choice"),
        (["--format", "json", "watch"], 2, "--format does not go with watch"),
        (["--replay", "x", "check"], 2, "--replay does not go with check"),
        (["setup", "--retry"], 2, "--retry goes with --access-point"),
        (["pool", "-limit", "-1"], 2, "expected 0 to"),
        (["--replay", "/no/such\x1b[31m"], 1, "/no/such?[31m is not a capture: there is no such folder"),
        (["--replay", __file__], 1, "unpack it first"),
        (["status", "--replay", "/"], 1, "it has no t0 folder"),
        (["capture", f"{__file__}/below"], 1, "cannot create"),
        (["check"], 1, "install HTCondor"),
    ],
)
def test_bad_input_gets_its_cause_and_no_output(cli, arguments, status, cause):
    found, output, complaint = cli(*arguments)
    assert (found, output) == (status, "")
    assert cause in complaint.splitlines()[-1]


def test_a_closed_pipe_gives_one_line(machine):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*COMMAND, "--replay", machine.folder], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"hawkeye-mem: the output was closed before the end\n")


@pytest.mark.parametrize("arguments", [["why", "1"], ["pool"], ["advise"]])
def test_missing_bindings_give_one_line(arguments):
    script = (
        "import runpy, sys; sys.modules['htcondor2'] = None; runpy.run_module('hawkeye_mem', {}, '__main__')"
    )
    result = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "install python3-condor" in result.stderr


def test_config_names_a_command_that_runs_from_anywhere():
    printed = subprocess.run([*COMMAND, "config"], capture_output=True, text=True, check=True).stdout
    executable, arguments = re.findall(r"^STARTD_CRON_HAWKEYE_MEM_(?:EXECUTABLE|ARGS) = (.*)$", printed, re.M)
    *before, last = arguments.split()
    assert last == "watch"
    assert __version__ in subprocess.check_output([executable, *before, "--version"], cwd="/", text=True)


def test_config_expands_no_knob(cli):
    assert "$(HAWKEYE_MEM" not in cli("config")[1].upper()


def test_status_shows_the_bar_the_verdict_and_each_slot(cli, captures):
    status, screen, _ = cli("status", "--replay", captures / "jobs-v2-25.14.1")
    assert status == 0
    assert re.search(r"^\[J{20,26}[^J]{52,58}\]$", screen, re.M)
    assert re.search(r"^J jobs +600 ", screen, re.M)
    assert "State     open" in screen
    assert re.search(r"^slot1_1 +Claimed +\d+\.0 +(\d+) +\1 +300 +0 +\1$", screen, re.M)


def test_status_fits_80_columns_whatever_it_shows(cli, captures, machine):
    machine.meminfo(MemTotal=9 * GIB * GIB, MemAvailable=1, AnonPages=8 * GIB * GIB, Hugetlb=GIB * GIB // 2)
    machine.startd().job(1, memory=8 * GIB * GIB, anon=8 * GIB * GIB, swap=GIB * GIB)
    machine.knobs(HAWKEYE_MEM_RESERVE="\x1b[2J" + "x" * 200)
    for folder in (machine.folder, *(path.parent for path in captures.glob("*/t0"))):
        screen = cli("status", "--replay", folder)[1]
        assert max(map(len, screen.splitlines())) <= 80, folder
        assert "\x1b" not in screen


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_status_has_colour_on_a_terminal(captures, no_color, coloured):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": no_color}
    subprocess.run([*COMMAND, "status", "--replay", captures / "thrashing"], stdout=theirs, env=environment)
    assert (b"\x1b[31mSTARVED" in os.read(ours, 65536)) is coloured
    os.close(ours)
    os.close(theirs)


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
