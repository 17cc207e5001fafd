"""Which jobs cannot run again, by HTCondor's own evaluator."""

import time

import classad2
import pytest

from hawkeye_mem.base import reruns
from hawkeye_mem.base.job_names import OWN_REQUEST
from hawkeye_mem.pool.bindings import evaluate
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN

CASES = {**CANNOT_RUN_AGAIN, **CAN_RUN_AGAIN}


def job_with(lines, starts):
    ad = classad2.ClassAd({"JobStatus": 2, "EnteredCurrentStatus": 1, "NumJobStarts": starts, "Owner": "me"})
    ad["QDate"] = int(time.time())
    for name, text in lines.items():
        ad[name.removeprefix("MY.").replace("periodic_", "Periodic")] = classad2.ExprTree(text)
    return ad


def verdict(lines, starts, on_the_node=True):
    job = job_with(lines, starts)
    (found,) = reruns.judge([repr(job)], int(time.time()), evaluate, on_the_node=on_the_node)
    # The cheap tests are cautious.
    assert found.can_run_again or classad2.ExprTree(reruns.MIGHT_RUN_ONCE).eval(job) is True
    assert not found.is_timed or classad2.ExprTree(reruns.NEEDS_JUDGING).eval(job) is True
    return found


def runs_once(lines, starts, on_the_node=True):
    return not verdict(lines, starts, on_the_node).can_run_again


@pytest.mark.parametrize("name", CASES)
def test_a_job_is_judged_the_same_during_its_first_run_and_after_it(name):
    assert runs_once(CASES[name], starts=0) is (name in CANNOT_RUN_AGAIN)
    assert runs_once(CASES[name], starts=1, on_the_node=False) is (name in CANNOT_RUN_AGAIN)


def test_the_last_run_that_a_rule_allows_cannot_be_repeated():
    lines = {"periodic_remove": "NumJobStarts > 10"}
    assert [runs_once(lines, starts) for starts in (8, 9)] == [False, True]


@pytest.mark.parametrize("rule", ['"NumJobStarts"', "NumJobStarts + {}", "NumJobStarts > PeriodicRemove"])
def test_a_rule_that_makes_no_sense_ends_nothing(rule):
    assert runs_once({"periodic_remove": rule, "requirements": rule}, starts=0) is False


@pytest.mark.parametrize(("waited_days", "expected"), [(6, False), (8, True)])
def test_a_rule_on_waiting_counts_only_once_it_would_act(waited_days, expected):
    lines = {**CAN_RUN_AGAIN["after a week"], "QDate": f"{int(time.time())} - {waited_days} * 86400"}
    assert runs_once(lines, starts=0) is expected


def test_a_job_that_its_own_rule_is_about_to_end_is_not_protected_for_that():
    lines = {"periodic_remove": "MemoryUsage > 100", "MemoryUsage": "500"}
    assert runs_once(lines, starts=0) is False


def test_the_request_after_an_eviction():
    lines = {OWN_REQUEST: "1000 * pow(2, MY.NumJobStarts)"}
    assert verdict(lines, starts=1).next_request_mib == 4000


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
        ({"periodic_remove": "RemoteWallClockTime - CumulativeSuspensionTime > 3600"}, False),
        ({"periodic_hold": "JobStatus == 2 && time() - JobStartDate - CumulativeSuspensionTime > 60"}, False),
        ({"periodic_remove": "JobStatus == 7 && time() - LastSuspensionTime > 3600"}, False),
    ],
)
def test_a_job_is_timed_if_its_clock_would_end_it_within_a_day(lines, is_timed):
    assert verdict(lines, starts=0).is_timed is is_timed


@pytest.mark.parametrize(
    "rule",
    [
        "RemoteWallClockTime - CumulativeSuspensionTime > 3600",
        "JobStatus == 7 && time() - LastSuspensionTime > 3600",
    ],
)
def test_a_paused_job_becomes_timed_before_its_pause_would_end_it(rule):
    def is_timed(paused_s):
        times = dict.fromkeys(("ShadowBday", "LastSuspensionTime"), str(int(time.time()) - paused_s))
        return verdict({"periodic_remove": rule, **times}, starts=0).is_timed

    assert [is_timed(2900), is_timed(3100)] == [False, True]


def test_a_job_with_no_rule_needs_no_judging_and_may_follow_another_on_a_claim():
    job = job_with({"periodic_remove": "false", "requirements": "TARGET.Memory >= RequestMemory"}, starts=2)
    assert classad2.ExprTree(reruns.NEEDS_JUDGING).eval(job) is False


def test_words_in_a_string_are_left_alone():
    lines = {"MY.Note": '"time() is ] up"', "periodic_remove": "size(Note) == 14 && NumJobStarts > 1"}
    assert runs_once(lines, starts=0)
