"""The real pool of scaled.py: a central manager with the queue, and a node that is a limited cgroup."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.to_the_end import LOST_JOBS_ARE_HELD, run_to_the_end
from benchmarks.user_mode import DISK
from tests.support.guest import run
from tests.support.pool import HOG, USER, Pool
from tests.support.waiting import wait_for

CGROUPS = Path("/sys/fs/cgroup")
HEAD = {
    "NUM_CPUS": 1,
    "START": False,  # its own startd runs nothing
    "SCHEDD_ENABLE_PER_USER_MATCH_LIMITS": True,  # HTCondor's default, which the test pools turn off
}


class Swap(NamedTuple):
    mib: int
    mib_per_s: int  # in and out together


class Node(Pool):
    """HTCondor puts jobs beside their daemons' cgroup, so one limit above both is the node's RAM."""

    def __init__(self, site, ram_mib=None, head=None, name=None):
        super().__init__(site, plugin=False, join=head, name=name)
        self.has_plugin = any(knob.startswith("HAWKEYE_MEM_") for knob in site)
        self.cgroup = CGROUPS / (name or "head")
        (self.cgroup / "daemons").mkdir(parents=True)
        (self.cgroup / "memory.max").write_text(f"{ram_mib}M" if ram_mib else "max")
        (self.cgroup / "cgroup.subtree_control").write_text("+memory +io")

    def __enter__(self):
        if self.has_plugin:
            self.hawkeye_mem("setup", user=None)
        super().__enter__()
        return self.wait_until_advertised() if self.has_plugin else self

    def launcher(self):
        enter = f'echo $$ > {self.cgroup}/daemons/cgroup.procs && exec "$@"'
        return ["sh", "-c", enter, "sh", "choom", "-n", "0", "--"]

    def count(self, file, name):
        return int(dict(map(str.split, (self.cgroup / file).read_text().splitlines()))[name])

    def add_swap(self, swap):
        run("mkswap", DISK, swap.mib * 1024)
        run("swapon", DISK)
        device, each_way = os.stat(DISK).st_rdev, swap.mib_per_s * 2**20 // 2
        (self.cgroup / "io.max").write_text(
            f"{os.major(device)}:{os.minor(device)} rbps={each_way} wbps={each_way}"
        )


def measured(jobs, site, ram_mib, swap, give_up_s):
    """How the jobs fared, and the load on the guest."""
    timers_s = {name: value for name, value in site.items() if name.startswith(("NEGOTIATOR_", "SCHEDD_"))}
    with contextlib.ExitStack() as stack:
        head = stack.enter_context(Node({**timers_s, **HEAD}))
        node = Node(site, ram_mib, head, "node1.test")
        if swap:
            node.add_swap(swap)
        stack.enter_context(node)
        wait_for(lambda: len(node.slots(collector=True)) > 1, "the collector to have the node")
        daemons_mib = node.count("memory.stat", "anon") // 2**20
        notes = submit(head, jobs)

        wait_for(lambda: list(notes.glob("[0-9]*")), "the first job")
        psutil.cpu_percent()
        figures = run_to_the_end(head, notes / "events", len(jobs), give_up_s)
        shutil.copytree(notes, "/out/notes")
        load = {"guest busy %": psutil.cpu_percent(), "daemons MB": daemons_mib}
        return {**figures, "swapped out MB": psutil.swap_memory().sout // 2**20, **load}


def submit(head, jobs):
    """Returns the folder in which each job notes its starts and its end."""
    notes = head.folder / "jobs/notes"
    notes.mkdir()
    notes.chmod(0o777)
    lines = [
        f"executable = {HOG}",
        f"arguments = note:{notes}/$(Process) follow:$(curve)",
        "environment = PATH=/usr/bin",
        "should_transfer_files = NO",
        f"log = {notes}/events",
        *(f"{name} = {value}" for name, value in LOST_JOBS_ARE_HELD.items()),
        "request_cpus = $(cores)",
        "request_memory = $(mib)",
        "queue cores, mib, curve from (",
        *(f"{job.cpus} {job.request_mib} {curve(job)}" for job in jobs),
        ")",
    ]
    (notes / "all.sub").write_text("\n".join(lines) + "\n")
    head.run("condor_submit", notes / "all.sub", user=USER)
    return notes


def curve(job):
    return ",".join(f"{at_s},{mib}" for at_s, mib in [*zip(job.times_s, job.uses_mib), (job.run_s, 0)])
