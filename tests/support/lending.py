"""A node whose stock memory holds two large jobs and a small one, whatever this machine has."""

from tests.support.waiting import wait_for

STOCK_MIB, LARGE_MIB, SMALL_MIB = 3000, 1280, 256
SITE = {
    "MEMORY": "8 * 500 // a part of RAM",
    "RESERVED_MEMORY": 1000,
    "HAWKEYE_MEM_OVERCOMMIT": True,
    "HAWKEYE_MEM_SETTLE": 1,
    "HAWKEYE_MEM_INTERVAL": 1,
}


def fill(pool, **commands):
    jobs = pool.submit("sleep:900", count=2, request_memory=LARGE_MIB, **commands)
    wait_for(lambda: jobs.started() == 2, "two large jobs")
    return jobs


def assert_lends(pool):
    wait_for(pool.submit("sleep:0", request_memory=LARGE_MIB).finished, "a third large job")
    _wait_for_its_claim_to_end(pool)


def assert_admits_as_stock(pool):
    """The small job is behind the large one, so its run shows that both have been negotiated for."""
    large = pool.submit("sleep:900", request_memory=LARGE_MIB)
    wait_for(pool.submit("sleep:1", request_memory=SMALL_MIB).finished, "the job that fits")
    assert large.started() == 0
    large.remove()
    _wait_for_its_claim_to_end(pool)


def _wait_for_its_claim_to_end(pool):
    wait_for(lambda: len(pool.slots()) == 3, "only the two large jobs to be left")
