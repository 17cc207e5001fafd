"""Run the workload in a guest of user_mode.py, under one policy: outcome.py POLICY SEED"""

import contextlib
import sys
import time
from pathlib import Path

from benchmarks import workload
from benchmarks.scaled_pool import Node
from benchmarks.workload import DURATION_S, JOB_OVERHEAD_MIB, OWNER, Span
from tests.support.guest import Program, record, vmstat
from tests.support.hog import available_mib
from tests.support.pool import partitionable
from tests.support.waiting import wait_for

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


def submit(pool, jobs, requirements):
    lists = {
        f"{name}_list": ",".join(map(str, values)) for name, values in zip(("mib", "late", "run"), zip(*jobs))
    }
    return pool.submit(
        "beat:$CHOICE(Process, late_list) take:$INT(taken) beat:$CHOICE(Process, run_list)",
        count=len(jobs),
        **lists,
        request_memory="$CHOICE(Process, mib_list)",
        taken=f"$(request_memory) - {JOB_OVERHEAD_MIB}",
        requirements=requirements,
    )


def runs_of(cluster, jobs, zero_s):
    """From the jobs' own notes. A run whose heartbeat stopped before its end was killed."""
    runs, now_s = [], time.time()
    for process, marks in cluster.notes().items():
        starts = [index for index, (word, _) in enumerate(marks) if word == "start"]
        for first, after in zip(starts, [*starts[1:], len(marks)]):
            last_word, last_s = marks[after - 1]
            killed = last_word != "end" and last_s < now_s - 10
            end_s = last_s + 0.01 if killed or last_word == "end" else now_s
            job = jobs[process]
            runs.append(
                Span(job.mib, marks[first][1] - zero_s, end_s - zero_s, killed, job.late_s + job.run_s)
            )
    return runs


def main(policy, seed):
    site, requirements = POLICIES[policy]
    jobs = workload.queue(150, 30, 90, int(seed))
    with Node({**partitionable(workload.CORES), **PACE, **site}) as pool, contextlib.ExitStack() as stack:
        time.sleep(20)
        capacity_mib, programs, owner = available_mib(), {}, {}

        def start(planned):
            program = programs[planned] = stack.enter_context(
                OwnersProgram(f"take:{planned.mib} mark:up sleep:900")
            )
            return program.reached("up")

        for planned in OWNER[:2]:
            start(planned)
            owner[planned] = planned._replace(start_s=-workload.NOTICE_S)
        time.sleep(10)
        cluster = submit(pool, jobs, requirements)
        zero_s = wait_for(lambda: cluster.times("start"), "the first job")[0]
        changes = {(span.end_s, span) for span in OWNER} | {(span.start_s, span) for span in OWNER[2:]}
        for at_s, planned in sorted(changes):
            time.sleep(max(0, zero_s + at_s - time.time()))
            if at_s == planned.start_s:
                owner[planned] = planned._replace(start_s=start(planned) - zero_s)
            elif at_s < DURATION_S:
                programs[planned].process.kill()
        runs, finished = runs_of(cluster, jobs, zero_s), cluster.finished()
        failed = pool.run("condor_history", "-constraint", "ExitBySignal || ExitCode != 0", "-af", "ProcId")
        lost = len(cluster.held()) + len(failed.stdout.split())

    programs_held = list(owner.values())
    perfect = workload.perfect_runs(jobs, programs_held, capacity_mib, DURATION_S)
    Path("/out/runs.txt").write_text(
        "\n".join(map(str, [capacity_mib, *programs_held, "", *sorted(runs, key=lambda run: run.start_s)]))
    )
    ideal_mib_s = workload.work_mib_s(perfect, DURATION_S)
    record(
        f"{policy}, seed {seed}",
        {
            "capacity MB": capacity_mib,
            "finished": finished,
            "lost": lost,
            "started without room": len(workload.started_without_room(runs, programs_held, capacity_mib)),
            "processes killed": vmstat("oom_kill"),
            "cut short": sum(run.killed for run in runs),
            "throughput %": round(100 * workload.work_mib_s(runs, DURATION_S) / ideal_mib_s),
        },
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
