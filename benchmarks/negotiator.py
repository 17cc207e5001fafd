"""The negotiator's CPU with a DAG's queue and many machines, beside the same pool without us.

Each machine is a copy of one real node that is full. Each idle job is a cluster of its own, as in a DAG.
"""

import contextlib
import time

from benchmarks.meters import cpu_s, fill
from benchmarks.startd import ASKS_FOR_ROOM, EVERY_POLICY, cycles_so_far, spread
from tests.support.guest import record
from tests.support.pool import HOG, USER, Pool, partitionable
from tests.support.waiting import wait_for

MACHINES, CLUSTERS, RUNNING = 500, 1000, 4
STOCK_MIB = 4096
WINDOWS, CYCLES = 5, 3
SITE = {
    **partitionable(8),
    "MEMORY": STOCK_MIB,
    "NEGOTIATOR_INTERVAL": 10,
    "SCHEDD_INTERVAL": 300,
    "CLASSAD_LIFETIME": 7200,
    "MAX_NEGOTIATOR_LOG": "1 GB",  # we count cycles in it
    "UPDATE_INTERVAL": 20,
}
SITES = {"stock": SITE, "the default install": SITE, "every policy": SITE | EVERY_POLICY}


def start(name, pools):
    pool = Pool(SITES[name], plugin=False)
    if name != "stock":
        pool.install()
    pools.enter_context(pool)
    fill(pool, RUNNING, request_memory=STOCK_MIB // RUNNING)
    return pool


def copy_the_node(pool):
    ads, path = pool.run("condor_status", "-long").stdout, pool.folder / "ads"
    path.write_text("\n".join(ads.replace("node1", f"node{number:05}") for number in range(MACHINES - 1)))
    pool.run("condor_advertise", "-multiple", "-tcp", "UPDATE_STARTD_AD", path)
    wait_for(
        lambda: len(pool.run("condor_status", "-af", "SlotID").stdout.split()) == MACHINES * (RUNNING + 1),
        "every machine",
    )


def queue_clusters(pool):
    """Half of the jobs ask for room. None fits, since each wants a whole machine's memory."""
    for requirements in ("true", ASKS_FOR_ROOM):
        lines = f"executable = {HOG}\nrequest_memory = {STOCK_MIB}\nrequirements = {requirements}\nqueue\n"
        (pool.folder / "jobs/one.sub").write_text(lines)
        loop = f"for _ in $(seq {CLUSTERS // 2}); do condor_submit one.sub || exit; done"
        pool.run("sh", "-c", loop, user=USER, within_s=600)


def cycle_ms(pool):
    """The mean of a few cycles, during which the other negotiators are stopped."""
    negotiator = pool.daemon("condor_negotiator")
    negotiator.resume()
    first = cycles_so_far(pool) + 1
    wait_for(lambda: cycles_so_far(pool) >= first, "a cycle", 300)
    before_s = cpu_s(negotiator.pid)
    wait_for(lambda: cycles_so_far(pool) >= first + CYCLES, "more cycles", 300)
    spent_s = cpu_s(negotiator.pid) - before_s
    negotiator.suspend()
    return 1000 * spent_s / CYCLES


def main():
    with contextlib.ExitStack() as stack:
        pools = {name: start(name, stack) for name in SITES}
        time.sleep(60)  # until the node lends, and its collector knows
        for pool in pools.values():
            pool.daemon("condor_negotiator").suspend()
            copy_the_node(pool)
            queue_clusters(pool)
        windows = [{name: cycle_ms(pool) for name, pool in pools.items()} for _ in range(WINDOWS)]
        for name, pool in pools.items():
            figures = {
                "ms a cycle": spread(each[name] for each in windows),
                "times stock's": spread(each[name] / each["stock"] for each in windows),
                "autoclusters": len(pool.run("condor_q", "-autocluster", "-af", "JobCount").stdout.split()),
                "lent MB": pool.value("MemoryLentMB"),
            }
            record(name, figures)


if __name__ == "__main__":
    main()
