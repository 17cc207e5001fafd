"""The runs of a period, from each schedd's queue and its two histories."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.units import STRING
from hawkeye_mem.pool import endings
from hawkeye_mem.pool.jobs import COMPLETED, HELD, IDLE, REMOVED, JobRecord, read_run
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of

# The history is in the order in which jobs left the queue, which some do long after their end.
_OLDER_IN_A_ROW = 1000
_MOST_INTERRUPTED = 100_000
_IS_RUNNING = f"!member(JobStatus, {{{IDLE}, {REMOVED}, {COMPLETED}, {HELD}}})"


class Period:
    """It notes what could not be read, as it is read."""

    def __init__(
        self,
        schedds: Sequence[Schedd],
        constraint: str,
        from_s: int,
        to_s: int,
        machines: Collection[str] | None = None,
    ) -> None:
        self._schedds, self._machines = schedds, machines
        self.constraint = _for_any_run(constraint)
        self.from_s, self.to_s = from_s, to_s
        self.read_back_to_s: int | None = None  # where a history does not reach back past from_s
        self.reached_limit = False
        self.has_runs = True  # each schedd keeps a record of each run, and not only of each job
        self.silent: dict[str, str] = {}  # the schedds that did not answer, and why

    @property
    def answered(self) -> list[str]:
        return [schedd.name for schedd in self._schedds if schedd.name not in self.silent]

    def interrupted_runs(self) -> Iterator[JobRecord]:
        """Those that ended in a hold or an eviction. One run can be given twice."""
        return self._from_each(self._interrupted_runs)

    def running_jobs(self) -> Iterator[JobRecord]:
        return self._from_each(lambda schedd: schedd.jobs(all_of(self.constraint, _IS_RUNNING)))

    def ended_jobs(self, limit: int) -> Iterator[JobRecord]:
        return self._from_each(lambda schedd: self._ended_jobs(schedd, limit))

    def _from_each(self, read: Callable[[Schedd], Iterable[JobRecord]]) -> Iterator[JobRecord]:
        for schedd in (each for each in self._schedds if each.name not in self.silent):
            try:
                for job in read(schedd):
                    if len(self._schedds) > 1:
                        job.id = f"{schedd.name}#{job.id}"
                    if self._machines is None or job.machine in self._machines:
                        yield job
            except Failure as failure:
                self.silent[schedd.name] = str(failure)
                if not self.answered:
                    raise

    def _interrupted_runs(self, schedd: Schedd) -> Iterator[JobRecord]:
        held = self._queued(schedd, f"JobStatus == {HELD} && ({endings.INTERRUPTED})", _MOST_INTERRUPTED)
        has_runs = False
        if schedd.setting("JOB_EPOCH_HISTORY"):
            with contextlib.suppress(Failure):
                recent = f"(EpochWriteDate ?: JobCurrentStartDate) >= {self.from_s}"
                wanted = all_of(self.constraint, endings.INTERRUPTED, recent)
                yield from map(read_run, schedd.history(wanted, _MOST_INTERRUPTED, "-epochs"))
                has_runs = True
        self.has_runs &= has_runs
        yield from held
        yield from self._queued(schedd, f"JobStatus == {IDLE} && NumJobStarts > 0", _MOST_INTERRUPTED)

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


def _for_any_run(constraint: str) -> str:
    """In the record of one run, and for a running job, LastRemoteHost is still the run before."""
    name = rf"({STRING})|\b(?:MY\.)?LastRemoteHost\b"
    return re.sub(name, lambda match: match[1] or "(RemoteHost ?: LastRemoteHost)", constraint, flags=re.I)
