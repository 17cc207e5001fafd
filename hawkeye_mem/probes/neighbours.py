"""Exchange figures with the samplers of other startds on this host.

Each sampler writes its Share to a file in its startd's LOG, and reads the files of the others.
"""

from __future__ import annotations

import contextlib
import json
import os
import time

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux.processes import all_pids, read_stat
from hawkeye_mem.sample import Share, Turn

FILE_NAME = "HawkeyeMemShare"
FORMAT = 2  # format 1 lacks the turn at its end
_FILE_BYTES = 256  # most texts are padded to this, so that the file's size need not change
_LONGEST_SEARCH_PAUSE_S = 60  # a search takes 5 ms among 1,000 processes


class Neighbours:
    def __init__(self, files: Files, startd_pid: int, own_path: str, lifetime_s: int) -> None:
        """Our share is written to `own_path`, and is valid for `lifetime_s`, as long as our ad is."""
        self._files = files
        self._startd_pid = startd_pid
        self._own_path = own_path
        self._lifetime_s = lifetime_s
        self._folders: dict[int, str] = {}  # by the pid of each other startd
        self._seen: set[int] = set()
        self._seen_twice: set[int] = set()
        self._search_s = 0.0
        self._search_pause_s = 1  # it doubles, since the startds of a host mostly start together
        self._taken_mib = 0

    def tell(self, share: Share) -> None:
        """Write our share for the other samplers."""
        # A job may have just started under the last ad, so that ad's room stays taken for one more sample.
        taken_mib, self._taken_mib = max(self._taken_mib, share.taken_mib), share.taken_mib
        until_s = int(time.time()) + self._lifetime_s
        text = json.dumps([FORMAT, self._startd_pid, until_s, *share._replace(taken_mib=taken_mib)])
        # In place: a new or emptied file would cost every node a write to disk at each sample.
        flags = os.O_WRONLY | os.O_CREAT
        with contextlib.suppress(OSError), open(os.open(self._own_path, flags, 0o644), "w") as file:
            # Spaces cover all of the text before, so a reader never sees the end of a longer one.
            file.write(text.ljust(max(_FILE_BYTES, os.fstat(file.fileno()).st_size)))

    def read(self, steady_s: float) -> tuple[Share, ...]:
        """The shares of the other startds that are still valid."""
        if steady_s >= self._search_s:
            self._search()
            self._search_s = steady_s + self._search_pause_s
            self._search_pause_s = min(2 * self._search_pause_s, _LONGEST_SEARCH_PAUSE_S)
        paths = (
            f"{folder}/{name}"
            for folder in set(self._folders.values())
            for name in self._files.names(folder) or ()
            if name.startswith(FILE_NAME)
        )
        return tuple(filter(None, map(self._share_in, paths)))

    def _search(self) -> None:
        """Find the LOG folder of each other startd."""
        # A startd stays known while its sampler restarts.
        folders = {pid: folder for pid, folder in self._folders.items() if self._is_neighbour(pid)}
        # Each process gets two looks, since the first may come before a new sampler has moved to LOG.
        pids = set(all_pids(self._files))
        new_pids = pids - self._seen_twice
        self._seen_twice, self._seen = pids & self._seen, pids
        for pid in new_pids:
            # A cron job works in LOG. We can read this link only for our own account's processes,
            # so no other account can pose as a neighbour.
            try:
                folder = os.readlink(f"{self._files.root}/proc/{pid}/cwd")
            except OSError:
                continue
            stat = read_stat(self._files, pid)
            if stat and stat.name != "condor_starter" and self._is_neighbour(stat.parent):
                folders[stat.parent] = folder
        self._folders = folders

    def _is_neighbour(self, pid: int) -> bool:
        """Whether this process is another startd that draws on the same memory as ours."""
        stat = read_stat(self._files, pid)
        if stat is None or stat.name != "condor_startd" or pid == self._startd_pid:
            return False
        # A glidein lives on what is set aside for its job, so it shares only with startds in that job.
        return self._starter_above(pid) == self._starter_above(self._startd_pid)

    def _starter_above(self, pid: int) -> int | None:
        while stat := read_stat(self._files, pid):
            if stat.name == "condor_starter":
                return pid
            pid = stat.parent
        return None

    def _share_in(self, path: str) -> Share | None:
        with contextlib.suppress(ValueError, TypeError, IndexError, OverflowError, RecursionError):
            version, startd_pid, until_s, limit, *figures = json.loads(self._files.read(path))
            if version in (1, FORMAT) and startd_pid in self._folders and time.time() < until_s:
                available_mib, set_aside_mib, wanted_mib, taken_mib = (
                    max(0, int(mib)) for mib in figures[:4]
                )
                place, frees_mib, is_settling = figures[4] if version == FORMAT else Turn()
                turn = Turn(int(place), max(0, int(frees_mib)), bool(is_settling))
                return Share(str(limit), available_mib, set_aside_mib, wanted_mib, taken_mib, turn)
        return None
