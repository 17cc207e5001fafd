"""What a process costs, and a busy node to measure it on."""

import os
import subprocess
import time

import psutil

from tests.support.waiting import wait_for

# The test pools hurry everything. These are HTCondor's defaults, where they would add to a cost.
UNHURRIED = {"NEGOTIATOR_INTERVAL": 60, "SCHEDD_INTERVAL": 300, "NEGOTIATOR_CYCLE_DELAY": 2}


def cpu_s(pid, children=True):
    """The process's own clock counts nanoseconds, where /proc counts hundredths of a second."""
    times = psutil.Process(pid).cpu_times()
    clock_id = ~pid << 3 | 2  # clock_getcpuclockid(3)
    return time.clock_gettime(clock_id) + children * (times.children_user + times.children_system)


def peak_mib(pid):
    with open(f"/proc/{pid}/status") as status:
        return round(next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024, 1)


def run_measured(*command, **options):
    """Wall seconds, CPU seconds and peak MiB, with its children."""
    started_s = time.monotonic()
    # Through `time`, since a child of this large process would inherit its peak.
    process = subprocess.Popen(
        ["/usr/bin/time", "-f", "%M", *map(str, command)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
    complaints = process.stderr.read()
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, complaints
    return time.monotonic() - started_s, usage.ru_utime + usage.ru_stime, int(complaints.split()[-1]) / 1024


def fill(pool, count, **commands):
    """A job in each slot. Their sizes differ, since equal ones would shrink our tables to one number."""
    steps = "take:$INT(mib) mark:ready sleep:9000"
    jobs = pool.submit(steps, count=count, mib="1 + $(Process) % 5", **commands)
    wait_for(lambda: len(jobs.times("ready")) == count, "a job in every slot", 900)
