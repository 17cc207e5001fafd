"""Jobs in a schedd's queue and history."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Generator, Sequence

from hawkeye_mem.base import versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.progress import with_progress
from hawkeye_mem.pool.bindings import Ad, classad2, htcondor2, parse_row, text, unreachable
from hawkeye_mem.pool.collector import Collector
from hawkeye_mem.pool.jobs import NAMES, JobRecord


class Schedd:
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
                self._location = htcondor2.Collector().locate(htcondor2.DaemonType.Schedd)
            except Exception:  # the bindings' exception for this differs by version
                self._location = None
            if self._location is None:
                raise Failure("no schedd is running on this machine: name one with -name")
        self.name = text(self._location, "Name") or name or "(unnamed)"
        self.version = versions.parse(text(self._location, "CondorVersion") or "")

    def queue(self, constraint: str, names: Sequence[str] = (), limit: int = -1) -> list[Ad]:
        try:
            return list(htcondor2.Schedd(self._location).query(constraint, list(names), limit=limit))
        except Exception:
            raise unreachable(self._title) from None

    def jobs(self, constraint: str, limit: int = -1) -> list[JobRecord]:
        return [JobRecord(ad) for ad in self.queue(constraint, (*NAMES, "Requirements"), limit)]

    def setting(self, name: str) -> str | None:
        try:
            return str(htcondor2.RemoteParam(self._location)[name])
        except Exception:
            return None

    def history(self, constraint: str, limit: int, *options: str) -> Generator[Ad, None, None]:
        """Newest first, one ad at a time. The bindings' own history() holds them all, and stops at 10,000.

        With the option -epochs, each ad is one run of a job.
        """
        if limit == 0:
            return
        command = [os.path.join(htcondor2.param.get("BIN", ""), "condor_history"), *self._options, *options]
        command += ["-constraint", constraint, "-limit", str(limit), "-jsonl", "-attributes", ",".join(NAMES)]
        with tempfile.TemporaryFile("w+", errors="replace") as complaints:
            try:
                tool = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=complaints, errors="replace")
            except OSError as error:
                raise Failure(f"cannot run condor_history: {error.strerror}") from None
            with tool:
                try:
                    lines = with_progress(tool.stdout or (), "reading history")
                    yield from (parse_row(line.strip()) for line in lines if line.startswith("{"))
                except BaseException:  # the reader has had enough
                    tool.kill()
                    raise
            if tool.returncode != 0:
                complaints.seek(0)
                complaint = " ".join(complaints.read(200).split())
                raise Failure(f"cannot read the history of {self._title}: {complaint}")


def all_schedds(pool: str | None) -> list[Schedd]:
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
