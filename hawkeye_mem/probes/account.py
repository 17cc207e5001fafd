"""Could the account that runs cron jobs run a given installation?"""

from __future__ import annotations

import os
import stat
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import attr

import hawkeye_mem


def obstacle_for_condor(command: Sequence[str]) -> str | None:
    """What is in the way, if anything. Root tries it; others can only look at permissions."""
    if sys.platform == "win32":
        return None  # cron jobs run as LocalSystem
    else:
        import pwd

        try:
            condor = pwd.getpwnam("condor")
        except KeyError:
            condor = None
        if condor and os.geteuid() == 0:
            return _try_as(command, condor.pw_uid, condor.pw_gid)
        paths = (command[0], sys.executable, hawkeye_mem.__file__, attr.__file__)
        ids = (condor.pw_uid, condor.pw_gid) if condor else (-1, -1)
        return next(filter(None, (_closed_part(Path(path), *ids) for path in paths)), None)


def _try_as(command: Sequence[str], uid: int, gid: int) -> str | None:
    try:
        result = subprocess.run(
            [*command, "--version"],
            user=uid,
            group=gid,
            extra_groups=[],
            env={"PATH": os.defpath},
            cwd="/",
            capture_output=True,
            errors="replace",
            timeout=30,
        )
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return f"{command[0]} hangs"
    return (result.stderr.strip().splitlines() or ["it fails"])[-1] if result.returncode else None


def _closed_part(path: Path, uid: int, gid: int) -> str | None:
    for part in (*reversed(path.parents), *reversed(path.resolve().parents), path):
        try:
            status = part.stat()
        except OSError as error:
            return f"{part}: {error.strerror}"
        shift = 6 if status.st_uid == uid else 3 if status.st_gid == gid else 0
        if not status.st_mode >> shift & (stat.S_IXOTH if part.is_dir() else stat.S_IROTH):
            return f"{part} is closed to it"
    return None
