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

from hawkeye_mem.probes.files import Files, field
from hawkeye_mem.probes.linux.processes import find_startds

if sys.platform != "win32":
    import pwd


class _Account(NamedTuple):
    uid: int
    groups: list[int]  # the primary one first


def obstacle_for_condor(command: Sequence[str]) -> str | None:
    """What keeps that account from running this command, or None."""
    if sys.platform == "win32":
        return None if os.path.isfile(command[0]) else f"{command[0]} does not exist"
    else:
        account = _cron_account()
        # Root and the account itself can try. Anyone else can only look at the permissions.
        if account.uid >= 0 and os.geteuid() in (0, account.uid):
            return _try(command, account if os.geteuid() == 0 else None)
        paths = (command[0], sys.executable, __file__, attr.__file__)
        return next(filter(None, (_closed_part(Path(path), account) for path in paths)), None)


def is_closed_to_condor(folder: str) -> bool:
    return sys.platform != "win32" and _closed_part(Path(folder), _cron_account()) is not None


def hidden_from_condor(files: Files) -> bool:
    """Whether /proc is mounted so that the account cannot see other accounts' processes."""
    mounts = re.findall(r" /proc .* - proc \S+ (\S+)$", files.read("/proc/self/mountinfo"), re.MULTILINE)
    options = dict(option.partition("=")[::2] for option in mounts[-1].split(",")) if mounts else {}
    is_hidden = options.get("hidepid", "off") not in ("0", "off")
    return is_hidden and options.get("gid", "") not in map(str, _cron_account().groups)


def cron_account_name() -> str | None:
    """The account's name. None on Windows, and where it has no name."""
    if sys.platform != "win32":
        with contextlib.suppress(KeyError, OverflowError):
            return pwd.getpwuid(_cron_account().uid).pw_name
    return None


def _cron_account() -> _Account:
    """The account `condor`, or this user in a personal pool. Its uid is -1 if there is no such account."""
    if sys.platform != "win32":
        owners = (field(Files().read(f"/proc/{pid}/status"), "Uid") for pid in find_startds(Files()))
        owns_configuration = os.access(os.environ.get("CONDOR_CONFIG", ""), os.W_OK)
        if os.getuid() != 0 and (owns_configuration or os.getuid() in owners):
            return _Account(os.getuid(), [os.getgid(), *os.getgroups()])  # a pilot's may have no name
        with contextlib.suppress(KeyError):
            entry = pwd.getpwnam("condor")
            return _Account(entry.pw_uid, os.getgrouplist(entry.pw_name, entry.pw_gid))
    return _Account(-1, [-1])


def _try(command: Sequence[str], account: _Account | None) -> str | None:
    """Run the command as that account. Returns why it failed, or None."""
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
    """Which folder or file on this path the account may not read, as a sentence. None if there is none."""
    for part in (*reversed(path.parents), *reversed(path.resolve().parents), path):
        try:
            status = part.stat()
        except OSError as error:
            return f"{part}: {error.strerror}"
        shift = 6 if status.st_uid == account.uid else 3 if status.st_gid in account.groups else 0
        if not status.st_mode >> shift & (stat.S_IXOTH if part.is_dir() else stat.S_IROTH):
            return f"{part} is closed to it"
    return None
