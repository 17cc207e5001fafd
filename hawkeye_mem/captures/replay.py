"""Read a capture with the same probes as a live machine. docs/captures.md has the format."""

from __future__ import annotations

import os
import re

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.clock import FileClock
from hawkeye_mem.probes.files import Files, field
from hawkeye_mem.probes.htcondor.slot_list import Ask, SlotList
from hawkeye_mem.probes.htcondor.slots import Ad
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads
from hawkeye_mem.probes.linux import LinuxProbes
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, all_pids, find_startds, is_root
from hawkeye_mem.probes.live import ONE_SHOT_PATIENCE_S, Readings, read_config_or_defaults, settings_from
from hawkeye_mem.probes.reader import SampleReader

FORMAT = 1
MANIFEST, KNOBS_FILE, SLOTS_FILE = "manifest", "knobs", "slots.ads"
MAX_SLOTS_FILE_BYTES = 32 * 1024 * 1024  # 4,096 whole slot ads are 25 MiB
BASE_CGROUP = "htcondor"  # a capture hides any other name
_USUAL_PAGE_BYTES = 4096


class _SavedFiles(Files):
    """An editor or a mailer may have given a capture CRLF line ends and a byte order mark."""

    def read(self, path: str) -> str:
        return super().read(path).removeprefix("\ufeff").replace("\r\n", "\n")


def replay(folder: str) -> Readings:
    if not os.path.isdir(os.path.join(folder, "t0")):
        raise Failure(f"{folder} is not a capture: {_what_is_wrong(folder)}")
    capture = _SavedFiles(folder + "/")
    manifest = capture.read(MANIFEST)
    if (field(manifest, "format") or 0) > FORMAT:
        raise Failure(f"{folder} is a capture in format {field(manifest, 'format')}: upgrade hawkeye-mem")

    files = _SavedFiles(os.path.join(folder, "t0"))
    ads = slot_ads(folder)
    recorded_pid = field(manifest, "startd_pid")  # 0 where there was no startd
    startd_pid = _startd_pid(files) if recorded_pid is None else recorded_pid or None
    machine = LinuxProbes(files, startd_pid, field(manifest, "page_bytes") or _USUAL_PAGE_BYTES, BASE_CGROUP)
    config, problem = (_knobs(capture), None) if capture.exists(KNOBS_FILE) else read_config_or_defaults()
    node = reader(machine, files, (lambda *_: ads) if startd_pid or ads else None)

    earlier, sample = None, node.sample()
    if os.path.isdir(os.path.join(folder, "t1")):
        files.root = os.path.join(folder, "t1")
        earlier, sample = sample, node.sample(read_desktop=True)
    return Readings(earlier, sample, settings_from(config, problem, machine), node.published)


def reader(machine: LinuxProbes, files: Files, ask: Ask | None) -> SampleReader:
    """The same for recording and for replay, so that both read the same files."""
    slot_list = SlotList(ask, ONE_SHOT_PATIENCE_S) if ask else None
    return SampleReader(machine, FileClock(files), slot_list, interval_s=0, patience_s=ONE_SHOT_PATIENCE_S)


def _what_is_wrong(folder: str) -> str:
    if os.path.isdir(folder):
        return "it has no t0 folder"
    return "it is a file; unpack it first" if os.path.exists(folder) else "there is no such folder"


def _knobs(capture: Files) -> dict[str, str]:
    lines = re.findall(r"^[ \t]*([\w.]+)[ \t]*=(.*)$", capture.read(KNOBS_FILE), re.MULTILINE)
    return as_the_startd_reads({name.upper(): value.strip() for name, value in lines})


def slot_ads(folder: str) -> list[Ad]:
    """They are stored as `condor_status -long` prints them."""
    paragraphs = re.split(r"\n[ \t]*\n", _SavedFiles(folder + "/", MAX_SLOTS_FILE_BYTES).read(SLOTS_FILE))
    ads = (dict(re.findall(r"^(\w+) = (.*)$", paragraph, re.MULTILINE)) for paragraph in paragraphs)
    return [ad for ad in ads if ad]


def _startd_pid(files: Files) -> int | None:
    """Of several processes with the name: root's before others', then the oldest, which no job can be."""
    if len(all_pids(files)) > MAX_PROCESSES:
        raise Failure(f"the capture has over {MAX_PROCESSES:,} processes")
    startds = find_startds(files)
    return min(startds, key=lambda pid: (not is_root(files, pid), startds[pid].start_ticks), default=None)
