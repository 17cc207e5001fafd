"""How much new jobs may request on a node that lends. docs/rules.md states the rules for admins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.decisions.jobs.tracks import Jobs
from hawkeye_mem.decisions.room.lending import Lending
from hawkeye_mem.decisions.room.set_aside import Demand, not_yet_used_mib

# Under stock HTCondor a large job starts when a few small jobs end together. More than four seldom do.
_LARGE_REQUESTS = 4
_MOST_LARGE_SHARE = 1 / 3  # of the memory that jobs can have
_TURNOVERS = 2  # in the model, saving up this often costs up to 4% of the work


class Saving(NamedTuple):
    """Whether the node saves up room for a large job. Otherwise small jobs would take each loan at once."""

    ended: int = 0  # jobs that have ended since a large job had room
    saves_up: bool = False

    def after(self, jobs: Jobs, usable_mib: int, demands: Sequence[Demand], lending: Lending) -> Saving:
        if not jobs.running or without_loan_mib(usable_mib, demands) >= 0:
            return Saving()
        largest_mib = min(loan_mib(usable_mib, demands, lending), usable_mib - not_yet_used_mib(demands))
        if largest_mib >= _large_mib(jobs, usable_mib, demands):
            return Saving()
        ended = self.ended + len(jobs.ended)
        return Saving(ended, ended >= _TURNOVERS * len(jobs.running))


def without_loan_mib(usable_mib: int, demands: Sequence[Demand]) -> int:
    """The room that is left if each job keeps its whole request. It is negative while jobs run on loan."""
    return usable_mib - sum(max(0, each.requested_mib - each.used_mib) for each in demands)


def loan_mib(usable_mib: int, demands: Sequence[Demand], lending: Lending) -> int:
    """What the claims between this sample and the next may request together."""
    # The cushion stops new claims only. A claim that is refused its next job waits for the negotiator.
    at_the_ratio_mib = int((usable_mib - not_yet_used_mib(demands) - lending.cushion_mib) / lending.ratio)
    # Jobs that start together grow together, too fast for an eviction.
    at_once_mib = usable_mib + lending.swap_mib
    # Any new job may turn out to lend nothing. All such jobs must fit, once the other jobs have made way.
    unlent_mib = _for_jobs_mib(usable_mib, demands) - never_lent_mib(demands)
    return min(at_the_ratio_mib, at_once_mib, unlent_mib)


def never_lent_mib(demands: Sequence[Demand]) -> int:
    """The requests of the running jobs that may not lend, or whose ads are unknown."""
    running = (each for each in demands if each.slot.running)
    return sum(each.requested_mib for each in running if each.slot.keeps_request or each.slot.job is None)


def _for_jobs_mib(usable_mib: int, demands: Sequence[Demand]) -> int:
    return usable_mib + sum(each.used_mib for each in demands)


def _large_mib(jobs: Jobs, usable_mib: int, demands: Sequence[Demand]) -> float:
    """The request for which the node saves up."""
    mean_request_mib = sum(track.asked_mib for track in jobs.running.values()) / len(jobs.running)
    return min(
        _LARGE_REQUESTS * mean_request_mib,
        _MOST_LARGE_SHARE * _for_jobs_mib(usable_mib, demands),
        max(each.slot.total_mib for each in demands),
    )
