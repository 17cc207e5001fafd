"""Record what the probes read, with nothing in it about people or their programs."""

from __future__ import annotations

import re

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.starters import slot_name_in
from hawkeye_mem.probes.linux.cgroups import LXCFS_MEMINFO, MOUNT, USUAL_MOUNT
from hawkeye_mem.probes.linux.containers import CLIENTS, ENGINES
from hawkeye_mem.probes.linux.logins import LOGIN_DEFS, SESSIONS
from hawkeye_mem.probes.linux.memory import SWAPS, ZRAM_LINE

_KEPT_PROGRAMS = ("condor_master", "condor_startd", "condor_starter", *CLIENTS)
# By a pattern for its path, the only lines that are kept of a file.
_KEPT_LINES = {
    "/proc/.+/status": r"^(?:Uid|PPid|Threads|Vm(?:HWM|Swap|Lck|Pin)|RssAnon|RssShmem|Mems_allowed_list):.*",
    "/proc/[0-9]+/mountinfo": r"/dir_[0-9]+[/ ]",  # a container's, for its job's scratch folder
    SWAPS: ZRAM_LINE,  # a swap file's path may have a name in it
    "/proc/stat": r"^btime .*",
    f"{SESSIONS}/.*": r"^(?:UID|CLASS|TYPE|STATE|SEAT|REMOTE)=.*",
    LOGIN_DEFS: r"^UID_MIN[ \t]+[0-9]+$",
    ".*/default.target": r"Description=Multi-User",
}
_KEPT_CGROUP = re.compile(
    r"|\.\.|htcondor|docker|leaf|condor\.service|(system|machine|user|user-[0-9]+)\.slice|(memory|cpu|cpuset|cgroup)\.[a-z_.]+"
)


class RecordingFiles(Files):
    """Reads like Files, and keeps a cleaned copy from which the probes reach the same figures."""

    def __init__(self, root: str = "") -> None:
        super().__init__(root)
        self._texts: dict[str, str] = {}
        self._folders: set[str] = set()
        self._aliases: dict[str, str] = {}
        self._mounts: dict[str, str] = {}  # each folder, and its name in the capture

    def take(self) -> tuple[dict[str, str], set[str]]:
        """The files and the folders that were read since the last call."""
        texts, folders, self._texts, self._folders = self._texts, self._folders, {}, set()
        return {self._path(path): text for path, text in texts.items()}, set(map(self._path, folders))

    def read(self, path: str) -> str:
        text = super().read(path)
        if text:
            self._texts[path] = self._cleaned(path, text)
        return text

    def names(self, folder: str) -> list[str] | None:
        names = super().names(folder)
        if names is not None:
            self._folders.add(folder)
        return names

    def exists(self, path: str) -> bool:
        found = super().exists(path)
        if found and super().names(path) is not None:
            self._folders.add(path)
        elif found:
            self._texts.setdefault(path, "")
        return found

    def cpu_ns(self, _pid: int) -> None:
        """Always None, so that each reading records the files of every process."""

    def _cleaned(self, path: str, text: str) -> str:
        process_file = re.fullmatch(r"/proc/(?:self|[0-9]+)/(?:task/[0-9]+/)?(\w+)", path)
        kind = process_file[1] if process_file else path
        if kind == "stat":
            head, _, tail = text.rpartition(")")
            pid, _, name = head.partition(" (")
            return f"{pid} ({_program(name)}){tail}"
        if kind == "status":
            name = text.partition("\n")[0].removeprefix("Name:\t")
            return f"Name:\t{_program(name)}\n{_kept_lines(path, text)}"
        if kind == "cmdline":
            slot_name = slot_name_in(text.split("\0"))
            return f"condor_starter\0-a\0{slot_name}\0" if slot_name else ""
        if kind == "cgroup":
            lines = re.findall(r"^([0-9]+:[^:\n]*):(/.*)$", text, re.MULTILINE)
            return "".join(f"{hierarchy}:{self._cgroup(cgroup)}\n" for hierarchy, cgroup in lines)
        if path == "/proc/self/mountinfo":
            lxcfs = "0 0 0:0 / /proc/meminfo rw - fuse.lxcfs lxcfs rw\n" if LXCFS_MEMINFO.search(text) else ""
            return self._cgroup_mounts(text) + lxcfs
        return _kept_lines(path, text)

    def _cgroup_mounts(self, mountinfo: str) -> str:
        found = MOUNT.findall(mountinfo)
        # Other mounts of the same tree, as container engines make, have private paths.
        places = sorted((mount[1] for mount in found), key=len, reverse=True)
        self._mounts = {
            place: place if place.startswith(USUAL_MOUNT) else f"/cgroup{index}"
            for index, place in enumerate(places)
        }
        return "".join(
            f"0 0 0:0 {self._cgroup(top)} {self._mounts[place]} rw - {kind} cgroup {_controllers(options)}\n"
            for top, place, kind, options in found
        )

    def _path(self, path: str) -> str:
        for mount, name in (*self._mounts.items(), (USUAL_MOUNT, USUAL_MOUNT)):
            if path == mount or path.startswith(mount + "/"):
                return name + self._cgroup(path[len(mount) :])
        return path

    def _cgroup(self, cgroup: str) -> str:
        """The cgroup's path, with an alias for each part that the probes do not need."""
        # Cgroups are named after programs, containers and folders.
        return "/".join(
            part if _KEPT_CGROUP.fullmatch(part) else self._alias(part) for part in cgroup.split("/")
        )

    def _alias(self, name: str) -> str:
        slot = re.search(r"_[A-Za-z]+[0-9]+(_[0-9]+)?@", name)
        engine = re.match(rf"({ENGINES})-(conmon)?", name)
        alias = f"{engine[0] if engine else 'group'}{len(self._aliases)}{slot[0] if slot else ''}"
        return self._aliases.setdefault(name, alias + (".slice" if name.endswith(".slice") else ""))


def _program(name: str) -> str:
    return name if name in _KEPT_PROGRAMS else "program"


def _controllers(options: str) -> str:
    return "rw,memory" if "memory" in options.split(",") else "rw"


def _kept_lines(path: str, text: str) -> str:
    for paths, kept in _KEPT_LINES.items():
        if re.fullmatch(paths, path):
            return "\n".join(re.findall(kept, text, re.MULTILINE)) + "\n"  # an empty file reads as unreadable
    return text
