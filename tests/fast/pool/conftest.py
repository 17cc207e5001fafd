import pytest

from tests.support.samples import machine_ads, partitionable


@pytest.fixture
def pool(pool):
    """One open node of 16 GB."""
    pool.slots += machine_ads(15000, partitionable(1, 16000))
    return pool
