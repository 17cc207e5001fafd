"""Which jobs cannot run again, by HTCondor's own evaluator."""

import classad2
import pytest

from hawkeye_mem.base import reruns
from tests.support.reruns import CAN_RUN_AGAIN, CANNOT_RUN_AGAIN

CASES = {**CANNOT_RUN_AGAIN, **CAN_RUN_AGAIN}


def judged(expression, lines, starts):
    ad = classad2.ClassAd({"JobStatus": 2, "EnteredCurrentStatus": 1, "NumJobStarts": starts, "Owner": "me"})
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
