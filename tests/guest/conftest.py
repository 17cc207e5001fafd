import ctypes

import pytest

from tests.support.waiting import IN_GUEST

_MCL_CURRENT = 1


def pytest_configure():
    if not IN_GUEST:
        raise pytest.UsageError("These tests starve the machine that they run on. Use `make test-guest`.")


@pytest.fixture(scope="session", autouse=True)
def stay_in_memory():
    """The test has to keep watching while the guest thrashes."""
    ctypes.CDLL(None).mlockall(_MCL_CURRENT)
