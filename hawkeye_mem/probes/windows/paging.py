"""Windows' page files: how far they can still grow, and the traffic to and from them."""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.probes.windows.api import library

_GIB = 2**30
_SETTINGS = r"SYSTEM\CurrentControlSet\Control\Session Manager\Memory Management"
# An entry of PagingFiles: `C:\pagefile.sys 1024 4096` in MB. With no sizes, or `0 0`, Windows manages it.
_ENTRY = re.compile(r"\s*([A-Za-z?]):\S*(?:\s+[0-9]{1,10}\s+([0-9]{1,10}))?\s*")
_COUNTERS = (r"\Memory\Pages Input/sec", r"\Memory\Pages Output/sec")


class PageFile(NamedTuple):
    most_bytes: int | None  # None where Windows manages its size
    volume_bytes: int
    free_bytes: int


def growth_bytes(page_files: Sequence[PageFile], ram_bytes: int, present_bytes: int) -> int:
    """How far the page files can still grow."""
    # A managed file grows to 3 times RAM, at least 4 GB, and at most an eighth of its volume.
    most_bytes = sum(
        file.most_bytes or min(max(3 * ram_bytes, 4 * _GIB), file.volume_bytes // 8) for file in page_files
    )
    spare_bytes = sum(max(0, file.free_bytes - _GIB) for file in page_files)
    return max(0, min(most_bytes - present_bytes, spare_bytes))


class _RawCounter(ctypes.Structure):
    _fields_ = (
        ("CStatus", ctypes.c_uint32),
        ("TimeStamp", ctypes.c_uint32 * 2),
        ("FirstValue", ctypes.c_int64),
        ("SecondValue", ctypes.c_int64),
        ("MultiCount", ctypes.c_uint32),
    )


class Paging:
    """Reads the page files and their traffic from Windows. A call that fails gives an empty answer."""

    def __init__(self) -> None:
        self._query = ctypes.c_void_p()
        self._counters = [ctypes.c_void_p() for _ in _COUNTERS]
        self._pdh = library("pdh")
        # If one of these fails, so does each reading.
        self._pdh.PdhOpenQueryW(None, None, ctypes.byref(self._query))
        for path, counter in zip(_COUNTERS, self._counters):
            self._pdh.PdhAddEnglishCounterW(self._query, path, None, ctypes.byref(counter))

    def pages_in_and_out(self) -> tuple[int, int] | None:
        """The pages that were read and written since boot."""
        # The raw value of a counter of rates is its running total.
        if self._pdh.PdhCollectQueryData(self._query):
            return None
        totals = []
        for counter in self._counters:
            raw = _RawCounter()
            if self._pdh.PdhGetRawCounterValue(counter, None, ctypes.byref(raw)) or raw.CStatus > 1:
                return None
            totals.append(raw.FirstValue)
        return totals[0], totals[1]

    def page_files(self) -> list[PageFile]:
        found = []
        for entry in filter(None, map(_ENTRY.fullmatch, _configured())):
            drive = os.environ.get("SYSTEMDRIVE", "C:") if entry[1] == "?" else entry[1] + ":"
            with contextlib.suppress(OSError):
                volume = shutil.disk_usage(drive + "\\")
                found.append(PageFile(int(entry[2] or 0) * 2**20 or None, volume.total, volume.free))
        return found


def _configured() -> list[str]:
    if sys.platform == "win32":
        import winreg

        with contextlib.suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, _SETTINGS) as key:
            return list(winreg.QueryValueEx(key, "PagingFiles")[0] or ())
    return []
