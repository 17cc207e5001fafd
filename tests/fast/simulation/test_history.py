"""The model's jobs and node, from a pool's history and its collector."""

import classad2
import pytest

from tests.support.paper_pool import PaperPool
from tests.support.samples import machine_ads, partitionable


@pytest.fixture
def pool(cli, monkeypatch):
    """One open node of 16 GB."""
    pool = PaperPool(cli, monkeypatch)
    pool.slots += machine_ads(15000, partitionable(1, 16000))
    return pool


def test_the_model_takes_the_pools_own_size(pool):
    for name in ("second", "third"):
        pool.slots.append(classad2.ClassAd({"Name": f"slot1@{name}", "SlotID": 1}))
    pool.slots[0]["TotalCpus"] = 2
    pool.ran(300, run_s=600, count=2)
    simulate = ("simulate", "--memory", "4G", "--cores", 2, "--policy", "stock")
    assert pool.answer("report")["lending"]["nodes"] == 3
    assert pool.answer(*simulate)["nodes"] == 3
    assert pool.answer(*simulate, "--nodes", 7)["nodes"] == 7
