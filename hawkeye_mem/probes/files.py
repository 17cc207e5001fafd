"""The kernel's files, under a root that is `/` when live and a capture's folder in a replay."""

from __future__ import annotations

import collections
import os
import re
import sys
import time

MIB = 1024 * 1024
# The largest kernel file that we read, /proc/stat on 1,000 cores, is under 200 KiB.
MAX_FILE_BYTES = 4 * MIB
_CHUNK_BYTES = 16384
# Non-blocking, so that a named pipe in a capture reads as empty.
_OPEN_FLAGS = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0)
_FIELD = re.compile(r"^([\w()]+):?[ \t]+([0-9]{1,20})(?!\S)", re.MULTILINE)


class Files:
    def __init__(self, root: str = "", max_bytes: int = MAX_FILE_BYTES) -> None:
        self.root = root
        self.max_bytes = max_bytes

    def read(self, path: str) -> str:
        """The file's text; empty if it is absent, unreadable or past the size limit."""
        # Not open(): its buffering and extra system calls double the cost of a process scan.
        data = bytearray()
        try:
            descriptor = os.open(self.root + path, _OPEN_FLAGS)
            try:
                while chunk := os.read(descriptor, _CHUNK_BYTES):
                    data += chunk
                    if len(data) > self.max_bytes:
                        return ""
            finally:
                os.close(descriptor)
        except (OSError, ValueError):
            return ""
        return data.decode(errors="replace")

    def names(self, folder: str) -> list[str] | None:
        try:
            return os.listdir(self.root + folder)
        except (OSError, ValueError):
            return None

    def exists(self, path: str) -> bool:
        return os.path.exists(self.root + path)

    def cpu_ns(self, pid: int) -> int | None:
        """The time that a live process has run, for a twentieth of the cost of reading a file about it."""
        if sys.platform == "linux" and not self.root:
            try:
                return time.clock_gettime_ns(~pid << 3 | 2)  # the id that clock_getcpuclockid(3) gives
            except OSError:
                pass
        return None


def field(text: str, key: str) -> int | None:
    """The number on a line such as `MemFree:  1024 kB` or `anon 4096`."""
    match = re.search(rf"\n{key}:?[ \t]+([0-9]{{1,20}})(?!\S)", "\n" + text)
    return int(match[1]) if match else None


def fields(text: str) -> collections.Counter[str]:
    """The number on each such line, by its name. A missing name gives 0 by index, and None by `get`."""
    return collections.Counter({key: int(value) for key, value in _FIELD.findall(whole_lines(text))})


def number(text: str) -> int | None:
    """The text as a whole number; None for anything else, such as `max`."""
    text = text.strip()
    return int(text) if len(text) <= 20 and text.isascii() and text.isdigit() else None


def whole_lines(text: str) -> str:
    """The text without a last line that was cut short. In such a line, 1908736 could read as 1908."""
    return text if text.endswith(" kB") else text[: text.rfind("\n") + 1]
