"""What HTCondor's daemons pay for us, beside the same node without us: startd.py LAYOUT SLOTS

Three pools run side by side, at HTCondor's default timers: stock, our default install, and every policy.
Each figure of CPU is the median and range of the windows.
"""

import contextlib
import statistics
import sys
import time
from typing import NamedTuple

from benchmarks.meters import UNHURRIED, cpu_s, fill, peak_mib
from tests.support.guest import record
from tests.support.pool import Pool, partitionable, static

WINDOWS = 3
WINDOW_S = 300  # one periodic update, and five cycles of the negotiator
SETTLING_S = 45
SLOT_MIB = 24
SHAPES = 200
LAYOUTS = {"partitionable": partitionable, "static": static}
EVERY_POLICY = {
    "HAWKEYE_MEM_OVERCOMMIT": True,
    "HAWKEYE_MEM_PAUSE": True,
    "HAWKEYE_MEM_HOLD_FACTOR": 2,
    "HAWKEYE_MEM_SETTLE": 30,
}
ASKS_FOR_ROOM = "(TARGET.AvailMemPerSlot ?: TARGET.Memory) >= RequestMemory"


class Work(NamedTuple):
    startd_s: float
    negotiator_s: float
    cycles: int
    updates: int

    @property
    def startd_percent(self):
        return 100 * self.startd_s / WINDOW_S

    @property
    def cycle_ms(self):
        return 1000 * self.negotiator_s / self.cycles


def cycles_so_far(pool):
    return pool.log("NegotiatorLog").count("Finished Negotiation Cycle")


def work_so_far(pool):
    return Work(
        startd_s=cpu_s(pool.daemon("condor_startd").pid, children=False),
        negotiator_s=cpu_s(pool.daemon("condor_negotiator").pid, children=False),
        cycles=cycles_so_far(pool),
        updates=pool.value("UpdatesTotal", collector=True),
    )


def window(*pools):
    before = [work_so_far(pool) for pool in pools]
    time.sleep(WINDOW_S)
    after = [work_so_far(pool) for pool in pools]
    return [Work(*(new - old for old, new in zip(*pair))) for pair in zip(before, after)]


def load(pool, count):
    """A job in each slot, and idle jobs of many sizes. Half of those ask for room, and half fit a slot."""
    fill(pool, count, request_memory=SLOT_MIB)
    shapes = {"request_memory": "1 + $(Process) % 50", "request_disk": "100 + $(Process)"}
    for requirements in ("true", ASKS_FOR_ROOM):
        pool.submit("sleep:1", count=SHAPES // 2, requirements=requirements, **shapes)


def ad_bytes(pool):
    is_first = 'Activity == "Busy" && (DSlotId ?: SlotID) == 1'
    return len(pool.run("condor_status", "-long", "-constraint", is_first).stdout)


def spread(values):
    values = [round(value, 2) for value in values]
    return {"median": statistics.median(values), "range": [min(values), max(values)]}


def compare(windows, name, figure):
    stock, ours = ([getattr(each[side], figure) for each in windows] for side in ("stock", name))
    return {**spread(ours), "times stock's": spread(mine / theirs for mine, theirs in zip(ours, stock))}


def main(layout, count):
    site = {**LAYOUTS[layout](count), **UNHURRIED, "MODIFY_REQUEST_EXPR_REQUESTMEMORY": "RequestMemory"}
    sites = {"stock": site, "the default install": site, "every policy": site | EVERY_POLICY}
    with contextlib.ExitStack() as stack:
        pools = {name: Pool(each, plugin=False) for name, each in sites.items()}
        for name, pool in pools.items():
            if name != "stock":
                pool.install()
            load(stack.enter_context(pool), count)
        time.sleep(SETTLING_S)

        windows = [dict(zip(pools, window(*pools.values()))) for _ in range(WINDOWS)]
        for name, pool in pools.items():
            figures = {
                "startd, % of a core": compare(windows, name, "startd_percent"),
                "negotiator, ms a cycle": compare(windows, name, "cycle_ms"),
                "updates": [each[name].updates for each in windows],
                "bytes in a slot's ad": ad_bytes(pool),
                "startd's peak MiB": peak_mib(pool.daemon("condor_startd").pid),
                "modes": pool.value("HawkeyeMemModes"),
            }
            record(f"{count} busy slots, {layout}, {name}", figures)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
