"""`hawkeye-mem capture DIR`: record what `--replay` needs. docs/captures.md has the format."""

import argparse
import os
import shutil
import sys
import time
from pathlib import Path

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.captures.recording import record
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.probes.live import READINGS_APART_S, open_installation


def run(options: argparse.Namespace) -> int:
    if sys.platform == "win32":
        raise Failure("a capture records Linux's kernel files; on Windows, send `hawkeye-mem --format json`")
    else:
        installation, folder = open_installation(), Path(options.folder)
        startd = installation.startd
        pid, ask = (startd.pid, startd.ask) if startd else (None, None)
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            raise Failure(
                f"{folder} exists already, and a capture never overwrites: name a new folder"
            ) from None
        except OSError as error:
            raise Failure(f"cannot create {folder}: {error.strerror}") from None
        try:
            record(folder, RecordingFiles(), pid, ask, installation.config, os.sysconf("SC_PAGE_SIZE"), _wait)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)  # half a capture would replay as a sick machine
            raise
        print(printable(f"Recorded {folder}. To read it: hawkeye-mem status --replay {folder}"))
        return 0


def _wait() -> None:
    time.sleep(READINGS_APART_S)
