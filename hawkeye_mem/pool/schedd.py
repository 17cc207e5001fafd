"""Jobs in a schedd's queue and history."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Generator, Sequence

from hawkeye_mem.base import versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.progress import waiting, with_progress
from hawkeye_mem.pool.bindings import Ad, classad2, htcondor2, parse_row, text, unreachable
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.jobs import NAMES, JobRecord


class Schedd:
    """The schedd with this name, or the one on this machine. `location` is its ad, if that is at hand."""

    def __init__(self, pool: str | None, name: str | None, location: Ad | None = None) -> None:
        self._title = f"the schedd {name}" if name else "a schedd on this machine"
        self._options = []
        if name:
            is_named = f"Name == {classad2.quote(name)} || Machine == {classad2.quote(name)}"
            found = [location] if location else Collector(pool).query(is_named, [], kind="Schedd")
            if not found:
                raise Failure(f"the collector knows no schedd named {name}")
            self._location = found[0]
            self._options = ["-name", text(found[0], "Name") or name, *(["-pool", pool] if pool else [])]
        else:
            try:
                with waiting(f"looking for {self._title}"):
                    self._location = htcondor2.Collector().locate(htcondor2.DaemonType.Schedd)
            except Exception:  # the bindings' exception for this differs by version
                self._location = None
            if self._location is None:
                raise Failure("no schedd is running on this machine: name one with -name")
        self.name = text(self._location, "Name") or name or "(unnamed)"
        self.version = versions.parse(text(self._location, "CondorVersion") or "")

    def queue(self, constraint: str, names: Sequence[str] = (), limit: int = -1) -> list[Ad]:
        """The matching ads in the queue. With no names, each has all its attributes."""
        try:
            with waiting(f"asking {self._title}"):
                return list(htcondor2.Schedd(self._location).query(constraint, list(names), limit=limit))
        except Exception:  # the bindings' exception for this differs by version
            raise unreachable(self._title) from None

    def jobs(self, constraint: str, limit: int = -1) -> list[JobRecord]:
        """The matching jobs in the queue."""
        ads = self.queue(constraint, (*NAMES, "Requirements"), limit)
        return list(map(JobRecord, with_progress(ads, "reading the queue")))

    def setting(self, name: str) -> str | None:
        """The value of one of the schedd's knobs. None if it is not set, or the schedd does not say."""
        try:
            with waiting(f"asking {self._title}"):
                return str(htcondor2.RemoteParam(self._location)[name])
        except Exception:
            return None

    def history(
        self, constraint: str, limit: int, *options: str, names: Sequence[str] = NAMES
    ) -> Generator[Ad, None, None]:
        """The matching ads in the history, newest first. With the option -epochs, each ad is one run."""
        # The bindings' own history() holds all ads in memory, and stops at 10,000.
        if limit == 0:
            return
        command = [os.path.join(htcondor2.param.get("BIN", ""), "condor_history"), *self._options, *options]
        command += ["-constraint", constraint, "-limit", str(limit), "-jsonl", "-attributes", ",".join(names)]
        with tempfile.TemporaryFile("w+", errors="replace") as complaints:
            try:
                tool = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=complaints, errors="replace")
            except OSError as error:
                raise Failure(f"cannot run condor_history: {error.strerror}") from None
            with tool:
                lines = with_progress(tool.stdout or (), "reading history")
                try:
                    yield from (parse_row(line.strip()) for line in lines if line.startswith("{"))
                except BaseException:  # the reader has had enough
                    tool.kill()
                    raise
                finally:
                    lines.close()
            if tool.returncode != 0:
                complaints.seek(0)
                complaint = " ".join(complaints.read(200).split())
                raise Failure(f"cannot read the history of {self._title}: {complaint}")


def all_schedds(pool: str | None) -> list[Schedd]:
    """Every schedd that the collector lists, in the order of their names."""
    found = [
        Schedd(pool, name, ad)
        for ad in Collector(pool).query("true", [], "Schedd")
        if (name := text(ad, "Name"))
    ]
    if not found:
        raise Failure("the collector lists no schedd")
    # This machine's own history is read from its files, and so has no remote limit.
    with contextlib.suppress(Failure):
        local = Schedd(pool, None)
        found = [local if schedd.name == local.name else schedd for schedd in found]
    return sorted(found, key=lambda schedd: schedd.name)
