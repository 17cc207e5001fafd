"""Read a capture with the same probes as a live machine. docs/captures.md has the format."""

from __future__ import annotations

import os
import re
import sys

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.clock import FileClock
from hawkeye_mem.probes.files import MIB, Files, field
from hawkeye_mem.probes.htcondor.claims import JOB_COLUMNS
from hawkeye_mem.probes.htcondor.slot_list import Ask, SlotList
from hawkeye_mem.probes.htcondor.slots import PUBLISHED_COLUMNS, SLOT_COLUMNS, Ad
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads
from hawkeye_mem.probes.linux import LinuxProbes
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, all_pids, find_startds, is_root
from hawkeye_mem.probes.live import ONE_SHOT_PATIENCE_S, Readings, read_config_or_defaults, settings_from
from hawkeye_mem.probes.reader import SampleReader
from hawkeye_mem.sample import MAX_SLOTS

FORMAT = 1
MANIFEST, KNOBS_FILE, SLOTS_FILE = "manifest", "knobs", "slots.ads"
BASE_CGROUP = "htcondor"  # a capture hides any other name
MAX_SLOTS_FILE_BYTES = 32 * MIB  # 4,096 whole slot ads are 25 MiB
MAX_AD_BYTES = MIB
MAX_READ_BYTES = 256 * MIB  # a process takes about 2 KB of this
_GROWTH_OF_PIDS = 10  # from text to numbers in memory
_USUAL_PAGE_BYTES = 4096
_AD_NAMES = {*SLOT_COLUMNS, *PUBLISHED_COLUMNS, *JOB_COLUMNS}
_AD = re.compile(r"\S.*?(?=\n[ \t]*\n|\Z)", re.DOTALL)  # up to a blank line


class _SavedFiles(Files):
    """The files of a capture. Anyone may have made it, so all that we read counts against one limit."""

    read_bytes = 0

    def read(self, path: str) -> str:
        is_file = os.path.isfile(self.root + path)  # a link may lead to a device without end
        fits = is_file and os.path.getsize(self.root + path) <= self.max_bytes
        text = super().read(path) if fits else ""
        growth = _GROWTH_OF_PIDS if path.endswith(("/children", "/cgroup.procs")) else 1
        self._count(len(path) + growth * sys.getsizeof(text))
        # An editor or a mailer may have given it CRLF line ends and a byte order mark.
        return text.removeprefix("\ufeff").replace("\r\n", "\n")

    def names(self, folder: str) -> list[str] | None:
        names = super().names(folder)
        self._count(len(folder) + sum(map(len, names or ())))
        return names

    def _count(self, size_bytes: int) -> None:
        self.read_bytes += size_bytes
        if self.read_bytes > MAX_READ_BYTES:
            raise Failure(f"the capture is too large: reading it takes over {MAX_READ_BYTES // MIB} MiB")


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
    """A reader for these files. Recording and replay both use it, so that they read the same files."""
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
    """The capture's slot ads, which are stored as `condor_status -long` prints them."""
    ads: list[Ad] = []
    for paragraph in _AD.finditer(_SavedFiles(folder + "/", MAX_SLOTS_FILE_BYTES).read(SLOTS_FILE)):
        if len(ads) == MAX_SLOTS:
            raise Failure(f"the capture has over {MAX_SLOTS:,} ads in {SLOTS_FILE}")
        if len(paragraph[0]) > MAX_AD_BYTES:
            raise Failure(f"the capture has an ad of over {MAX_AD_BYTES // MIB} MiB in {SLOTS_FILE}")
        lines = re.findall(r"^(\w+) = (.*)$", paragraph[0], re.MULTILINE)
        ads.append({name: value for name, value in lines if name in _AD_NAMES})
    return [ad for ad in ads if ad]


def _startd_pid(files: Files) -> int | None:
    """The pid of the capture's startd, or None."""
    # A job can take the name. So we prefer root's process, and then the oldest.
    if len(all_pids(files)) > MAX_PROCESSES:
        raise Failure(f"the capture has over {MAX_PROCESSES:,} processes")
    startds = find_startds(files)
    return min(startds, key=lambda pid: (not is_root(files, pid), startds[pid].start_ticks), default=None)
