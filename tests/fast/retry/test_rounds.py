"""One round of retries, against stand-ins for HTCondor's tools."""

import pytest

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.retry import rounds

# Its id, hold codes, request, slot, use, retries and holds; then its reason and its user.
HELD_JOB = r"7\t0\t34\t102\t600\t640\t0\t0\t1\tover its memory limit\tada@lab"


@pytest.fixture
def log(tool, tmp_path, monkeypatch):
    """The pool has one job that is held for memory, and one idle node of release 0.4.0.

    The node has 1,024 MB, of which the system holds 200. Its ceiling of 960 MB does not allow for that.
    """
    monkeypatch.setattr(rounds, "_without_own_rules", lambda jobs: jobs)
    tool("condor_q", rf"printf '{HELD_JOB}\n'")
    tool("condor_status", r"printf '1\t1025\t1025\t1025\t961\t825\t1\tundefined\n'")
    tool("condor_qedit", "true")
    tool("condor_release", "true")
    return tmp_path / rounds.LOG_FILE


def test_each_retry_gets_a_line_and_no_more_than_a_node_can_really_give(log):
    rounds.retry_held_jobs([], str(log))
    assert log.read_text().split(" ", 2)[2] == (
        "job 7.0 of ada@lab: retry 1 of 3, request_memory from 600 to 728 MB: over its memory limit\n"
    )


def test_a_request_that_could_not_be_changed_gets_no_line(log, tool):
    tool("condor_qedit", "false")
    with pytest.raises(Failure):
        rounds.retry_held_jobs([], str(log))
    assert not log.exists()
