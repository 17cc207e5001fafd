"""`pool` and `why` beside condor_status, on a real collector with copies of a real node: scale.py LAYOUT"""

import random
import re
import statistics
import sys

import classad2

from benchmarks.meters import fill, run_measured
from hawkeye_mem.pool import machines, obstacles
from hawkeye_mem.pool.collector import NOT_DYNAMIC
from tests.support import pool as pools
from tests.support.guest import record
from tests.support.pool import HAWKEYE_MEM, USER, Pool
from tests.support.waiting import wait_for

SLOTS_PER_MACHINE = 10
SITE = {"MEMORY": 160_000, "CLASSAD_LIFETIME": 7200, "UPDATE_INTERVAL": 5}


def advertise(pool, template, numbers):
    """Each copy has a name, a time and offers of its own, so that the collector cannot share their values."""
    seeded, path = random.Random(numbers[0]), pool.folder / "ads"

    def vary(match):
        return re.sub(r"\b\d{4,5}\b", lambda _: str(seeded.randrange(7000)), match[0])

    with open(path, "w") as file:
        for number in numbers:
            text = template.replace("node1", f"node{number:05}")
            text = re.sub(r"(?m)^(AvailMem\w+|FreeMemoryMB|MemoryReason) = .*$", vary, text)
            file.write(re.sub(r"(?m)^(HawkeyeMemSampleTime = \d+)", rf"\1 - {number % 30}", text))
    pool.run("condor_advertise", "-multiple", "-tcp", "UPDATE_STARTD_AD", path)


def compare(pool, label, arguments, names):
    def run(*command):
        return run_measured(*command, env=pool.environment, user=USER)

    pairs = [
        (run(HAWKEYE_MEM, *arguments), run("condor_status", "-constraint", NOT_DYNAMIC, "-af", *names))
        for _ in range(3)
    ]
    ours_s, peer_s = (statistics.median(pair[side][0] for pair in pairs) for side in (0, 1))
    figures = {"s": round(ours_s, 2), "condor_status s": round(peer_s, 2), "ratio": round(ours_s / peer_s, 2)}
    record(label, {**figures, "MiB": round(pairs[0][0][2]), "condor_status MiB": round(pairs[0][1][2])})


def main(layout):
    with Pool({**getattr(pools, layout)(SLOTS_PER_MACHINE), **SITE}) as pool:
        fill(pool.wait_until_advertised(), 9 if layout == "partitionable" else 5)
        wait_for(lambda: len(pool.slots(collector=True)) == SLOTS_PER_MACHINE, "every slot")
        wait_for(lambda: pool.value("JobsMemoryMB", collector=True) >= 15, "the jobs' sizes")
        template = pool.run("condor_status", "-long").stdout
        pool.daemon("condor_negotiator").suspend()
        # No copy has room for it, so `why` has to examine every one.
        jobs = pool.submit("sleep:1", "needs-room.sub", request_memory=8000)
        job = classad2.parseOne(pool.run("condor_q", "-long", jobs.cluster).stdout)
        loaded = 0
        for count in (1000, 10_000):
            for first in range(loaded, count, 500):
                advertise(pool, template, range(first, first + 500))
            loaded = count
            wait_for(lambda count=count: len(pool.answer("pool")["machines"]) > count, "every machine", 600)
            label = f"{count} {layout} machines"
            compare(pool, f"pool, {label}", ["pool"], ["Name", *machines.NAMES])
            compare(
                pool, f"why, {label}", ["why", jobs.cluster], ["Name", *obstacles.IdleJob(job).slot_names]
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
