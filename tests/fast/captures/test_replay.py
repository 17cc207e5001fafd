"""Recorded machines give the figures in their TRUTH.md, and a capture replays as the machine it came from."""

import json
import os
import shutil

import pytest

from hawkeye_mem.ad.render import plain_values
from hawkeye_mem.captures.replay import replay, slot_ads
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.commands.capture import record
from hawkeye_mem.commands.once import report_of
from tests.support.machines import OWNER, STARTD


def figures(folder):
    return plain_values(report_of(replay(str(folder))))


def sizes(folder):
    return {name: slot["SlotRssMB"] for name, slot in figures(folder)["Slots"].items()}


@pytest.mark.parametrize("name", ["jobs-v1-23.9.6", "jobs-v2-25.14.1"])
def test_shared_pages_count_once_and_cache_not_at_all(captures, name):
    assert sizes(captures / name) == {
        "slot1": 600,
        "slot1_1": 300,
        "slot1_2": 0,
        "slot1_3": 200,
        "slot1_4": 100,
    }
    assert figures(captures / name)["DesktopMemoryMB"] == 0


def test_static_slots(captures):
    assert sizes(captures / "static-v2-23.9.6") == {"slot1": 300, "slot2": 100}


def test_without_cgroups_the_same_jobs_are_summed(captures, tmp_path):
    shutil.copytree(captures / "static-v2-23.9.6", tmp_path / "copy", ignore=shutil.ignore_patterns("fs"))
    assert sizes(tmp_path / "copy") == {"slot1": 2700, "slot2": 100}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("idle", {"AvailMemPerSlot": 1749, "JobsMemoryMB": 0, "HawkeyeMemSampleTime": 1798220035}),
        ("cold-swap", {"SwapUsedMB": 981, "SwapPressure": 0, "MemoryStallPct": 0.1, "MemoryStarved": False}),
        ("hugepages", {"AvailMemoryMB": 1057, "MemoryStarved": False}),
        ("one-job-thrash", {"SwapPressure": 1, "MemoryStallPct": 16.1, "MemoryStarved": False}),
        ("thrashing", {"SwapPressure": 1, "MemoryStarved": True, "AvailMemPerSlot": 0}),
        ("format-1", {"JobsMemoryMB": 299, "DesktopMemoryMB": 105, "DesktopUserCount": 1}),
    ],
)
def test_machine_figures(captures, name, expected):
    assert expected.items() <= figures(captures / name).items()


@pytest.mark.parametrize("damage", ["absent", "empty", "unreadable", "garbage"])
@pytest.mark.parametrize(
    ("path", "blanked"),
    [
        ("proc/pressure/memory", {"MemoryStallPct"}),
        ("proc/vmstat", {"SwapPressure"}),
        ("proc/stat", {"HawkeyeMemSampleTime", "MemoryStateSince"}),
        (
            "proc/meminfo",
            {"FreeMemoryMB", "AvailMemoryMB", "AvailMemPerSlot", "SwapTotalMB", "SwapUsedMB"}
            | {"MemoryStarved", "MemoryStateSince"},
        ),
        ("../slots.ads", {"AvailMemPerSlot"}),
        ("proc/self/mountinfo", set()),
    ],
)
def test_a_bad_file_blanks_only_its_own_fields(captures, tmp_path, path, blanked, damage):
    whole = figures(captures / "idle")
    shutil.copytree(captures / "idle", tmp_path / "copy")
    file = tmp_path / "copy/t1" / path
    file.unlink()
    if damage == "unreadable":
        file.mkdir()
    elif damage != "absent":
        file.write_bytes(b"\xff\x00 12 :\n" * (damage == "garbage"))
    damaged = figures(tmp_path / "copy")
    assert {name for name in whole if whole[name] != damaged[name]} - {"MemoryReason", "Slots"} == blanked
    assert all(damaged[name] is None for name in blanked)


def test_one_instant_has_no_rates(captures, tmp_path):
    shutil.copytree(captures / "idle", tmp_path / "copy", ignore=shutil.ignore_patterns("t1"))
    found = figures(tmp_path / "copy")
    assert found["SwapPressure"] is found["DesktopLoadAvg"] is None
    assert found["AvailMemoryMB"] > 1700


