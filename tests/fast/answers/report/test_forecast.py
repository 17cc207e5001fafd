"""What `report` expects of lending."""

import pytest

from tests.support.paper_pool import PaperPool
from tests.support.samples import EPOCH_S
from tests.support.trial_pool import HOUR_S, add_twins, ran


@pytest.fixture
def pool(cli, monkeypatch):
    return add_twins(PaperPool(cli, monkeypatch))


def test_where_cores_are_the_limit_it_says_that_lending_will_not_help(pool):
    ran(pool, "twin", 5, RequestMemory=200, run_s=600)
    assert "Lending will not help" in pool.said("report")


def test_the_forecast_draws_from_the_whole_period(pool, monkeypatch):
    monkeypatch.setattr("hawkeye_mem.answers.report.ledger.MODELLED_JOBS", 10)
    ran(pool, "twin", 10, RequestMemory=200, run_s=600)  # the newest
    ran(pool, "twin", 90, run_s=600, JobCurrentStartDate=EPOCH_S - 9 * HOUR_S)
    assert pool.answer("report")["lending"]["least"] > 1.5
