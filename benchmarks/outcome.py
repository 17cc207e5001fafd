"""A desktop in a guest of user_mode.py runs one fixed queue, under one policy: outcome.py POLICY SEED"""

import contextlib
import sys
import time
from pathlib import Path

from benchmarks import workload
from benchmarks.scaled_pool import Node
from benchmarks.to_the_end import LOST_JOBS_ARE_HELD, run_to_the_end
from benchmarks.workload import DURATION_S, JOB_OVERHEAD_MIB, OWNER
from tests.support.guest import Program, record, vmstat
from tests.support.pool import partitionable
from tests.support.waiting import wait_for

QUEUE_LENGTH, GIVE_UP_S = 20, 1000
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
    "script+recheck": ({**SCRIPT, "START": "(TARGET.RequestMemory > MY.FreeMB) =!= true"}, SCRIPT_ROOM),
    "evict": ({"HAWKEYE_MEM_ENFORCE": True, "HAWKEYE_MEM_EVICT": True}, "true"),
}


class OwnersProgram(Program):
    LAUNCHER = ("setpriv", "--reuid=owner", "--regid=owner", "--clear-groups")  # this guest has no systemd


class Owner(contextlib.ExitStack):
    """Its programs come and go as workload.OWNER has it, again and again."""

    def __init__(self):
        super().__init__()
        self.programs = {}

    def at(self, elapsed_s):
        for span in OWNER:
            is_wanted = span.start_s <= elapsed_s % DURATION_S < span.end_s
            if is_wanted and span not in self.programs:
                self.programs[span] = self.enter_context(OwnersProgram(f"take:{span.mib} mark:up sleep:9000"))
            elif not is_wanted and span in self.programs:
                self.programs.pop(span).process.kill()


def submit(pool, jobs, **commands):
    lists = {
        f"{name}_list": ",".join(map(str, values)) for name, values in zip(("mib", "late", "run"), zip(*jobs))
    }
    return pool.submit(
        "sleep:$CHOICE(Process, late_list) take:$INT(taken) sleep:$CHOICE(Process, run_list)",
        count=len(jobs),
        **lists,
        request_memory="$CHOICE(Process, mib_list)",
        taken=f"$(request_memory) - {JOB_OVERHEAD_MIB}",
        **commands,
    )


def main(policy, seed):
    site, requirements = POLICIES[policy]
    jobs = workload.queue(QUEUE_LENGTH, 30, 90, int(seed))
    with Node({**partitionable(workload.CORES), **PACE, **site}) as pool, Owner() as owner:
        owner.at(0)
        for program in owner.programs.values():
            program.reached("up")
        time.sleep(10)
        log = pool.folder / "jobs/events"
        cluster = submit(pool, jobs, requirements=requirements, log=log, **LOST_JOBS_ARE_HELD)
        wait_for(cluster.started, "the first job")
        figures = run_to_the_end(pool, log, len(jobs), GIVE_UP_S, owner.at)
        Path("/out/events").write_text(log.read_text())
    record(f"{policy}, seed {seed}", {**figures, "processes killed": vmstat("oom_kill")})


if __name__ == "__main__":
    main(*sys.argv[1:])
