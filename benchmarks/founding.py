"""The founding case in a guest of user_mode.py: founding.py POLICY SEED

A 2 GB desktop has two cores. Its owner's programs leave room for one job of 700 MB, and twenty such jobs
are queued. Nobody releases a lost job, so the run ends when each job has finished or is held.
"""

import random
import sys
import time
from pathlib import Path

from benchmarks.scaled_pool import Node
from benchmarks.to_the_end import LOST_JOBS_ARE_HELD
from tests.support.guest import Program, record, vmstat
from tests.support.pool import partitionable
from tests.support.waiting import wait_for

JOBS, SEEDS = 20, (1, 2, 3)
# An emulated negotiation cycle takes over a second of CPU, so the test pools' pace would take half a core.
PACE = {"NEGOTIATOR_INTERVAL": 6, "NEGOTIATOR_CYCLE_DELAY": 4, "SCHEDD_INTERVAL": 10}
SCRIPT = {
    "STARTD_CRON_JOBLIST": "FREE",
    "STARTD_CRON_FREE_EXECUTABLE": Path(__file__).with_name("peers") / "free-only.sh",
    "STARTD_CRON_FREE_PERIOD": "5s",
}
SCRIPT_ROOM = "TARGET.FreeMB >= RequestMemory"
POLICIES = {  # the site's settings, and the jobs' requirements
    "stock": ({}, "true"),
    "script": (SCRIPT, SCRIPT_ROOM),
    "hawkeye-mem": ({"HAWKEYE_MEM_ENABLE": True}, "TARGET.AvailMemPerSlot >= RequestMemory"),
}


class OwnersProgram(Program):
    LAUNCHER = ("setpriv", "--reuid=owner", "--regid=owner", "--clear-groups")  # this guest has no systemd


def main(policy, seed):
    site, requirements = POLICIES[policy]
    seeded = random.Random(int(seed))
    left_mib, run_s = seeded.randint(950, 1250), seeded.randint(10, 20)
    owners_steps = f"leave:{left_mib} mark:up sleep:9000"
    with Node({**partitionable(2), **PACE, **site}) as pool, OwnersProgram(owners_steps) as owner:
        owner.reached("up")
        time.sleep(10)
        steps = f"take:690 sleep:{run_s}"
        jobs = pool.submit(
            steps, count=JOBS, request_memory=700, requirements=requirements, **LOST_JOBS_ARE_HELD
        )
        started_s = wait_for(lambda: jobs.times("start"), "the first job")[0]
        while jobs.finished() + len(jobs.held()) < JOBS and time.time() < started_s + 900:
            time.sleep(5)
        figures = {"finished": jobs.finished(), "lost": len(jobs.held()), "starts": jobs.started()}
        figures |= {"seconds": round(time.time() - started_s), "processes killed": vmstat("oom_kill")}
    record(f"{policy}, seed {seed}", figures)


if __name__ == "__main__":
    main(*sys.argv[1:])
