import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.pool import AS_ROOT, Pool, partitionable, static

# Quick, and quick to reach the collector on versions that ignore a push.
QUICK = {"HAWKEYE_MEM_INTERVAL": 2, "UPDATE_INTERVAL": 3}


def pytest_configure():
    if not shutil.which("condor_master"):
        raise pytest.UsageError("condor_master is not on PATH. `make test-pool` builds its own HTCondor.")


@pytest.fixture
def start_pool():
    with contextlib.ExitStack() as pools:

        def start(site, set_up=False, **options):
            pool = Pool({**QUICK, **site}, **options)
            if set_up:
                pool.install()
            pools.enter_context(pool)
            return pool.wait_until_advertised() if options.get("plugin", True) else pool

        yield start


@pytest.fixture
def stopped_pool():
    pool = Pool(partitionable(), plugin=False)
    yield pool
    shutil.rmtree(pool.folder)


@pytest.fixture
def open_folder():
    """Unlike tmp_path, the daemons can use it."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        if AS_ROOT:
            shutil.chown(folder, "condor")
        yield Path(folder)


@pytest.fixture(params=[partitionable, static], ids=lambda layout: layout.__name__)
def layout(request):
    return request.param