def rerecord(source, target, startd_pid, config=None):
    files = RecordingFiles(str(source / "t0"))
    ads = slot_ads(str(source))
    record(
        target,
        files,
        startd_pid,
        lambda *_: ads,
        config or {},
        4096,
        lambda: setattr(files, "root", str(source / "t1")),
    )


@pytest.mark.parametrize(("name", "startd_pid"), [("jobs-v1-23.9.6", 199), ("jobs-v2-25.14.1", 311)])
def test_a_capture_replays_as_its_source(captures, tmp_path, name, startd_pid):
    rerecord(captures / name, tmp_path, startd_pid)
    assert figures(tmp_path) == figures(captures / name)


def test_a_capture_has_the_knobs_and_nothing_private(machine, tmp_path):
    cgroup = "/system.slice/secret.service/htcondor/_home_secret_slot1@secret.slice"
    machine.startd("/system.slice/secret.service").job(1, name="secret", cgroup=cgroup, arguments=["secret"])
    machine.cgroup(cgroup, anon=300).cgroup("/system.slice/secret.service", limit=9000, anon=400)
    machine.process(50, "secret) (x", 1, OWNER, anon=70, cgroup="/user.slice/app-secret.scope")
    machine.process(51, "secret", 1, OWNER, anon=500, cgroup="/system.slice/docker-secret.scope")
    machine.session("2", USER="secret", SEAT="seat0", REMOTE_HOST="secret").knobs(HAWKEYE_MEM_RESERVE="1g")
    machine.write("/proc/1010/cmdline", "condor_starter\0-a\0slot1\0secret.example\0")
    mounts = "1 1 0:1 / /home/secret rw - nfs secret:/x rw\n2 1 0:2 / /sys/fs/cgroup rw - cgroup2 none rw\n"
    machine.write("/proc/self/mountinfo", mounts).later()

    rerecord(machine.folder, tmp_path / "out", STARTD, {"HAWKEYE_MEM_RESERVE": "1g", "LOG": "/home/secret"})
    assert figures(tmp_path / "out") == machine.figures()
    assert machine.figures()["DesktopMemoryMB"] == 70
    for path in (tmp_path / "out").rglob("*"):
        assert "secret" not in path.name
        assert path.is_dir() or "secret" not in path.read_text(), path


def test_capturing_this_machine_replays_and_never_overwrites(cli, tmp_path):
    assert cli("capture", tmp_path / "new folder")[0] == 0
    replayed = json.loads(cli("--replay", tmp_path / "new folder", "--format", "json")[1])
    live = json.loads(cli("--format", "json")[1])
    assert {name for name in live if live[name] is None} == {name for name in live if replayed[name] is None}
    assert replayed["AvailMemoryMB"] == pytest.approx(live["AvailMemoryMB"], rel=0.25)

    before = sorted((tmp_path / "new folder").rglob("*"))
    status, _, complaint = cli("capture", tmp_path / "new folder")
    assert (status, "never overwrites" in complaint) == (1, True)
    assert sorted((tmp_path / "new folder").rglob("*")) == before


def test_a_newer_format_is_refused_by_name(cli, machine):
    (machine.folder / "manifest").write_text("format 2\n")
    status, output, complaint = cli("--replay", machine.folder)
    assert (status, output) == (1, "")
    assert "format 2: upgrade" in complaint


def test_a_capture_without_knobs_takes_this_machines(captures, tool):
    tool("condor_config_val", "echo HAWKEYE_MEM_RESERVE = 1 GB")
    assert figures(captures / "idle")["AvailMemPerSlot"] == 1813 - 1024


@pytest.mark.parametrize("name", ["format-1", "jobs-v2-25.14.1", "jobs-v1-23.9.6", "thrashing"])
def test_a_capture_saved_with_crlf_gives_the_same_figures(captures, tmp_path, name):
    saved = shutil.copytree(captures / name, tmp_path / name)
    for path in filter(os.path.isfile, saved.rglob("*")):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    original, edited = (plain_values(report_of(replay(str(folder)))) for folder in (captures / name, saved))
    assert edited == original
