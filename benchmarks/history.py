"""`report` and `advise` beside condor_history, on a real schedd's history: history.py [SEED]

Each record is a copy of a real job's, with figures of its own. A third of the jobs are nodes of DAGs, a
third have a batch name, and a third have a script of their own, as Nextflow's do. They ran on 200 nodes,
which the collector lists.
"""

import random
import sys
import time

from benchmarks.beside import measure_beside
from benchmarks.scale import advertise
from tests.support.pool import Pool, partitionable
from tests.support.waiting import wait_for

SITE = {
    "MAX_HISTORY_LOG": 2**31 - 1,
    "SYSTEM_JOB_MACHINE_ATTRS": "AvailMemPerSlot MemoryStarved",
    "CLASSAD_LIFETIME": 7200,
}
STAGES = {"trim": 2048, "align": 8192, "sort": 4096, "call": 4096, "plot": 1024}  # each with its request
NODES = 200
PEER = ("condor_history", "-long")


def names(number, stage):
    """What tells the job's stage, in one of three styles."""
    if number % 3 == 0:
        node, dag = f'"{stage}_sample{number}"', number // 3000
        return {"DAGNodeName": node, "JobBatchName": f'"flow.dag+{dag}"', "JobSubmitFile": f'"{stage}.sub"'}
    if number % 3 == 1:
        return {"JobBatchName": f'"{stage}-{number}"'}
    return {"Cmd": f'"/home/alice/work/{number:032x}/.command.run"', "JobSubmitFile": '".command.condor"'}


def write_history(path, template, count, seeded):
    now_s = int(time.time())
    with open(path, "w") as file:
        for number in range(count):
            stage, run_s, end_s = (
                seeded.choice(list(STAGES)),
                seeded.randrange(60, 7200),
                now_s - count + number,
            )
            values = {
                "ClusterId": number + 10,
                "LastRemoteHost": f'"slot1_{number // NODES % 64 + 1}@node{number % NODES:05}"',
                "LastPublicClaimId": f'"<127.0.0.1:9618>#{now_s}#{number // 2}#..."',
                "EnteredCurrentStatus": end_s,
                **dict.fromkeys(("JobStartDate", "JobCurrentStartDate"), end_s - run_s),
                **dict.fromkeys(("RemoteWallClockTime", "LastRemoteWallClockTime"), run_s),
                **dict.fromkeys(("RequestMemory", "MemoryProvisioned"), STAGES[stage]),
                "ResidentSetSize_RAW": seeded.randrange(100 * 1024, STAGES[stage] * 512),
                "ExitCode": 137 if seeded.random() < 0.01 else 0,
                **names(number, stage),
            }
            if seeded.random() < 0.02:  # it was evicted once
                values |= {"NumJobStarts": 2, "RemoteWallClockTime": run_s + seeded.randrange(600)}
            kept = (line for name, line in template if name not in values)
            file.write("".join(f"{name} = {value}\n" for name, value in values.items()) + "".join(kept))


def main(seed=1):
    seeded = random.Random(int(seed))
    with Pool({**partitionable(), **SITE}) as pool:
        pool.wait_until_advertised().submit("sleep:1")
        history = pool.folder / "spool/history"
        wait_for(lambda: history.exists() and "***" in history.read_text(), "a first record")
        template = [(line.split()[0], line) for line in history.read_text().splitlines(keepends=True)]
        advertise(
            pool,
            pool.run("condor_status", "-long", "-constraint", "PartitionableSlot").stdout,
            range(NODES),
            seeded,
        )

        write_history(history, template, 10_000, seeded)
        assert pool.answer("report")["jobs_read"] == 10_000
        measure_beside(pool, "report, 10,000 jobs", ["report"], PEER)
        write_history(history, template, 100_000, seeded)
        measure_beside(pool, "advise, 100,000 jobs", ["advise", "-limit", 100_000], PEER, runs=3)


if __name__ == "__main__":
    main(*sys.argv[1:])
