"""What being allowed to swap costs a job that streams a large file, on a node with memory to spare.

The job works on most of its request, so the file's cache competes with its pages inside its own limit.
"""

import statistics
import time

from tests.support.guest import record, swap, vmstat
from tests.support.pool import Pool, partitionable
from tests.support.waiting import wait_for

REQUEST_MIB, WORKING_MIB, FILE_MIB, RUNS = 384, 256, 1024, 3
SITES = {"stock": {"HAWKEYE_MEM_EVICT": True}, "may swap": {"HAWKEYE_MEM_PAUSE": True}}


def one_run(pool):
    """The seconds that it took, and the MB that were swapped out."""
    before = vmstat("pswpout")
    job = pool.submit(f"take:{WORKING_MIB} mark:up stream:{FILE_MIB},2", request_memory=REQUEST_MIB)
    time.sleep(10)
    wait_for(job.finished, "the job", 600)
    return job.times("end")[0] - job.times("up")[0], (vmstat("pswpout") - before) // 256


def main():
    pools = {
        name: Pool({**partitionable(1), "NEGOTIATOR_INTERVAL": 8, **site}) for name, site in SITES.items()
    }
    for pool in pools.values():
        pool.install()
    with swap(), pools["stock"], pools["may swap"]:
        rounds = [{name: one_run(pool) for name, pool in pools.items()} for _ in range(RUNS)]
    for name in pools:
        seconds, swapped_mib = zip(*(each[name] for each in rounds))
        figures = {"median s": round(statistics.median(seconds), 1), "swapped out MB": swapped_mib}
        record(f"streaming, {name}", {**figures, "seconds": [round(each, 1) for each in seconds]})


if __name__ == "__main__":
    main()
