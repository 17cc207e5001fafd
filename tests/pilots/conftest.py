import pytest

from tests.guest.conftest import pytest_configure, stay_in_memory
from tests.support.pool import EVICT, Pool, partitionable

__all__ = ["pytest_configure", "stay_in_memory"]


@pytest.fixture(scope="session")
def home():
    """The pool that pilots join. Its own node takes only the jobs that ask for it."""
    site = {**partitionable(4), **EVICT, "START": "TARGET.AtHome =?= true", "UPDATE_INTERVAL": 5}
    with Pool({**site, "NEGOTIATOR_INTERVAL": 4}) as pool:
        yield pool.wait_until_advertised()
