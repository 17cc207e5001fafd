"""`report` beside condor_history on 100,000 finished jobs, and `why` on 10,000 idle ones."""

import random
import re
import statistics
import time

from benchmarks.meters import run_measured
from hawkeye_mem.pool import jobs
from tests.support.guest import record
from tests.support.pool import HAWKEYE_MEM, USER, Pool, partitionable
from tests.support.waiting import wait_for

FINISHED_JOBS, IDLE_JOBS, RUNS = 100_000, 10_000, 3
SITE = {"MAX_HISTORY_LOG": 2**31 - 1, "SYSTEM_JOB_MACHINE_ATTRS": "AvailMemPerSlot MemoryStarved"}


def write_history(path):
    """Copies of a real job's record, each with figures of its own."""
    template, seeded, now_s = path.read_text(), random.Random(1), int(time.time())
    with open(path, "w") as file:
        for number in range(FINISHED_JOBS):
            values = {
                "ClusterId": number + 10,
                "User": f'"user{seeded.randrange(50)}@test"',
                "LastRemoteHost": f'"slot1_1@node{seeded.randrange(500)}"',
                "EnteredCurrentStatus": now_s - FINISHED_JOBS + number,
                "RequestMemory": seeded.choice((2048, 4096, 8192)),
                "ResidentSetSize_RAW": seeded.randrange(200, 2000) * 1024,
                "LastRemoteWallClockTime": seeded.randrange(60, 7200),
                "ExitCode": 137 if seeded.random() < 0.01 else 0,
            }
            kept = re.sub(rf"(?m)^({'|'.join(values)}) = .*\n", "", template)
            file.write("".join(f"{name} = {value}\n" for name, value in values.items()) + kept)


def timed(pool, *command):
    runs = [run_measured(*command, env=pool.environment, user=USER) for _ in range(RUNS)]
    seconds = [round(run[0], 2) for run in runs]
    return {
        "s": statistics.median(seconds),
        "least": min(seconds),
        "most": max(seconds),
        "MiB": round(runs[0][2]),
    }


def main():
    with Pool({**partitionable(), **SITE}) as pool:
        pool.wait_until_advertised().submit("sleep:1")
        history = pool.folder / "spool/history"
        wait_for(lambda: history.exists() and "***" in history.read_text(), "a first record")
        write_history(history)
        assert pool.answer("report")["jobs_read"] == FINISHED_JOBS
        record("report", timed(pool, HAWKEYE_MEM, "report"))
        record("condor_history", timed(pool, "condor_history", "-af", *jobs.NAMES))

        for count in (3, IDLE_JOBS):
            request = "9000000 + 1000 * ($(Process) % 3)"
            cluster = pool.submit("sleep:1", count=count, mib=request, request_memory="$INT(mib)").cluster
            record(f"why, {count} idle jobs of 3 shapes", timed(pool, HAWKEYE_MEM, "why", str(cluster)))
        record("condor_q", timed(pool, "condor_q", str(cluster), "-af", "ProcId", "RequestMemory"))


if __name__ == "__main__":
    main()
