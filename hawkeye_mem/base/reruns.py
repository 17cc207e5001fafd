"""What an eviction or a pause would do to a job. The sampler, `why`, `report` and `retry` all ask `judge`.

It does not guess from how a rule is spelt. It describes the job as an eviction or a pause would leave it,
and has HTCondor's own evaluator apply the job's rules to that description.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hawkeye_mem.base.job_names import CAN_RUN_AGAIN, OWN_REQUEST, SCHEDDS_RULES
from hawkeye_mem.base.records import Evaluate, with_values
from hawkeye_mem.base.units import STRING

# An access point of release 0.4.0 judged its own rules at submission. Its jobs have these marks.
_RUNS_ONCE_MARK, _TIMED_MARK = "HawkeyeMemRunsOnce", "HawkeyeMemIsTimed"

_NODES_LIMIT = "HawkeyeMemNodesLimit"  # only in the records that we evaluate

_START_COUNTS = ("NumJobStarts", "NumShadowStarts", "JobRunCount", "NumJobMatches")
RESTART_NAMES = "|".join((*_START_COUNTS, "LastJobStatus", "NumVacates"))

_IDLE, _RUNNING, _SUSPENDED = 1, 2, 7
_SOON_S = 600  # the sampler reads a job's ad again within half of this time
_DAY_S = 86400  # a job that has this long left is unlikely to miss what a pause takes

# Each of these is an expression over a job's ad, which we ask about the job in some state.
_IS_ENDED = f"(PeriodicRemove || PeriodicHold || {SCHEDDS_RULES}) =?= true"
_IS_OUT_OF_TIME = (
    f"{_IS_ENDED} || {_TIMED_MARK} =?= true || {_NODES_LIMIT} =?= true || "
    "(CurrentTime - ShadowBday > min({AllowedJobDuration, AllowedExecuteDuration})) =?= true"
)
_FITS_NO_MACHINE = "Requirements =?= false"
_REQUEST = f"{OWN_REQUEST} ?: RequestMemory"
_PAST = (
    *("NumJobStarts", "ShadowBday", "JobStartDate", "RemoteWallClockTime", "CumulativeSuspensionTime"),
    "LastSuspensionTime",
    f"isBoolean({CAN_RUN_AGAIN}) ? {CAN_RUN_AGAIN} : {_RUNS_ONCE_MARK} =?= true ? false : undefined",
)

# A cheap and cautious test. If it is false, the job can run again.
MIGHT_RUN_ONCE = (
    f"{CAN_RUN_AGAIN} =!= true && ({CAN_RUN_AGAIN} =?= false || {_RUNS_ONCE_MARK} =?= true || "
    f'unparse({SCHEDDS_RULES}) != "" || unparse({OWN_REQUEST}) != "" || '
    '!member(unparse(PeriodicRemove), {"", "false"}) || !member(unparse(PeriodicHold), {"", "false"}) || '
    f'regexp("{RESTART_NAMES}", unparse(Requirements), "i"))'
)
# If this is false, the job gets the verdict of a job with no rules. So most jobs need not be judged.
NEEDS_JUDGING = (
    f"{MIGHT_RUN_ONCE} || {CAN_RUN_AGAIN} =?= true || {_TIMED_MARK} =?= true || "
    "!isUndefined(AllowedJobDuration ?: AllowedExecuteDuration)"
)


def judged_names(time_limit: str | None = None) -> str:
    """As a column of a query, this makes the query fetch all that `judge` reads."""
    read = (_IS_OUT_OF_TIME, _FITS_NO_MACHINE, _REQUEST, *_PAST, _in_one_ad(time_limit or "false"))
    return f"size({{{', '.join(read)}}})"


class Verdict(NamedTuple):
    can_run_again: bool = True  # after an eviction, the job would not be removed, held or idle for ever
    is_stranded: bool = False  # the job's requirements forbid another run
    next_request_mib: int | None = None  # after an eviction
    is_timed: bool = False  # a pause could make a rule or a limit end the job


class _Past(NamedTuple):
    """What a job's ad says about its runs. Times are Unix times."""

    starts: int  # with the present run
    began_s: int  # the present run
    first_began_s: int
    earlier_runs_s: int
    earlier_pauses_s: int
    paused_since_s: int | None
    says_it_can_run_again: int | None


def judge(
    jobs: Sequence[str],
    now_s: int,
    evaluate: Evaluate,
    *,
    on_the_node: bool = False,
    time_limit: str | None = None,
) -> list[Verdict]:
    """A verdict for the record of each job.

    `on_the_node` means that these are the startd's copies. `time_limit` is the node's own rule on run time.
    """
    nodes_limit = {_NODES_LIMIT: _in_one_ad(time_limit or "false")}
    jobs = [_reading_current_time(with_values(job, nodes_limit)) for job in jobs]
    pasts = [_past(values, now_s, on_the_node) for values in evaluate(jobs, _PAST)]
    cases = [_cases(job, past, now_s) for job, past in zip(jobs, pasts)]
    questions = (_IS_ENDED, _IS_OUT_OF_TIME, _FITS_NO_MACHINE, _REQUEST)
    rows = iter(evaluate([record for each in cases for record in each.values()], questions))
    answers = [{name: _Answer(*next(rows)) for name in each} for each in cases]
    return list(map(_verdict, pasts, answers))


class _Answer(NamedTuple):
    is_ended: int | None
    is_out_of_time: int | None
    fits_no_machine: int | None
    request_mib: int | None


