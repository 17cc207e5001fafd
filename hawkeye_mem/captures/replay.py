"""Read a capture with the same probes as a live machine. docs/captures.md has the format."""

from __future__ import annotations

import os

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.clock import FileClock
from hawkeye_mem.probes.files import Files, field
from hawkeye_mem.probes.htcondor.slots import Ad, parse_long
from hawkeye_mem.probes.htcondor.tools import parse_config
from hawkeye_mem.probes.linux import LinuxProbes
from hawkeye_mem.probes.linux.processes import MAX_PROCESSES, numbers_in, read_stat
from hawkeye_mem.probes.live import ONE_SHOT_PATIENCE_S, Readings, read_config_or_defaults, settings_from
from hawkeye_mem.probes.reader import SampleReader

FORMAT = 1
MANIFEST, KNOBS_FILE, SLOTS_FILE = "manifest", "knobs", "slots.ads"
MAX_SLOTS_FILE_BYTES = 32 * 1024 * 1024  # 4,096 whole slot ads are 25 MiB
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
    ads = _slot_ads(folder)
    recorded_pid = field(manifest, "startd_pid")  # 0 where there was no startd
    startd_pid = _startd_pid(files) if recorded_pid is None else recorded_pid or None
    machine = LinuxProbes(files, startd_pid, field(manifest, "page_bytes") or _USUAL_PAGE_BYTES)
    # A capture that has no knobs of its own is read with this machine's.
    has_knobs = capture.exists(KNOBS_FILE)
    config, problem = (
        (parse_config(capture.read(KNOBS_FILE)), None) if has_knobs else read_config_or_defaults()
    )
    ask = (lambda _with_published: ads) if startd_pid or ads else None
    node = SampleReader(machine, FileClock(files), ask, interval_s=0, patience_s=ONE_SHOT_PATIENCE_S)

    earlier, sample = None, node.sample()
    if os.path.isdir(os.path.join(folder, "t1")):
        files.root = os.path.join(folder, "t1")
        earlier, sample = sample, node.sample(read_desktop=True)
    return Readings(earlier, sample, settings_from(config, problem, machine), node.published)


def _what_is_wrong(folder: str) -> str:
    if os.path.isdir(folder):
        return "it has no t0 folder"
    return "it is a file; unpack it first" if os.path.exists(folder) else "there is no such folder"


def _slot_ads(folder: str) -> list[Ad]:
    return parse_long(_SavedFiles(folder + "/", MAX_SLOTS_FILE_BYTES).read(SLOTS_FILE))


def _startd_pid(files: Files) -> int | None:
    """Of several processes with the name: root's before others', then the oldest, which no job can be."""
    pids = numbers_in(files.names("/proc"))
    if len(pids) > MAX_PROCESSES:
        raise Failure(f"the capture has over {MAX_PROCESSES:,} processes")
    candidates = [
        (field(files.read(f"/proc/{pid}/status"), "Uid") != 0, stat.start_ticks, pid)
        for pid in pids
        if (stat := read_stat(files, pid)) and stat.name == "condor_startd"
    ]
    return min(candidates)[-1] if candidates else None
