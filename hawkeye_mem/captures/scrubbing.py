"""Record what the probes read, with nothing in it about people or their programs."""

from __future__ import annotations

import re

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.starters import slot_name_in

_KEPT_PROGRAMS = ("condor_master", "condor_startd", "condor_starter", "docker")
_KEPT_STATUS = ("Uid", "Threads", "RssAnon", "RssShmem", "VmSwap")
_KEPT_SESSION = ("UID", "CLASS", "TYPE", "STATE", "SEAT", "REMOTE")
_KEPT_CGROUP = re.compile(
    r"|\.\.|htcondor|docker|leaf|condor\.service|(system|user|user-[0-9]+)\.slice|(memory|cpu|cgroup)\.[a-z_.]+"
)
_CGROUP_MOUNT = "/sys/fs/cgroup"


class RecordingFiles(Files):
    """Reads like Files, and keeps a cleaned copy from which the probes reach the same figures."""

    def __init__(self, root: str = "") -> None:
        super().__init__(root)
        self._texts: dict[str, str] = {}
        self._folders: set[str] = set()
        self._aliases: dict[str, str] = {}
        self._mounts: list[str] = []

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
        """Unknown, so that each reading has the files of every process."""

    def _cleaned(self, path: str, text: str) -> str:
        process_file = re.fullmatch(r"/proc/(?:self|[0-9]+)/(\w+)", path)
        kind = process_file[1] if process_file else path
        if kind == "stat":
            head, _, tail = text.rpartition(")")
            pid, _, name = head.partition(" (")
            return f"{pid} ({_program(name)}){tail}"
        if kind == "status":
            return f"Name:\t{_program(text.partition(chr(10))[0][6:])}\n" + _lines(text, _KEPT_STATUS, ":")
        if kind == "cmdline":
            slot_name = slot_name_in(text.split("\0"))
            return f"condor_starter\0-a\0{slot_name}\0" if slot_name else ""
        if kind == "cgroup":
            lines = re.findall(r"^([0-9]+:[^:\n]*):(/.*)$", text, re.MULTILINE)
            return "".join(f"{hierarchy}:{self._cgroup(cgroup)}\n" for hierarchy, cgroup in lines)
        if kind == "mountinfo":
            return self._cgroup_mounts(text)
        if path.startswith("/run/systemd/sessions/"):
            return _lines(text, _KEPT_SESSION, "=") or "unknown\n"
        if path.endswith("/default.target"):
            return "Description=Multi-User\n" if "Description=Multi-User" in text else ""
        return _lines(text, ("btime",), " ") if path == "/proc/stat" else text

    def _cgroup_mounts(self, mountinfo: str) -> str:
        found = re.findall(r"^\S+ \S+ \S+ (/\S*) (/\S*) .* - (cgroup2?) \S+ (\S+)$", mountinfo, re.MULTILINE)
        # Other mounts of the same tree, as container engines make, have private paths.
        usual = [mount for mount in found if mount[1].startswith(_CGROUP_MOUNT)]
        kept = usual or found
        self._mounts = sorted((mount[1] for mount in kept), key=len, reverse=True)
        return "".join(
            f"0 0 0:0 {self._cgroup(top)} {place} rw - {kind} cgroup {_controllers(options)}\n"
            for top, place, kind, options in kept
        )

    def _path(self, path: str) -> str:
        for mount in (*self._mounts, _CGROUP_MOUNT):
            if path.startswith(mount + "/"):
                return mount + self._cgroup(path[len(mount) :])
        return path

    def _cgroup(self, cgroup: str) -> str:
        """Cgroups are named after programs, containers and folders. Keep only what the probes go by."""
        return "/".join(
            part if _KEPT_CGROUP.fullmatch(part) else self._alias(part) for part in cgroup.split("/")
        )

    def _alias(self, name: str) -> str:
        slot = re.search(r"_[A-Za-z]+[0-9]+(_[0-9]+)?@", name)
        prefix = "docker-" if name.startswith("docker-") else "group"
        return self._aliases.setdefault(name, f"{prefix}{len(self._aliases)}{slot[0] if slot else ''}")


def _program(name: str) -> str:
    return name if name in _KEPT_PROGRAMS else "program"


def _controllers(options: str) -> str:
    return "rw,memory" if "memory" in options.split(",") else "rw"


def _lines(text: str, keys: tuple[str, ...], separator: str) -> str:
    return "".join(line + "\n" for line in text.splitlines() if line.partition(separator)[0] in keys)
