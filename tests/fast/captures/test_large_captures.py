"""A capture is anyone's file. However it is built, a replay fits in 1 GB, and gives an answer or one line."""

import subprocess
import sys

import pytest

from hawkeye_mem.captures import replay
from tests.support.machines import MIB_BYTES


def replayed_in_1_gb(machine):
    command = [sys.executable, "-m", "hawkeye_mem", "--replay", machine.folder]
    return subprocess.run(["prlimit", f"--as={2**30}", *command], capture_output=True, text=True)


def link_all(machine, paths, content):
    machine.write("/content", content)
    for path in paths:
        machine.write(path, "")
        (machine.root / path).unlink()
        (machine.root / path).symlink_to(machine.root / "content")


@pytest.mark.parametrize(
    ("part", "mib", "cause"),
    [("a = 1\n\n", 31, "over 4,096 ads"), ("a = 1\n", 2, "an ad of over 1 MiB")],
    ids=["tiny ads", "one ad"],
)
def test_too_many_ads_or_too_large_a_one_is_refused(machine, part, mib, cause):
    (machine.folder / "slots.ads").write_text(part * (mib * MIB_BYTES // len(part)))
    result = replayed_in_1_gb(machine)
    assert result.returncode == 1
    assert result.stderr == f"hawkeye-mem: the capture has {cause} in slots.ads\n"


def test_the_most_ads_that_are_allowed_open(machine):
    ads = (f'SlotType = "Static"\nSlotID = {number}\nMemory = 9\n' for number in range(1, 4097))
    (machine.folder / "slots.ads").write_text("\n".join(ads))
    assert len(replay.replay(str(machine.folder)).sample.slots) == 4096


def test_links_to_one_large_file_count_each_time(machine):
    machine.startd().job(1)
    for pid in range(2000, 2100):
        machine.process(pid, "worker", 1011)
    wide_text = "\N{RAT}" + "x" * (4 * MIB_BYTES - 4)
    link_all(machine, [f"proc/{pid}/status" for pid in range(2000, 2100)], wide_text)
    result = replayed_in_1_gb(machine)
    assert result.returncode == 1
    assert result.stderr == "hawkeye-mem: the capture is too large: reading it takes over 256 MiB\n"


def test_cgroups_that_link_to_themselves_come_to_an_end(cli, machine, monkeypatch):
    monkeypatch.setattr(replay, "MAX_READ_BYTES", MIB_BYTES)
    machine.startd("/pilot").job(1, cgroup="/pilot").cgroup("/pilot", anon=5)
    for name in "abc":
        (machine.root / "sys/fs/cgroup/pilot" / name).symlink_to(".")
    status, _, complaint = cli("--replay", machine.folder)
    assert status == 1
    assert "too large" in complaint
