"""`advise` on real traces, learnt from each batch's first fifth and applied to the rest: advice.py FOLDER

A job that passes its request is killed, and wastes all of it for its whole run. Batches whose first fifth is
too small to advise on are left out for every rule.
"""

import collections
import gzip
import json
import math
import sys

import classad2

from hawkeye_mem.answers.advice import advise
from hawkeye_mem.pool.jobs import JobRecord
from hawkeye_mem.pool.measurements import Measurements, measure
from hawkeye_mem.pool.stages import LEAST_JOBS

Run = collections.namedtuple("Run", "peak_mib run_s request_mib")


def advised(learnt):
    ads = (
        {"JobStatus": 4, "RemoteWallClockTime": 600, "ResidentSetSize": run.peak_mib * 1024} for run in learnt
    )
    jobs = [measure(JobRecord(classad2.ClassAd(ad))) for ad in ads]
    return advise(Measurements(jobs, largest_mib=0, can_retry=False))[0].request_mib


def peak_times(margin):
    return lambda learnt: 128 * math.ceil(margin * max(run.peak_mib for run in learnt) / 128)


RULES = {
    "the original requests": lambda _: None,
    "the plain peak": lambda learnt: max(run.peak_mib for run in learnt),
    **{f"the peak times {margin}": peak_times(margin) for margin in (1.05, 1.1, 1.25, 1.5)},
    "advise": advised,
}


def batches_in(path):
    batches = collections.defaultdict(list)
    with gzip.open(path, "rt") as file:
        for job in map(json.loads, file):
            run_s = len(job["use_mib"]) * job["step_s"]
            batches[job["batch"]].append(Run(max(job["use_mib"]), run_s, job["request_mib"]))
    return [runs for runs in batches.values() if len(runs) // 5 >= LEAST_JOBS]


def judge(rule, batches):
    jobs = killed = wasted_mib_s = 0
    for runs in batches:
        learnt_mib = rule(runs[: len(runs) // 5])
        for run in runs[len(runs) // 5 :]:
            request_mib = learnt_mib or run.request_mib
            is_killed = run.peak_mib > request_mib
            jobs, killed = jobs + 1, killed + is_killed
            wasted_mib_s += (request_mib if is_killed else request_mib - run.peak_mib) * run.run_s
    return f"{killed / jobs:.2%} of {jobs} killed, {wasted_mib_s / 1024 / 3600:,.0f} GB-hours wasted"


if __name__ == "__main__":
    for workflow in ("eager", "sarek"):
        found = batches_in(f"{sys.argv[1]}/{workflow}.jsonl.gz")
        for name, rule in RULES.items():
            print(f"{workflow}, {name}: {judge(rule, found)}")
