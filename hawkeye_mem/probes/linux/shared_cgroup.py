"""Jobs without cgroups of their own, as in a glidein. The cgroup that they share still tells two things."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hawkeye_mem.probes.files import Files, total
from hawkeye_mem.probes.linux.cgroups import Cgroups, lineage
from hawkeye_mem.probes.linux.processes import read_stat

_MOST_OTHERS = 512  # each is read at each sample; a pilot has about ten


class SharedCgroup:
    """The startd's, or the nearest above it that counts memory. Made before the jobs are read."""

    def __init__(self, files: Files, cgroups: Cgroups, startd_pid: int) -> None:
        self._files = files
        self._cgroups = cgroups
        self._members: list[int] = []
        self._held_mib = 0
        for cgroup in reversed(list(lineage(cgroups.of_process(startd_pid) or "/"))):
            self._cgroup = cgroup
            is_machine = cgroup == "/" and not cgroups.v1 and not cgroups.read(cgroup, "memory.current")
            if not is_machine and (held_mib := self._anonymous_mib()):
                self._members, self._held_mib = cgroups.members(cgroup), held_mib
                break

    def _anonymous_mib(self) -> int:
        use = self._cgroups.use(self._cgroup)
        return use.rss_mib - use.shared_mib if use else 0

    def orphans(self, sessions: Collection[int], known: Collection[int]) -> dict[int, int]:
        """By pid, the session of each process that has left its job's tree. Each job leads a session."""
        stats = ((pid, read_stat(self._files, pid)) for pid in self._others(known) or ())
        return {
            pid: stat.session for pid, stat in stats if stat and stat.session and stat.session in sessions
        }

    def repeated_mib(self, statuses: Mapping[int, str]) -> int | None:
        """The most that a sum over these processes counts twice: what all members have over the cgroup."""
        others = self._others(statuses)
        if not self._held_mib or others is None or not set(statuses) <= set(self._members):
            return None
        theirs = [self._files.read(f"/proc/{pid}/status") for pid in others]
        if 0 in others or any(
            not text and self._files.exists(f"/proc/{pid}") for pid, text in zip(others, theirs)
        ):
            return None  # some are hidden from us
        summed_mib = sum(total(status, "RssAnon") for status in (*statuses.values(), *theirs)) // 1024
        # The lesser of two readings, since a job may have grown while the processes were read.
        return max(0, summed_mib - min(self._held_mib, self._anonymous_mib()))

    def lazy_mib(self) -> int:
        use = self._cgroups.use(self._cgroup) if self._held_mib else None
        return use.lazy_mib if use else 0

    def _others(self, known: Collection[int]) -> list[int] | None:
        others = [pid for pid in self._members if pid not in known]
        return others if len(others) <= _MOST_OTHERS else None
