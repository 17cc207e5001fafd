"""What the account that runs cron jobs can do. On Windows that is LocalSystem, which can do anything."""

from __future__ import annotations

import contextlib
import os
import re
import stat
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import attr
import psutil

from hawkeye_mem.probes.files import Files


class _Account(NamedTuple):
    uid: int
    groups: list[int]  # the primary one first


_STRANGER = _Account(-1, [-1])  # where HTCondor is not installed yet


def obstacle_for_condor(command: Sequence[str]) -> str | None:
    """What keeps it from running this command, if anything. Root can try; others look at permissions."""
    if sys.platform == "win32":
        return None if os.path.isfile(command[0]) else f"{command[0]} does not exist"
    else:
        account = _cron_account()
        if account is not _STRANGER and os.geteuid() in (0, account.uid):
            return _try(command, account if os.geteuid() == 0 else None)
        paths = (command[0], sys.executable, __file__, attr.__file__)
        return next(filter(None, (_closed_part(Path(path), account) for path in paths)), None)


def hidden_from_condor(files: Files) -> bool:
    mounts = re.findall(r" /proc .* - proc \S+ (\S+)$", files.read("/proc/self/mountinfo"), re.MULTILINE)
    options = dict(option.partition("=")[::2] for option in mounts[-1].split(",")) if mounts else {}
    if options.get("hidepid", "off") in ("0", "off"):
        return False
    return options.get("gid") not in [str(group) for group in _cron_account().groups]


def _cron_account() -> _Account:
    if sys.platform == "win32":
        return _STRANGER
    else:
        import pwd

        # A startd that an ordinary account runs cannot switch to condor.
        startds = (p.info for p in psutil.process_iter(["name", "uids"]) if p.info["name"] == "condor_startd")
        personal = os.getuid() != 0 and (
            _owns_configuration()
            or any(info["uids"] and info["uids"].real == os.getuid() for info in startds)
        )
        try:
            entry = pwd.getpwuid(os.getuid()) if personal else pwd.getpwnam("condor")
        except KeyError:
            return _STRANGER
        return _Account(entry.pw_uid, os.getgrouplist(entry.pw_name, entry.pw_gid))


def _owns_configuration() -> bool:
    """That makes it a personal pool, even before its daemons have started."""
    return os.access(os.environ.get("CONDOR_CONFIG", ""), os.W_OK)


def other_samplers(startd_pid: int | None) -> list[int]:
    """The pids of other startds on this host that run hawkeye-mem. A glidein's is inside one of our jobs."""
    found = []
    for process in psutil.process_iter(["name"]):
        if process.info["name"] == "condor_startd" and process.pid != startd_pid:
            with contextlib.suppress(psutil.Error):
                is_in_job = any(parent.name() == "condor_starter" for parent in process.parents())
                commands = [" ".join(child.cmdline()) for child in process.children()]
                if not is_in_job and any(re.search("hawkeye.mem.* watch", text) for text in commands):
                    found.append(process.pid)
    return found


def _try(command: Sequence[str], account: _Account | None) -> str | None:
    try:
        result = subprocess.run(
            [*command, "--version"],
            user=account.uid if account else None,
            group=account.groups[0] if account else None,
            extra_groups=account.groups if account else None,
            env={"PATH": os.defpath},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=30,
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return f"{command[0]} hangs"
    return (result.stderr.strip().splitlines() or ["it fails"])[-1] if result.returncode else None


def _closed_part(path: Path, account: _Account) -> str | None:
    for part in (*reversed(path.parents), *reversed(path.resolve().parents), path):
        try:
            status = part.stat()
        except OSError as error:
            return f"{part}: {error.strerror}"
        shift = 6 if status.st_uid == account.uid else 3 if status.st_gid in account.groups else 0
        if not status.st_mode >> shift & (stat.S_IXOTH if part.is_dir() else stat.S_IROTH):
            return f"{part} is closed to it"
    return None
