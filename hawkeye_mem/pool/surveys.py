"""Try several jobs against every machine, in one pass over the collector."""

from __future__ import annotations

import collections
import difflib
from collections.abc import Iterable, Sequence

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.base.progress import with_progress
from hawkeye_mem.pool import obstacles
from hawkeye_mem.pool.bindings import Ad
from hawkeye_mem.pool.collector import STATIC, Collector
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.obstacles import IdleJob, MatchResult, Obstacle
from hawkeye_mem.pool.selection import all_of

_BRIEF_NAMES = ("State", "SlotTypeID", "AvailMemPerSlot")
_OURS = {attribute.name.lower(): attribute.name for attribute in PUBLIC}
_HTCONDORS = ("RequestMemory", "Memory", "TotalMemory", "DetectedMemory", "Machine", "OpSys", "OpSysAndVer")
_KNOWN = {name.lower(): name for name in _HTCONDORS} | _OURS
_LIKENESS = 0.85  # two letters swapped in a name of eight or more
# A policy or a job can single out one slot among its like. So these are checked on every static slot.
_MAY_DIFFER_BY_SLOT = (Obstacle.REFUSED, Obstacle.REQUIREMENTS, Obstacle.DESKTOP)


class Survey:
    """One idle job, and its result on each machine."""

    def __init__(self, ad: Ad) -> None:
        self.job = JobRecord(ad)
        self.candidate = IdleJob(ad)
        self.hidden_behind = 0  # of the same user's other jobs
        self.results: dict[Obstacle, list[MatchResult]] = collections.defaultdict(list)
        self.our_names = [_OURS[name.lower()] for name in self.candidate.reads if name.lower() in _OURS]
        # Names that it reads and no machine has: as typed, and as likely meant.
        names = sorted(self.candidate.reads)
        self.misspelt = {name: meant for name in names if (meant := _likely_meant(name))}

    def requests_mib(self) -> list[int]:
        """Its requests, smallest first. There are several where the request depends on the machine."""
        return sorted({result.request_mib for result in self.having(*Obstacle)} or {self.job.request_mib})

    def having(self, *wanted: Obstacle) -> list[MatchResult]:
        return [result for obstacle in wanted for result in self.results[obstacle]]


def survey_all(collector: Collector, constraint: str, surveys: Sequence[Survey]) -> None:
    """Add every machine that matches the constraint to each survey."""
    names = sorted({name for survey in surveys for name in survey.candidate.slot_names})
    for part in collector.parts(constraint):
        _survey_part(collector, part, names, surveys)


def _survey_part(collector: Collector, part: str, names: Sequence[str], surveys: Sequence[Survey]) -> None:
    brief = collector.by_machine(all_of(part, STATIC), _BRIEF_NAMES)
    speakers = (slot for slots in brief.values() for slot in obstacles.speakers(slots))
    doubtful = {}
    for machine, slots in with_progress(collector.whole(part, speakers, names).items(), "trying machines"):
        results = _examine(surveys, slots)
        if machine in brief and any(result.obstacle in _MAY_DIFFER_BY_SLOT for result in results):
            doubtful[machine] = results
        else:
            _keep(surveys, results)
    if doubtful:
        machines = collector.whole(part, (slot for name in doubtful for slot in brief[name]), names)
        for machine, results in with_progress(doubtful.items(), "trying each slot of machines"):
            _keep(surveys, _examine(surveys, machines[machine]) if machine in machines else results)


def _examine(surveys: Sequence[Survey], slots: Sequence[Ad]) -> list[MatchResult]:
    for survey in surveys:
        for name in [name for name in survey.misspelt if any(name in slot for slot in slots)]:
            del survey.misspelt[name]
    results = obstacles.examine([survey.candidate for survey in surveys], slots)
    return [results[survey.candidate] for survey in surveys]


def _keep(surveys: Sequence[Survey], results: Iterable[MatchResult]) -> None:
    for survey, result in zip(surveys, results):
        survey.results[result.obstacle].append(result)


def _likely_meant(name: str) -> str | None:
    """The known attribute of which this name looks like a misspelling."""
    close = difflib.get_close_matches(name.lower()[:100], _KNOWN, n=1, cutoff=_LIKENESS)
    return _KNOWN[close[0]] if close and close[0] != name.lower() else None
