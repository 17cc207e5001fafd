"""Which jobs cannot run again, by HTCondor's own evaluator."""

import time

import classad2
import pytest

from hawkeye_mem.base import reruns
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN

CASES = {**CANNOT_RUN_AGAIN, **CAN_RUN_AGAIN}


def judged(expression, lines, starts):
    ad = classad2.ClassAd({"JobStatus": 2, "EnteredCurrentStatus": 1, "NumJobStarts": starts, "Owner": "me"})
    ad["QDate"] = int(time.time())
    for name, text in lines.items():
        ad[name.removeprefix("MY.").replace("periodic_", "Periodic")] = classad2.ExprTree(text)
    ad["Judged"] = classad2.ExprTree(expression)
    return ad.eval("Judged")


@pytest.mark.parametrize("name", CASES)
def test_a_job_is_judged_the_same_during_its_first_run_and_after_it(name):
    assert judged(reruns.RUNS_ONCE_IN_A_CLAIM, CASES[name], starts=0) is (name in CANNOT_RUN_AGAIN)
    assert judged(reruns.RUNS_ONCE_IN_THE_QUEUE, CASES[name], starts=1) is (name in CANNOT_RUN_AGAIN)


def test_the_last_run_that_a_rule_allows_cannot_be_repeated():
    lines = {"periodic_remove": "NumJobStarts > 10"}
    assert [judged(reruns.RUNS_ONCE_IN_A_CLAIM, lines, starts) for starts in (8, 9)] == [False, True]


@pytest.mark.parametrize("rule", ['"NumJobStarts"', "NumJobStarts + {}", "NumJobStarts > PeriodicRemove"])
def test_a_rule_that_makes_no_sense_ends_nothing(rule):
    assert (
        judged(reruns.RUNS_ONCE_IN_A_CLAIM, {"periodic_remove": rule, "requirements": rule}, starts=0)
        is False
    )


@pytest.mark.parametrize(("waited_days", "runs_once"), [(6, False), (8, True)])
def test_a_rule_on_waiting_counts_only_once_it_would_act(waited_days, runs_once):
    lines = {**CAN_RUN_AGAIN["after a week"], "QDate": f"{int(time.time())} - {waited_days} * 86400"}
    assert judged(reruns.RUNS_ONCE_IN_A_CLAIM, lines, starts=0) is runs_once


def test_a_job_that_its_own_rule_is_about_to_end_is_not_protected_for_that():
    lines = {"periodic_remove": "MemoryUsage > 100", "MemoryUsage": "500"}
    assert judged(reruns.RUNS_ONCE_IN_A_CLAIM, lines, starts=0) is False


def test_the_request_after_an_eviction():
    lines = {reruns.OWN_REQUEST: "1000 * pow(2, MY.NumJobStarts)"}
    assert judged(reruns.NEXT_REQUEST_IN_A_CLAIM, lines, starts=1) == 4000


@pytest.mark.parametrize(
    ("lines", "is_timed"),
    [
        ({}, False),
        ({"AllowedExecuteDuration": "3600"}, True),
        ({"AllowedJobDuration": "3600", "AllowedExecuteDuration": "7 * 86400"}, True),
        ({"AllowedJobDuration": "7 * 86400"}, False),
        ({"AllowedJobDuration": "7 * 86400", "ShadowBday": "time() - 13 * 43200"}, True),
        ({"periodic_hold": "JobStatus == 2 && time() - MY.JobCurrentStartDate > 3600"}, True),
        ({"periodic_remove": "RemoteWallClockTime > 3600"}, True),
        ({"periodic_remove": "JobStatus == 7"}, True),
        ({"periodic_hold": "CurrentTime - EnteredCurrentStatus > 3 * 86400"}, False),
        ({"periodic_remove": "JobStatus == 1 && NumJobStarts > 0"}, False),
        ({"MY.HawkeyeMemIsTimed": "true"}, True),
    ],
)
def test_a_job_is_timed_if_its_clock_would_end_it_within_a_day(lines, is_timed):
    assert judged(reruns.IS_TIMED_IN_A_CLAIM, lines, starts=0) is is_timed
