"""The file by which `hawkeye-mem restart` asks the sampler to close the node."""

from __future__ import annotations

import contextlib
import os
import time

from hawkeye_mem.probes.htcondor.tools import file_suffix

FILE_NAME = "HawkeyeMemRestart"
_LASTS_S = 60  # so that the node opens again if the command is killed


class RestartRequest:
    """A request to close the node. It is an empty file, which counts while its last change is recent."""

    def __init__(self, log_folder: str) -> None:
        self._path = os.path.join(log_folder, FILE_NAME + file_suffix())

    def renew(self) -> None:
        # Root writes here, in a folder of another account's, so it must not follow a link.
        os.close(os.open(self._path, os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0), 0o644))
        os.utime(self._path)

    def withdraw(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.remove(self._path)

    def stands(self) -> bool:
        try:
            return abs(time.time() - os.stat(self._path).st_mtime) < _LASTS_S
        except OSError:
            return False
