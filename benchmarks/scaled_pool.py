"""The real pool of scaled.py: a central manager with the queue, and nodes that are limited cgroups."""

import contextlib
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.support.pool import HOG, RUNNING, USER, Pool, marks_in
from tests.support.waiting import wait_for

CGROUPS = Path("/sys/fs/cgroup")
HEAD = {
    "NUM_CPUS": 1,
    "START": False,  # its own startd runs nothing
    "SCHEDD_ENABLE_PER_USER_MATCH_LIMITS": True,  # HTCondor's default, which the test pools turn off
}


class Node(Pool):
    """HTCondor puts jobs beside their daemons' cgroup, so one limit above both is the node's RAM."""

    def __init__(self, site, ram_mib=None, head=None, name=None):
        super().__init__(site, plugin=False, join=head, name=name)
        self.has_plugin = any(knob.startswith("HAWKEYE_MEM_") for knob in site)
        self.cgroup = CGROUPS / (name or "head")
        (self.cgroup / "daemons").mkdir(parents=True)
        (self.cgroup / "memory.max").write_text(f"{ram_mib}M" if ram_mib else "max")
        (self.cgroup / "cgroup.subtree_control").write_text("+memory")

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


def measured(jobs, timers_s, sites, ram_mib, duration_s):
    """How the jobs fared, and the load on the guest."""
    with contextlib.ExitStack() as stack:
        head = stack.enter_context(Node({**timers_s, **HEAD}, ram_mib))
        nodes = [Node(site, ram_mib, head, f"node{number}.test") for number, site in enumerate(sites, 1)]
        with ThreadPoolExecutor() as threads:
            list(threads.map(stack.enter_context, nodes))
        wait_for(lambda: len(nodes[0].slots(collector=True)) > len(nodes), "the collector to have them all")
        daemons_mib = nodes[0].count("memory.stat", "anon") // 2**20
        notes = submit(head, jobs)

        wait_for(lambda: list(notes.glob("[0-9]*")), "the first job")
        psutil.cpu_percent()
        time.sleep(duration_s)
        end_s, busy_percent = time.time(), psutil.cpu_percent()
        kills = sum(node.count("memory.events", "oom_group_kill") for node in nodes)
        events = (notes / "events").read_text()
        listing = head.run("condor_q", "-constraint", f"JobStatus == {RUNNING}", "-af", "ProcId").stdout
        shutil.copytree(notes, "/out/notes")

        finished, running = fates(jobs, notes, end_s, set(listing.split()))
        held = events.count("Job was held")  # each hold is logged as an eviction too
        evicted, failed = events.count("Job was evicted") - held, held + events.count("Abnormal termination")
        counts = {"kills": kills, "evicted": evicted, "failed": failed}
        load = {"guest busy %": busy_percent, "daemons MB": daemons_mib}
        return {"finished": finished, "running": running, "counts": counts}, load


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


def fates(jobs, notes, end_s, running_names):
    """The jobs that had finished by then, and those that were running, each with its age."""
    finished, running = [], []
    for path in notes.glob("[0-9]*"):
        job, marks = jobs[int(path.name)], marks_in(path)
        last_s = dict(marks)
        if last_s.get("end", end_s) < end_s:
            finished.append(job)
        elif marks and ("end" in last_s or path.name in running_names):
            running.append((job, end_s - last_s["start"]))
    return finished, running
