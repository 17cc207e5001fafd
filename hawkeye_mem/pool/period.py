"""The runs of a period, from each schedd's queue and its two histories."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.units import STRING
from hawkeye_mem.base.versions import REQUEUES_WITH_REASON
from hawkeye_mem.pool import endings, oversized
from hawkeye_mem.pool.bindings import integer
from hawkeye_mem.pool.jobs import (
    BLOCKED,
    COMPLETED,
    HELD,
    IDLE,
    ON_A_SLOT,
    SUSPENDED,
    JobRecord,
    read_run,
)
from hawkeye_mem.pool.machines import update_from_slots
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of

Item = TypeVar("Item")
# The history is in the order in which jobs left the queue, which some do long after their end.
_OLDER_IN_A_ROW = 1000
_MOST_INTERRUPTED = 100_000
_IS_RUNNING = f"member(JobStatus, {{{', '.join(map(str, ON_A_SLOT))}}})"
_WAITS_AGAIN = f"member(JobStatus, {{{IDLE}, {BLOCKED}}}) && NumJobStarts > 0"


class RecordKeeping(NamedTuple):
    """What one schedd knows about runs that were cut short."""

    keeps_our_reason: bool  # for an eviction
    runs_from_s: float  # its epoch history has every run that ended since. Infinite if it has none


class Period:
    """The jobs between two times. As they are read, it notes what could not be read."""

    def __init__(
        self,
        schedds: Sequence[Schedd],
        pool: str | None,
        constraint: str,
        from_s: int,
        to_s: int,
        machines: Collection[str] | None = None,
    ) -> None:
        self._schedds, self._pool, self._machines = schedds, pool, machines
        self.constraint = _for_any_run(constraint)
        self.from_s, self.to_s = from_s, to_s
        self.read_back_to_s: int | None = None  # where a history does not reach back past from_s
        self.reached_limit = False
        self.silent: dict[str, str] = {}  # the schedds that did not answer, and why
        self._keeping = {schedd.name: _record_keeping(schedd) for schedd in schedds}

    @property
    def answered(self) -> list[str]:
        return [schedd.name for schedd in self._schedds if schedd.name not in self.silent]

    @property
    def runs_from_s(self) -> float:
        """Every schedd that answered has a record of each run that ended since this time."""
        return max(self._keeping[name].runs_from_s for name in self.answered)

    def interrupted_runs(self) -> Iterator[tuple[JobRecord, RecordKeeping]]:
        """The runs that were cut short, on any machine and at any time. One run can be given twice."""
        return self._jobs(self._interrupted_runs)

    def running_jobs(self) -> Iterator[tuple[JobRecord, RecordKeeping]]:
        return (each for each in self._jobs(self._running_jobs) if self.has_machine(each[0].machine))

    def ended_jobs(self, limit: int) -> Iterator[tuple[JobRecord, RecordKeeping]]:
        ended = self._jobs(lambda schedd: self._ended_jobs(schedd, limit))
        return (each for each in ended if self.has_machine(each[0].machine))

    def idle_requests(self, above_mib: int) -> Iterator[oversized.IdleRequest]:
        found = self._from_each(lambda schedd: oversized.idle_requests(schedd, above_mib, self.constraint))
        return (request for _, request in found)

    def has_machine(self, name: str) -> bool:
        """Whether this is one of the machines that were asked for."""
        return self._machines is None or name in self._machines

    def _jobs(
        self, read: Callable[[Schedd], Iterable[JobRecord]]
    ) -> Iterator[tuple[JobRecord, RecordKeeping]]:
        for schedd, job in self._from_each(read):
            if len(self._schedds) > 1:
                job.id = f"{schedd.name}#{job.id}"
            yield job, self._keeping[schedd.name]

    def _from_each(self, read: Callable[[Schedd], Iterable[Item]]) -> Iterator[tuple[Schedd, Item]]:
        """What `read` gives for each schedd that answers. Raises Failure only if none does."""
        for schedd in (each for each in self._schedds if each.name not in self.silent):
            try:
                for item in read(schedd):
                    yield schedd, item
            except Failure as failure:
                self.silent[schedd.name] = str(failure)
                if not self.answered:
                    raise

    def _interrupted_runs(self, schedd: Schedd) -> Iterator[JobRecord]:
        held = self._queued(schedd, f"JobStatus == {HELD} && {endings.HELD_BY_A_RULE}", _MOST_INTERRUPTED)
        keeping = self._keeping[schedd.name]
        if keeping.runs_from_s < math.inf:
            wanted = all_of(self.constraint, f"isString(VacateReason) || {endings.HELD_BY_A_RULE}")
            try:
                yield from map(read_run, schedd.history(wanted, _MOST_INTERRUPTED, "-epochs"))
            except Failure:
                self._keeping[schedd.name] = keeping._replace(runs_from_s=math.inf)
        yield from held
        yield from self._queued(schedd, _WAITS_AGAIN, _MOST_INTERRUPTED)

    def _running_jobs(self, schedd: Schedd) -> list[JobRecord]:
        jobs = schedd.jobs(all_of(self.constraint, _IS_RUNNING))
        update_from_slots(self._pool, [job for job in jobs if job.status == SUSPENDED])
        return jobs

    def _queued(self, schedd: Schedd, wanted: str, limit: int) -> list[JobRecord]:
        recent = f"EnteredCurrentStatus >= {self.from_s}"
        return schedd.jobs(all_of(self.constraint, wanted, recent), limit)

    def _ended_jobs(self, schedd: Schedd, limit: int) -> Iterator[JobRecord]:
        yield from self._queued(schedd, f"JobStatus == {COMPLETED}", limit)  # a tool can leave them there
        count, older, oldest_s = 0, 0, self.to_s
        with contextlib.closing(schedd.history(self.constraint, limit)) as history:
            for job in map(JobRecord, history):
                count, oldest_s = count + 1, min(oldest_s, job.status_since_s or oldest_s)
                older = older + 1 if job.status_since_s < self.from_s else 0
                if older == 0:
                    yield job
                elif older >= _OLDER_IN_A_ROW:
                    break
        if not older and (count or len(self._schedds) == 1):
            self.read_back_to_s = max(oldest_s, self.read_back_to_s or 0)
        self.reached_limit |= count >= limit


def _record_keeping(schedd: Schedd) -> RecordKeeping:
    runs_from_s = math.inf
    if schedd.setting("JOB_EPOCH_HISTORY"):
        # The epoch history rotates by its own size, and so can end long before the history does.
        with contextlib.suppress(Failure):
            for oldest in schedd.history("true", 1, "-epochs", "-forwards"):
                runs_from_s = integer(oldest, "EpochWriteDate") or JobRecord(oldest).end_s
    return RecordKeeping(schedd.version >= REQUEUES_WITH_REASON, runs_from_s)


def _for_any_run(constraint: str) -> str:
    """The constraint, with LastRemoteHost changed to mean the machine of the run in question."""
    # In the record of one run, and for a running job, LastRemoteHost is still the run before.
    name = rf"({STRING})|\b(?:MY\.)?LastRemoteHost\b"
    return re.sub(name, lambda match: match[1] or "(RemoteHost ?: LastRemoteHost)", constraint, flags=re.I)