def _cases(job: str, past: _Past, now_s: int) -> dict[str, str]:
    """The job's record in each state that we ask about."""
    cases = {}
    for when, at_s in (("now", now_s), ("soon", now_s + _SOON_S)):
        cases[f"runs on {when}"] = with_values(job, _running(past, at_s))
        cases[f"evicted {when}"] = with_values(job, _evicted(past, at_s))
        cases[f"restarted {when}"] = with_values(job, _restarted(past, at_s))
    cases["paused"] = with_values(job, _paused(past, now_s))
    cases["resumed"] = with_values(job, _resumed_a_day_later(past, now_s))
    unmatched = _without_strict_tests(job)
    cases["first match"] = with_values(unmatched, dict.fromkeys(_START_COUNTS, 0))
    cases["next match"] = with_values(unmatched, dict.fromkeys(_START_COUNTS, past.starts))
    return cases


def _verdict(past: _Past, answers: Mapping[str, _Answer]) -> Verdict:
    def eviction_ends_it(when: str) -> bool:
        is_ended = answers[f"evicted {when}"].is_ended or answers[f"restarted {when}"].is_ended
        # A rule that ends the job anyway is no reason to spare the job.
        return bool(is_ended and not answers[f"runs on {when}"].is_ended)

    is_stranded = bool(answers["next match"].fits_no_machine and not answers["first match"].fits_no_machine)
    is_timed = bool(answers["paused"].is_out_of_time or answers["resumed"].is_out_of_time)
    if past.says_it_can_run_again is not None:
        return Verdict(bool(past.says_it_can_run_again), is_stranded, None, is_timed)
    runs_once = is_stranded or eviction_ends_it("now") or eviction_ends_it("soon")
    return Verdict(not runs_once, is_stranded, answers["evicted now"].request_mib, is_timed)


def _past(values: Sequence[int | None], now_s: int, on_the_node: bool) -> _Past:
    starts, began_s, first_began_s, earlier_runs_s, earlier_pauses_s, paused_since_s, says = values
    return _Past(
        # NumJobStarts goes up only once the job runs, so the node's copy lacks the present run.
        starts=(starts or 0) + on_the_node,
        began_s=began_s or now_s - 1,
        first_began_s=first_began_s or began_s or now_s - 1,
        earlier_runs_s=earlier_runs_s or 0,
        earlier_pauses_s=earlier_pauses_s or 0,
        paused_since_s=paused_since_s,
        says_it_can_run_again=says,
    )


def _running(past: _Past, at_s: int) -> dict[str, object]:
    return {
        **dict.fromkeys(("CurrentTime", "ServerTime"), at_s),
        **dict.fromkeys(_START_COUNTS, past.starts),
        **_began_at(past.began_s),
        "JobStatus": _RUNNING,
        "JobStartDate": past.first_began_s,
        "RemoteWallClockTime": past.earlier_runs_s + at_s - past.began_s,
        "CumulativeSuspensionTime": past.earlier_pauses_s,
    }


def _evicted(past: _Past, at_s: int) -> dict[str, object]:
    ran_s = at_s - past.began_s
    return {
        **_running(past, at_s),
        "JobStatus": _IDLE,
        "LastJobStatus": _RUNNING,
        "EnteredCurrentStatus": at_s,
        "NumVacates": past.starts,
        "LastVacateTime": at_s,
        "LastRemoteHost": '"slot1@node"',
        "JobLastStartDate": past.began_s,
        "LastRemoteWallClockTime": ran_s,
        "CumulativeSlotTime": past.earlier_runs_s + ran_s,
    }


def _restarted(past: _Past, at_s: int) -> dict[str, object]:
    return {
        **_evicted(past, at_s),
        **dict.fromkeys(_START_COUNTS, past.starts + 1),
        **_began_at(at_s),
        "JobStatus": _RUNNING,
        "LastJobStatus": _IDLE,
    }


def _paused(past: _Past, now_s: int) -> dict[str, object]:
    """The job ten minutes from now, if it is paused until then."""
    # CumulativeSuspensionTime grows only when the pause ends.
    since_s = past.paused_since_s or now_s
    return {**_running(past, now_s + _SOON_S), "JobStatus": _SUSPENDED, "LastSuspensionTime": since_s}


def _resumed_a_day_later(past: _Past, now_s: int) -> dict[str, object]:
    paused_s = now_s + _DAY_S - (past.paused_since_s or now_s)
    return {
        **_running(past, now_s + _DAY_S),
        "CumulativeSuspensionTime": past.earlier_pauses_s + paused_s,
        # The rest are the slot's, for the node's own rule.
        "State": '"Claimed"',
        "Activity": '"Busy"',
        "JobState": '"Running"',
        "JobStart": past.began_s,
        "EnteredCurrentState": past.began_s,
        "TotalJobSuspendTime": paused_s,
    }


def _began_at(at_s: int) -> dict[str, int]:
    names = ("ShadowBday", "JobCurrentStartDate", "JobCurrentStartExecutingDate", "EnteredCurrentStatus")
    return dict.fromkeys((*names, "LastMatchTime"), at_s)


def _in_one_ad(rule: str) -> str:
    """A rule over a slot and its job, for a record that has the attributes of both."""
    return re.sub(rf"({STRING})|\b(?i:MY|TARGET)\.", lambda match: match[1] or "", rule)


def _reading_current_time(job: str) -> str:
    """The record with CurrentTime in place of time(), so that we can set its clock."""
    return re.sub(rf"({STRING})|\b(?i:time)\s*\(\s*\)", lambda match: match[1] or "CurrentTime", job)


def _without_strict_tests(job: str) -> str:
    """The record with `==` in place of `=?=`."""
    # There is no machine to ask. `TARGET.HasX =?= true` must then be undefined, and not false.
    return re.sub(rf"({STRING})| (?:=\?=|is) (?!undefined)", lambda match: match[1] or " == ", job)
