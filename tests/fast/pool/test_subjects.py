"""What the user types becomes a constraint, and stays text."""

import classad2
import pytest

from hawkeye_mem.pool.subjects import Subject
from tests.support.paper_pool import PaperPool


@pytest.mark.parametrize("typed", ["12.3", " 12.3 ", "012.03"])
def test_a_job_id_as_people_type_it(typed):
    assert Subject(typed).constraint(None, False) == "ClusterId == 12 && ProcId == 3"


@pytest.mark.parametrize("typed", ['a" || true || "', "a\\", 'a\\"', "a) || (true"])
def test_a_user_name_stays_text(typed):
    constraint = classad2.ExprTree(Subject(typed).constraint(None, False))
    assert constraint.eval(classad2.ClassAd({"Owner": typed})) is True
    assert constraint.eval(classad2.ClassAd({"Owner": "b"})) is False


@pytest.fixture
def pool(cli, monkeypatch, tmp_path):
    """a/wf.dag has run twice, and once with a DAG as a node. b/wf.dag has run once."""
    pool = PaperPool(cli, monkeypatch)
    monkeypatch.chdir(tmp_path)
    for cluster, path, outer in (
        (10, "a/wf", None),
        (20, "a/./wf", None),
        (21, "in", 20),
        (30, "b/wf", None),
    ):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / f"{path}.dag").touch()
        dagman = {"JobUniverse": 7, "Cmd": "condor_dagman", "UserLog": f"{tmp_path}/{path}.dag.dagman.log"}
        pool.ran(1, ClusterId=cluster, DAGManJobId=outer, **dagman)
        node = {"DAGNodeName": f"of{'abcd'[len(pool.history) // 2]}", "RequestMemory": 1000 + cluster}
        pool.ran(100, ClusterId=100 + cluster, DAGManJobId=cluster, JobBatchName=f"wf.dag+{cluster}", **node)
    return pool


@pytest.mark.parametrize(
    ("typed", "nodes"),
    [
        ("a/wf.dag", "ofa ofb ofc"),
        ("./b/../b/wf.dag", "ofd"),
        ("wf.dag", "ofa ofb ofc ofd"),
        ("c/wf.dag", ""),
    ],
)
def test_a_dags_file_means_the_runs_of_that_very_file(pool, typed, nodes):
    assert sorted(batch["stage"] for batch in pool.answer("advise", typed)["batches"]) == nodes.split()


def test_a_bare_name_means_the_file_in_this_folder(pool, monkeypatch):
    monkeypatch.chdir("b")
    assert [batch["stage"] for batch in pool.answer("advise", "wf.dag")["batches"]] == ["ofd"]
