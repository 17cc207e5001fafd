"""The Windows probes behind the one interface of probes/reader.py."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

import attr

from hawkeye_mem.probes.files import MIB
from hawkeye_mem.probes.htcondor.starters import Starter, slot_name_in
from hawkeye_mem.probes.programs import Program, Scan
from hawkeye_mem.probes.windows.api import Process, ProcessUsage, WindowsApi
from hawkeye_mem.probes.windows.paging import PageFile, Paging, growth_bytes
from hawkeye_mem.sample import Counters, Logins, Memory, Slot, Use

_ACTIVE = 0  # WTSActive: logged in and connected, at the console or by remote desktop
_SERVICES = 0  # the session of services, and so of HTCondor and its jobs
_PAGES_PER_MIB = 256
_IN_PER_OUT = 4  # an unchanged page is dropped without being written, so more come back than go out


class WindowsProbes:
    def __init__(self, api: WindowsApi, paging: Paging, startd_pid: int | None) -> None:
        self._api = api
        self._paging = paging
        self._page_files: list[PageFile] = []
        self._pages: tuple[int, int] | None = None  # in and out, at the last reading
        self._returned_pages = 0
        self._startd_pid = startd_pid
        self._children: dict[int, list[Process]] = {}
        self._starters: frozenset[Starter] | None = frozenset()

    def limits_passed(self) -> list[str]:
        return []

    def memory(self, quick: bool = False) -> Memory:
        swap = None if quick else self._api.swap_bytes()  # it opens a performance counter
        memory = Memory(swap_total_mib=swap[0] // MIB, swap_used_mib=swap[1] // MIB) if swap else Memory()
        pages = self._api.performance()
        if pages is None:
            return memory
        if not quick:
            self._page_files = self._paging.page_files()
        ram_bytes = pages.PhysicalTotal * pages.PageSize
        available_bytes = pages.PhysicalAvailable * pages.PageSize
        kernel_mib = pages.KernelNonpaged * pages.PageSize // MIB
        # An allocation fails when commit runs out and no page file can grow, however much RAM is free.
        limit_bytes = pages.CommitLimit * pages.PageSize
        limit_bytes += growth_bytes(self._page_files, ram_bytes, present_bytes=limit_bytes - ram_bytes)
        return attr.evolve(
            memory,
            total_mib=ram_bytes // MIB,
            free_mib=available_bytes // MIB,
            reported_available_mib=available_bytes // MIB,
            anonymous_mib=max(0, (ram_bytes - available_bytes) // MIB - kernel_mib),
            kernel_mib=kernel_mib,
            commit_room_mib=max(0, limit_bytes - pages.CommitTotal * pages.PageSize) // MIB,
        )

    def counters(self, steady_s: float, tightest_cgroup: str | None) -> Counters:
        before, self._pages = self._pages, self._paging.pages_in_and_out()
        if self._pages is None:
            return Counters(steady_s)
        # Input includes any program's first reading of its files. It is paging only while pages also go out.
        if before:
            pages_in, pages_out = (max(0, now - then) for now, then in zip(self._pages, before))
            self._returned_pages += min(pages_in, _IN_PER_OUT * pages_out)
        out_mib = self._pages[1] / _PAGES_PER_MIB
        return Counters(steady_s, self._returned_pages / _PAGES_PER_MIB, out_mib, scanned_mib=out_mib)

    def starters(self) -> frozenset[Starter] | None:
        if self._startd_pid is None:
            return self._starters
        processes, startd = self._api.processes(), self._api.usage(self._startd_pid)
        self._starters = None
        if processes and startd:
            self._children = {}
            for process in processes:
                self._children.setdefault(process.parent, []).append(process)
            self._starters = frozenset(
                Starter(process.pid, usage.started_s, slot_name)
                for process, usage in self._children_of(self._startd_pid, startd.started_s)
                if usage and process.name.lower() == "condor_starter.exe"
                if (slot_name := slot_name_in(self._api.arguments(process.pid)))
            )
        return self._starters

    def jobs(self, slots: Sequence[Slot]) -> dict[str, Use | None] | None:
        if self._starters is None:
            return {slot.name: None for slot in slots if slot.running} if slots else None
        return {starter.slot_name: self._use(starter) for starter in self._starters}

    def start_and_size(self, starter: Starter) -> tuple[int, int | None]:
        return int(starter.started), None

    def programs(self) -> Scan:
        sessions, processes = self._api.sessions(), self._api.processes()
        if sessions is None or processes is None:
            return None, 0
        # A disconnected session's programs still hold their memory.
        interactive = {session.id for session in sessions if session.user and session.id != _SERVICES}
        # With USE_VISIBLE_DESKTOP, or a startd run by hand, jobs are in such a session too.
        ours = {self._startd_pid}
        if self._startd_pid and (startd := self._api.usage(self._startd_pid)):
            ours.update(self._descendants(self._startd_pid, startd.started_s))
        programs: dict[Hashable, Program] = {}
        for process in processes:
            theirs = process.pid not in ours and self._api.session_of(process.pid) in interactive
            if theirs and (usage := self._api.usage(process.pid)):
                programs[process.pid, usage.started_s] = Program(usage.own_bytes // 1024, 0, usage.cpu_s)
        return programs, len(processes)

    def logins(self) -> Logins:
        sessions = self._api.sessions()
        if sessions is None:
            return Logins(has_desktop=True)
        people = {session.user for session in sessions if session.user and session.state == _ACTIVE}
        return Logins(has_desktop=True, user_count=len(people))

    def _use(self, starter: Starter) -> Use | None:
        found = self._descendants(starter.pid, starter.started).values()
        sizes = [usage.own_bytes for usage in found if usage]
        if found and not sizes:
            return None
        # Private commit may never have been touched, so it says nothing certain about swap.
        largest_mib = max(sizes, default=0) // MIB
        return Use(sum(sizes) // MIB, 0, None, largest_mib, largest_mib, begun=bool(found))

    def _descendants(self, pid: int, started_s: float) -> dict[int, ProcessUsage | None]:
        found: dict[int, ProcessUsage | None] = {}
        waiting = [(pid, started_s)]
        while waiting:
            for child, usage in self._children_of(*waiting.pop()):
                if child.pid not in found:
                    found[child.pid] = usage
                    waiting.append((child.pid, usage.started_s if usage else started_s))
        return found

    def _children_of(self, pid: int, started_s: float) -> list[tuple[Process, ProcessUsage | None]]:
        """The children of the process with this pid and start, each with its usage."""
        # Windows keeps a dead parent's pid and reuses it, so a child must be younger than its parent.
        children = ((child, self._api.usage(child.pid)) for child in self._children.get(pid, ()))
        return [(child, usage) for child, usage in children if usage is None or usage.started_s >= started_s]
