"""What HTCondor's daemons pay for us, beside the same node without us: startd.py LAYOUT SLOTS

Our node has every policy on. Both run side by side, at HTCondor's default timers. Each figure of CPU is
the median and range of the windows. In a last window, ours polls each second, as a small node does.
"""

import statistics
import sys
import time
from typing import NamedTuple

import psutil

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
STATE = ("HawkeyeMemModes", "MemoryLentMB")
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


def work_so_far(pool):
    return Work(
        startd_s=cpu_s(pool.daemon("condor_startd").pid, children=False),
        negotiator_s=cpu_s(pool.daemon("condor_negotiator").pid, children=False),
        cycles=pool.log("NegotiatorLog").count("Finished Negotiation Cycle"),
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


def compare(windows, figure):
    stock, ours = ([getattr(work, figure) for work in side] for side in zip(*windows))
    ratios = (with_us / without for without, with_us in zip(stock, ours))
    return {"stock": spread(stock), "with us": spread(ours), "ratio": spread(ratios)}


def peaks_mib(pools):
    return {name: peak_mib(pool.daemon("condor_startd").pid) for name, pool in pools.items()}


def main(layout, count):
    label = f"{count} busy slots, {layout}"
    site = {**LAYOUTS[layout](count), **UNHURRIED, "MODIFY_REQUEST_EXPR_REQUESTMEMORY": "RequestMemory"}
    with Pool(site, plugin=False) as stock, Pool(site | EVERY_POLICY) as ours:
        assert ours.set_up().returncode == 0
        ours.restart_startd("-fast")
        pools = {"stock": stock, "with us": ours.wait_until_advertised()}
        load(stock, count)
        load(ours, count)
        time.sleep(SETTLING_S)

        windows = [window(stock, ours) for _ in range(WINDOWS)]
        record(f"{label}: startd's CPU, %", compare(windows, "startd_percent"))
        record(f"{label}: negotiator's CPU per cycle, ms", compare(windows, "cycle_ms"))
        record(f"{label}: updates, stock and with us", [(a.updates, b.updates) for a, b in windows])
        record(f"{label}: bytes in a slot's ad", {name: ad_bytes(pool) for name, pool in pools.items()})
        record(f"{label}: startd's peak MiB", peaks_mib(pools))
        record(f"{label}: our modes and lent MB", [ours.value(name, collector=True) for name in STATE])

        ours.reconfigure(POLLING_INTERVAL=1)
        time.sleep(SETTLING_S)
        record(f"{label}: startd's CPU at polls of 1 s, %", compare([window(stock, ours)], "startd_percent"))
        record(f"{label}: startd's peak MiB, once a new sampler has asked about every slot", peaks_mib(pools))
        record(f"{label}: the machine's load", round(psutil.getloadavg()[2], 1))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
