"""Try several jobs against every machine, in one pass over the collector."""

from __future__ import annotations

import difflib
from collections.abc import Mapping, Sequence

from hawkeye_mem.ad.attributes import PUBLIC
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


class Survey:
    """One job against the machines that have been added."""

    def __init__(self, ad: Ad) -> None:
        self.job = JobRecord(ad)
        self.candidate = IdleJob(ad)
        self.hidden_behind = 0  # of the same user's other jobs
        self.outcomes: dict[str, MatchResult] = {}  # by machine
        self.our_names = [_OURS[name.lower()] for name in self.candidate.reads if name.lower() in _OURS]
        # Names that it reads and no machine has: as typed, and as likely meant.
        names = sorted(self.candidate.reads)
        self.misspelt = {name: meant for name in names if (meant := _likely_meant(name))}

    def add(self, machines: Mapping[str, Sequence[Ad]]) -> None:
        for machine, slots in machines.items():
            self.outcomes[machine] = obstacles.examine(self.candidate, slots)
            for name in [name for name in self.misspelt if any(name in slot for slot in slots)]:
                del self.misspelt[name]

    def requests_mib(self) -> list[int]:
        """In order. There are several where the request depends on the machine."""
        return sorted({outcome.request_mib for outcome in self.outcomes.values()} or {self.job.request_mib})

    def having(self, *wanted: Obstacle) -> list[MatchResult]:
        return [outcome for outcome in self.outcomes.values() if outcome.obstacle in wanted]


def survey_all(collector: Collector, constraint: str, surveys: Sequence[Survey]) -> None:
    """Add every machine to each survey."""
    names = sorted({name for survey in surveys for name in survey.candidate.slot_names})
    for part in collector.parts(constraint):
        brief = collector.by_machine(all_of(part, STATIC), _BRIEF_NAMES)
        speakers = (slot for slots in brief.values() for slot in obstacles.speakers(slots))
        machines = collector.whole(part, speakers, names)
        for survey in surveys:
            survey.add(machines)
        # A policy or a job can single out one slot among its like, so a refusal is checked on them all.
        refused = (Obstacle.REFUSED, Obstacle.REQUIREMENTS, Obstacle.DESKTOP)
        if again := brief.keys() & {each.machine for survey in surveys for each in survey.having(*refused)}:
            machines = collector.whole(part, (slot for name in again for slot in brief[name]), names)
            for survey in surveys:
                survey.add({name: slots for name, slots in machines.items() if name in again})


def _likely_meant(name: str) -> str | None:
    close = difflib.get_close_matches(name.lower()[:100], _KNOWN, n=1, cutoff=_LIKENESS)
    return _KNOWN[close[0]] if close and close[0] != name.lower() else None
