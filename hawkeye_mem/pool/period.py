"""The runs of a period, from a schedd's queue and its two histories."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.pool import endings
from hawkeye_mem.pool.jobs import COMPLETED, HELD, IDLE, Job, read_run
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of

# The history is in the order in which jobs left the queue, which some do long after their end.
_OLDER_IN_A_ROW = 1000
_MOST_INTERRUPTED = 100_000


class Period:
    """It notes what could not be read, as it is read."""

    def __init__(self, schedd: Schedd, constraint: str, from_s: int, to_s: int) -> None:
        self._schedd, self._constraint = schedd, constraint
        self.from_s, self.to_s = from_s, to_s
        self.read_back_to_s: int | None = to_s  # None where the history reaches back past from_s
        self.reached_limit = False
        self.has_runs = False  # the schedd keeps a record of each run, and not only of each job

    def interrupted_runs(self) -> Iterator[Job]:
        """Those that ended in a hold or an eviction. One run can be given twice."""
        if self._schedd.setting("JOB_EPOCH_HISTORY"):
            with contextlib.suppress(Failure):
                recent = f"(EpochWriteDate ?: JobCurrentStartDate) >= {self.from_s}"
                wanted = all_of(self._constraint, endings.INTERRUPTED, recent)
                yield from map(read_run, self._schedd.history(wanted, _MOST_INTERRUPTED, "-epochs"))
                self.has_runs = True
        yield from self._queued(f"JobStatus == {HELD} && ({endings.INTERRUPTED})", _MOST_INTERRUPTED)
        yield from self._queued(f"JobStatus == {IDLE} && NumJobStarts > 0", _MOST_INTERRUPTED)

    def _queued(self, wanted: str, limit: int) -> list[Job]:
        recent = f"EnteredCurrentStatus >= {self.from_s}"
        return self._schedd.jobs(all_of(self._constraint, wanted, recent), limit)

    def ended_jobs(self, limit: int) -> Iterator[Job]:
        yield from self._queued(f"JobStatus == {COMPLETED}", limit)  # a tool can leave them there
        count, older, oldest_s = 0, 0, self.to_s
        with contextlib.closing(self._schedd.history(self._constraint, limit)) as history:
            for job in map(Job, history):
                count, oldest_s = count + 1, min(oldest_s, job.status_since_s or oldest_s)
                older = older + 1 if job.status_since_s < self.from_s else 0
                if older == 0:
                    yield job
                elif older >= _OLDER_IN_A_ROW:
                    break
        self.read_back_to_s = None if older else oldest_s
        self.reached_limit = count >= limit
