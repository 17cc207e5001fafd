"""The sarek trace, scaled down to a 2 GB guest, under one policy: scaled.py POLICY"""

import gzip
import json
import random
import sys
import time

from benchmarks.outcome import PACE
from tests.support.guest import record, vmstat
from tests.support.hog import available_mib
from tests.support.pool import OVERCOMMIT, USER, Pool, marks_in, partitionable
from tests.support.waiting import wait_for

# 62 GB becomes what the guest has for jobs. Time runs 8 times faster, and so does settling.
NODE_MIB, SPEED, DURATION_S, CORES = 62 * 1024, 8, 480, 12
LEAST_RUN_S, MOST_RUN_S = 40, 300  # an emulated start takes seconds, so shorter jobs would measure only that
OVERHEAD_MIB = 8  # the job's interpreter


def scaled_jobs(scale):
    with gzip.open("sarek.jsonl.gz", "rt") as file:
        jobs = list(map(json.loads, file))
    random.Random(1).shuffle(jobs)
    for job in jobs:
        step_s = job["step_s"] / SPEED
        if LEAST_RUN_S <= len(job["use_mib"]) * step_s <= MOST_RUN_S:
            request_mib, stride = round(job["request_mib"] * scale), round(1 / step_s)
            seconds = (job["use_mib"][at : at + stride] for at in range(0, len(job["use_mib"]), stride))
            uses = [min(round(max(second) * scale), request_mib - 2 * OVERHEAD_MIB) for second in seconds]
            yield job["batch"], request_mib, uses


def submit(pool, jobs, notes):
    lines = [
        "executable = /src/tests/support/hog.py",
        "should_transfer_files = NO",
        "environment = PATH=/usr/bin",
        f"arguments = note:{notes}/$(Process) follow:$(uses)",
        "request_memory = $(mib)",
        'MY.JobBatchName = "$(stage)"',
        "queue stage, mib, uses from (",
        *(f"{batch} {request_mib} {','.join(map(str, uses))}" for batch, request_mib, uses in jobs),
        ")",
    ]
    (notes / "all.sub").write_text("\n".join(lines) + "\n")
    pool.run("condor_submit", notes / "all.sub", user=USER)


def main(policy):
    ram_mib = available_mib() - 130  # the pool's own daemons
    site = {
        "stock": {"MEMORY": ram_mib},
        "fixed-2x": {"MEMORY": 2 * ram_mib},
        "overcommit": {**OVERCOMMIT, "MEMORY": 3 * ram_mib, "HAWKEYE_MEM_SETTLE": 120 // SPEED},
    }[policy]
    exact = {"MODIFY_REQUEST_EXPR_REQUESTMEMORY": "RequestMemory", "CLAIM_WORKLIFE": 0}
    jobs = list(scaled_jobs(ram_mib / NODE_MIB))[:60]
    with Pool({**partitionable(CORES), **PACE, **exact, **site}, plugin=policy == "overcommit") as pool:
        notes = pool.folder / "jobs/notes"
        notes.mkdir()
        notes.chmod(0o777)
        wait_for((pool.folder / "spool/.schedd_address").exists, "the schedd")
        submit(pool, jobs, notes)
        wait_for(lambda: list(notes.glob("[0-9]*")), "the first job")
        time.sleep(DURATION_S)
        work_mib_s, finished, now_s = 0, 0, time.time()
        for path in notes.glob("[0-9]*"):
            marks = marks_in(path)
            (_, request_mib, uses), (word, last_s) = jobs[int(path.name)], marks[-1]
            if word == "end" or last_s > now_s - 10:
                start_s = max(at_s for mark, at_s in marks if mark == "start")
                work_mib_s += request_mib * min(len(uses), last_s - start_s)
                finished += word == "end"
        figures = {"work, times RAM": round(work_mib_s / ram_mib / DURATION_S, 2), "finished": finished}
        evictions = pool.value("MemoryEvictions") or 0
        record(f"sarek, {policy}", {**figures, "OOM kills": vmstat("oom_kill"), "evicted": evictions})


if __name__ == "__main__":
    main(*sys.argv[1:])
