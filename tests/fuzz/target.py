"""Every parser that we wrote, as one function of bytes: replace a file of a capture, and replay it."""

import json
import re
from pathlib import Path

from hawkeye_mem.ad.render import ad_text, plain_values
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.commands.once import report_of
from hawkeye_mem.commands.status import screen
from hawkeye_mem.probes.htcondor.slots import SLOT_COLUMNS, parse_table, published_in, slots_in
from tests.support.machines import GIB, OWNER, FakeMachine
from tests.support.samples import slot_ad, value

_JOB_CGROUP = "/system.slice/htcondor/_execute_slot1@host"
_ASSIGNMENT = re.compile(r"\w+ = [ -~]{1,65000}")


class Target:
    """An input's first byte picks the file, and the rest is its content."""

    def __init__(self, folder):
        self._folder = _machine_with_everything(folder).folder
        earlier = set(folder.glob("t0/**/*"))
        self._files = sorted(path for path in folder.rglob("*") if path.is_file() and path not in earlier)

    def seeds(self):
        return [bytes([index]) + path.read_bytes() for index, path in enumerate(self._files)]

    def __call__(self, data):
        choice, content = data[0] if data else 0, data[1:]
        path, later = self._files[choice % 128 % len(self._files)], f"{self._folder}/t1"
        # Some files are read only at the first instant, and rates need the two to differ.
        paths = {path, Path(str(path).replace(later, f"{self._folder}/t0"))} if choice < 128 else {path}
        originals = {each: each.read_bytes() for each in paths}
        try:
            for each in paths:
                each.write_bytes(content)
            RecordingFiles(later).read(str(path).removeprefix(later))
            _check_replay(str(self._folder))
        finally:
            for each, original in originals.items():
                each.write_bytes(original)
        ads = parse_table(content.decode(errors="replace").splitlines(), SLOT_COLUMNS)
        slots_in(ads)
        published_in(ads)


def _check_replay(folder):
    try:
        readings = replay(folder)
    except Failure:
        return
    report = report_of(readings)
    json.dumps(plain_values(report), allow_nan=False)
    assert all(line.isprintable() for line in "\n".join(screen(report, readings.published)).split("\n"))
    lines = ad_text(report).splitlines()
    assert all(map(_ASSIGNMENT.fullmatch, lines))
    for slot in (report.sample.slots or ())[:4] if report.sample.time_s else ():
        ad = slot_ad(report, slot)
        for line in lines:
            value(ad, line.partition(" ")[0])


def _machine_with_everything(folder):
    machine = FakeMachine(folder, AnonPages=4 * GIB, Cached=GIB, CommitLimit=30 * GIB, Committed_AS=GIB)
    machine.knobs(
        HAWKEYE_MEM_RESERVE="1.5 GB",
        HAWKEYE_MEM_HOLD_FACTOR="2x",
        HAWKEYE_MEM_SETTLE="2 min",
        HAWKEYE_MEM_ENFORCE="yes",
        SLOTS_CONNECTED_TO_KEYBOARD="2*2",
        CONDOR_VERSION="25.0.9",
    )
    (folder / "manifest").write_text("format 1\npage_bytes 4096\nstartd_pid 100\n")
    machine.startd("/system.slice").cgroup("/system.slice", limit=16 * GIB, current=GIB, anon=GIB)
    machine.job(1, memory=100, cgroup=_JOB_CGROUP).cgroup(_JOB_CGROUP, anon=300, swap=10).job(2, anon=200)
    machine.slot(
        3, SlotType='"Partitionable"', TotalSlotMemory=8 * GIB, HawkeyeMemFresh="true", MemoryReason='"x"'
    )
    machine.slot("3_1", SlotType='"Dynamic"', SlotID=3, DSlotId=1, State='"Claimed"')
    machine.process(50, "browser", 1, OWNER, anon=900).session("2", SEAT="seat0", TYPE="x11").stalled(1)
    machine.write("/proc/sys/vm/overcommit_memory", "2\n")
    machine.write("/proc/spl/kstat/zfs/arcstats", "size 4 2000000000\nc_min 4 1000000000\n")
    machine.write("/proc/self/mountinfo", "1 1 0:2 / /sys/fs/cgroup rw - cgroup2 none rw\n")
    return machine.later()
