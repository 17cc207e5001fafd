"""What counts as work lost."""

import classad2
import pytest

from hawkeye_mem.base.work import LOST_RUNS, unsaved_s


@pytest.mark.parametrize(
    ("checkpoint_s", "lost_s"),
    [
        pytest.param(None, 600, id="no checkpoint"),
        pytest.param(400, 600, id="a checkpoint of an earlier run"),
        pytest.param(1590, 10, id="a checkpoint of this run"),
        pytest.param(1605, 0, id="the node's clock is ahead"),
    ],
)
def test_a_run_is_lost_from_its_start_or_its_last_checkpoint(checkpoint_s, lost_s):
    assert unsaved_s(1000, 1600, checkpoint_s) == lost_s


@pytest.mark.parametrize(
    ("job", "lost_runs"),
    [
        ("[]", 0),
        ("[NumJobStarts = 2]", 2),
        ("[NumJobStarts = 2; NumVacatesByReason = [StartdPreemptExpression = 2]]", 2),
        ("[NumJobStarts = 5; NumVacatesByReason = [SuccessfulCheckpoint = 4]]", 1),
        ("[NumJobStarts = 1; NumVacatesByReason = [SuccessfulCheckpoint = 2]]", 0),
    ],
)
def test_a_requeue_at_a_checkpoint_is_no_lost_run(job, lost_runs):
    assert classad2.ExprTree(LOST_RUNS).eval(classad2.ClassAd(job)) == lost_runs
