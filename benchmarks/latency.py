"""How soon START refuses a job once its room is taken, and the collector knows once it is back."""

import random
import statistics
import subprocess
import time

import classad2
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

    with Pool({**partitionable(), **reserve, "HAWKEYE_MEM_ENFORCE": True}) as pool:
        pool.wait_until_advertised()

        def collector_offers_room():
            return pool.value("AvailMemPerSlot", collector=True) >= JOB_MIB

        def start_accepts():
            slot = classad2.parseNext(pool.run("condor_status", "-direct", pool.address, "-long").stdout)
            slot["Requirements"] = classad2.ExprTree("Start")
            return slot.symmetricMatch(job)

        job = classad2.ClassAd(f"[RequestMemory = {JOB_MIB}; Requirements = true]")
        for _ in range(ROUNDS):
            time.sleep(seeded.uniform(2, 7))
            owner = subprocess.Popen([HOG, f"take:{TAKEN_MIB}", "sleep:600"])
            taken_s = first_time(lambda: not has_room())
            refusals_s.append(first_time(lambda: not start_accepts()) - taken_s)
            first_time(lambda: not collector_offers_room())
            time.sleep(seeded.uniform(2, 7))
            owner.kill()
            freed_s = first_time(has_room)
            updates_s.append(first_time(lambda: collector_offers_room()) - freed_s)
            owner.wait()
    for name, lags_s in (("taken to START refusing", refusals_s), ("freed to the collector", updates_s)):
        record(f"{name}, s", {"median": round(statistics.median(lags_s), 1), "worst": round(max(lags_s), 1)})


if __name__ == "__main__":
    main()
