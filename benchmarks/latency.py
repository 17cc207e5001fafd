"""How soon START refuses a job once its room is taken, and the collector knows once it is back."""

import random
import statistics
import subprocess
import time

import psutil

from tests.support.guest import record
from tests.support.pool import HOG, Pool, partitionable
from tests.support.room import leaving

TAKEN_MIB, JOB_MIB, ROUNDS = 1024, 1024, 12


def first_time(condition):
    deadline_s = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)
    return time.monotonic()


def main():
    reserve = leaving(JOB_MIB + TAKEN_MIB / 2 + 100)  # the pool itself takes about 100
    seeded, refusals_s, updates_s = random.Random(1), [], []

    def has_room():
        return (psutil.virtual_memory().available >> 20) - reserve["HAWKEYE_MEM_RESERVE"] >= JOB_MIB

    with Pool({**partitionable(), **reserve}) as pool:
        pool.wait_until_advertised()

        def offers_room(collector):
            return pool.value("AvailMemPerSlot", collector=collector) >= JOB_MIB

        for _ in range(ROUNDS):
            time.sleep(seeded.uniform(2, 7))
            owner = subprocess.Popen([HOG, f"take:{TAKEN_MIB}", "sleep:600"])
            taken_s = first_time(lambda: not has_room())
            refusals_s.append(first_time(lambda: not offers_room(collector=False)) - taken_s)
            first_time(lambda: not offers_room(collector=True))
            time.sleep(seeded.uniform(2, 7))
            owner.kill()
            freed_s = first_time(has_room)
            updates_s.append(first_time(lambda: offers_room(collector=True)) - freed_s)
            owner.wait()
    for name, lags_s in (("taken to START refusing", refusals_s), ("freed to the collector", updates_s)):
        record(f"{name}, s", {"median": round(statistics.median(lags_s), 1), "worst": round(max(lags_s), 1)})


if __name__ == "__main__":
    main()
