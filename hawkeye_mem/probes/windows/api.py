"""The Windows calls that psutil lacks, and psutil's own, as plain values. None where a call fails."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from typing import NamedTuple

import psutil

_DWORD, _SIZE, _POINTER = ctypes.c_uint32, ctypes.c_size_t, ctypes.c_void_p
_THIS_SERVER, _WTS_USER_NAME = None, 5
# psutil's own errors, and what it lets through when a call is missing or refused.
_UNLESS_UNKNOWABLE = contextlib.suppress(psutil.Error, OSError, RuntimeError)


class Session(NamedTuple):
    id: int
    state: int  # WTS_CONNECTSTATE_CLASS
    user: str  # empty at the login screen


class Process(NamedTuple):
    pid: int
    parent: int
    name: str


class ProcessUsage(NamedTuple):
    started_s: float
    working_set_bytes: int
    private_bytes: int  # committed, whether in RAM or not
    cpu_s: float

    @property
    def own_bytes(self) -> int:
        """An upper bound on the process's private pages in RAM."""
        # The working set includes mapped files, and private commit includes pages that are not in RAM.
        return min(self.working_set_bytes, self.private_bytes)


class Performance(ctypes.Structure):
    """The result of GetPerformanceInfo, in pages. PhysicalAvailable includes the standby cache."""

    _fields_ = (
        ("cb", _DWORD),
        *((name, _SIZE) for name in ("CommitTotal", "CommitLimit", "CommitPeak", "PhysicalTotal")),
        *((name, _SIZE) for name in ("PhysicalAvailable", "SystemCache", "KernelTotal", "KernelPaged")),
        *((name, _SIZE) for name in ("KernelNonpaged", "PageSize")),
        *((name, _DWORD) for name in ("HandleCount", "ProcessCount", "ThreadCount")),
    )


class _SessionInfo(ctypes.Structure):
    _fields_ = (("SessionId", _DWORD), ("pWinStationName", ctypes.c_wchar_p), ("State", ctypes.c_int))


class _ProcessEntry(ctypes.Structure):
    _fields_ = (
        *((name, _DWORD) for name in ("dwSize", "cntUsage", "th32ProcessID")),
        ("th32DefaultHeapID", _SIZE),
        *((name, _DWORD) for name in ("th32ModuleID", "cntThreads", "th32ParentProcessID")),
        ("pcPriClassBase", ctypes.c_int32),
        ("dwFlags", _DWORD),
        ("szExeFile", ctypes.c_wchar * 260),
    )


class WindowsApi:
    def __init__(self) -> None:
        self._kernel, self._terminals = library("kernel32"), library("wtsapi32")
        self._kernel.CreateToolhelp32Snapshot.restype = _POINTER

    def swap_bytes(self) -> tuple[int, int] | None:
        """Size and use of the page files."""
        if psutil.version_info >= (5, 9, 5):  # older releases give commit figures under these names
            with _UNLESS_UNKNOWABLE:
                swap = psutil.swap_memory()
                return swap.total, swap.used
        return None

    def performance(self) -> Performance | None:
        info = Performance(cb=ctypes.sizeof(Performance))
        return info if self._kernel.K32GetPerformanceInfo(ctypes.byref(info), info.cb) else None

    def sessions(self) -> list[Session] | None:
        array, count = ctypes.POINTER(_SessionInfo)(), _DWORD()
        if not self._terminals.WTSEnumerateSessionsW(
            _THIS_SERVER, 0, 1, ctypes.byref(array), ctypes.byref(count)
        ):
            return None
        found = [(array[index].SessionId, array[index].State) for index in range(count.value)]
        self._terminals.WTSFreeMemory(array)
        users = [self._user_of(session_id) for session_id, _ in found]
        return None if None in users else [Session(*pair, user or "") for pair, user in zip(found, users)]

    def processes(self) -> list[Process] | None:
        """Every process, from one snapshot."""
        # psutil would take a new snapshot for each process's parent.
        snapshot = _POINTER(self._kernel.CreateToolhelp32Snapshot(2, 0))  # TH32CS_SNAPPROCESS
        if snapshot.value == _POINTER(-1).value:
            return None
        entry = _ProcessEntry(dwSize=ctypes.sizeof(_ProcessEntry))
        found = []
        more = self._kernel.Process32FirstW(snapshot, ctypes.byref(entry))
        while more:
            found.append(Process(entry.th32ProcessID, entry.th32ParentProcessID, entry.szExeFile))
            more = self._kernel.Process32NextW(snapshot, ctypes.byref(entry))
        self._kernel.CloseHandle(snapshot)
        return found or None

    def session_of(self, pid: int) -> int | None:
        session_id = _DWORD()
        return session_id.value if self._kernel.ProcessIdToSessionId(pid, ctypes.byref(session_id)) else None

    def usage(self, pid: int) -> ProcessUsage | None:
        with _UNLESS_UNKNOWABLE, (process := psutil.Process(pid)).oneshot():
            memory, times = process.memory_info(), process.cpu_times()
            # On Windows, rss is the working set and vms the private commit.
            return ProcessUsage(process.create_time(), memory.rss, memory.vms, times.user + times.system)
        return None

    def arguments(self, pid: int) -> list[str]:
        with _UNLESS_UNKNOWABLE:
            return psutil.Process(pid).cmdline()
        return []

    def _user_of(self, session_id: int) -> str | None:
        text, size = ctypes.c_wchar_p(), _DWORD()
        query = self._terminals.WTSQuerySessionInformationW
        if not query(_THIS_SERVER, session_id, _WTS_USER_NAME, ctypes.byref(text), ctypes.byref(size)):
            return None
        user = text.value or ""
        self._terminals.WTSFreeMemory(text)
        return user


def library(name: str) -> ctypes.CDLL:
    if sys.platform == "win32":
        return ctypes.WinDLL(name)
    else:
        raise OSError(f"{name} exists only on Windows")
