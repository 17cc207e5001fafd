"""What we add to a startd's work and ads, beside the same node without us: startd.py [idle] SLOTS ..."""

import contextlib
import sys
import time

from benchmarks.meters import UNHURRIED, cpu_s, fill
from tests.support.guest import record
from tests.support.pool import Pool, partitionable, static

WINDOW_S = 300  # one periodic update
SETTLING_S = 45


def updates(pool):
    return pool.value("UpdatesTotal", collector=True)


def ad_bytes(pool):
    """Of a busy slot, or of a static one."""
    wanted = 'DSlotId =?= 1 || SlotType == "Static" && SlotID == 1'
    return len(pool.run("condor_status", "-long", "-constraint", wanted).stdout)


def main(*slot_counts, idle=False):
    with contextlib.ExitStack() as stack:
        pools = {}
        for count in slot_counts:
            for plugin in (True, False):
                site = {**(static if idle else partitionable)(count), **UNHURRIED, "MEMORY": 128 * count}
                pools[count, plugin] = stack.enter_context(Pool(site, plugin=plugin))
                if not idle:
                    fill(pools[count, plugin], count)
        time.sleep(SETTLING_S)

        def readings():
            return {
                key: (cpu_s(pool.daemon("condor_startd").pid, children=False), updates(pool))
                for key, pool in pools.items()
            }

        before = readings()
        time.sleep(WINDOW_S)
        after = readings()
        for count in slot_counts:
            ours, stock = (
                [new - old for old, new in zip(before[count, p], after[count, p])] for p in (True, False)
            )
            record(
                f"{count} {'idle static' if idle else 'busy'} slots",
                {
                    "startd CPU %, stock": round(100 * stock[0] / WINDOW_S, 2),
                    "added": round(100 * (ours[0] - stock[0]) / WINDOW_S, 2),
                    "updates, stock": stock[1],
                    "with us": ours[1],
                    "bytes added to a slot ad": ad_bytes(pools[count, True]) - ad_bytes(pools[count, False]),
                },
            )


if __name__ == "__main__":
    main(*(int(word) for word in sys.argv[1:] if word != "idle"), idle="idle" in sys.argv)
