"""Every policy in the model: python -m benchmarks.model [FOLDER], where traces.py wrote FOLDER.

docs/figures.md has the method and the current figures.
"""

import collections
import functools
import json
import random
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import desktop_model, workload
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.simulation.machine import OWNER_MIB_PER_S, Machine
from hawkeye_mem.simulation.outcome import compare
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.traces import read_trace
from tests.beds.roots import OUT
from tests.support import workloads

NODES = (Machine(62 * 1024, 64), Machine(125 * 1024, 128))
SEEDS, DESKTOP_SEEDS = range(11, 15), range(1, 21)  # the defaults were tuned on seeds 0 and 1
BATCH_JOBS = 30
GENERATED = {
    "honest": workloads.honest,
    "padded": workloads.padded,
    "late peaks": functools.partial(workloads.late_peaks, count=1000),
    "late peaks, 20 GB each": functools.partial(workloads.late_peaks, count=400, request_mib=20 * 1024),
    "few large": workloads.few_large,
    "creeping": workloads.creeping,
}
TRACED = ("eager", "sarek, mixed", "sarek, in batches")
COMPARED = ("fixed-2x", "overcommit")


@functools.cache
def trace(folder, name):
    return list(read_trace(f"{folder}/{name}.jsonl.gz"))


def jobs_of(name, seed, folder):
    if name in GENERATED:
        return GENERATED[name](seed)
    seeded, jobs = random.Random(seed), trace(folder, name.partition(",")[0])
    if name != "sarek, in batches":
        return seeded.sample(jobs, len(jobs))
    stages = collections.defaultdict(list)
    for job in jobs:
        stages[job.batch].append(job)
    leaders = seeded.choices(jobs, k=len(jobs) // BATCH_JOBS)
    return [job for leader in leaders for job in seeded.choices(stages[leader.batch], k=BATCH_JOBS)]


def run(name, node, seed, folder):
    # Those that only refuse are run on one workload, since they can at best match stock.
    names = POLICIES if name == "sarek, mixed" else COMPARED
    policies = {policy: POLICIES[policy] for policy in names}
    return compare(jobs_of(name, seed, folder), node, policies, read_settings({"POLLING_INTERVAL": "1"}))


def summary(outcomes):
    work = [each.throughput for each in outcomes]
    return {
        "work": round(statistics.mean(work), 2),
        "least": round(min(work), 2),
        "most": round(max(work), 2),
        "jobs": sum(each.finished + each.failed for each in outcomes),
        "failed": sum(each.failed for each in outcomes),
        "evicted": sum(each.evicted for each in outcomes),
        "most evictions of a job": max(each.most_evictions for each in outcomes),
        "wasted %": round(100 * statistics.mean(each.wasted_share for each in outcomes), 1),
        "most wasted %": round(100 * max(each.wasted_share for each in outcomes), 1),
    }


def queues(folder):
    with ProcessPoolExecutor() as processes:
        names = [*(TRACED if folder else ()), *GENERATED]
        runs = {
            (name, node): [processes.submit(run, name, node, seed, folder) for seed in SEEDS]
            for name in names
            for node in NODES
        }
        for (name, node), futures in runs.items():
            results = [future.result() for future in futures]
            for policy in results[0]:
                yield (
                    f"{name} | {node.ram_mib // 1024} GB | {policy}",
                    summary([each[policy] for each in results]),
                )


def desktop(layout, policy, seeds, owner_mib_per_s):
    runs = [desktop_model.run(layout, policy, seed, owner_mib_per_s) for seed in seeds]
    work = [each["throughput %"] for each in runs]
    return {
        "throughput %": round(statistics.mean(work)),
        "deviation": round(statistics.stdev(work)),
        **{name: round(statistics.mean(each[name] for each in runs), 2) for name in ("killed", "evicted")},
    }


def desktops():
    for layout in ("partitionable", "static"):
        for rate in (desktop_model.AT_ONCE_MIB_PER_S, OWNER_MIB_PER_S):
            for policy in ("stock", "script", "script+recheck", "enforce", "evict"):
                yield (
                    f"desktop | {layout} | {rate} MB/s | {policy}",
                    desktop(layout, policy, DESKTOP_SEEDS, rate),
                )
    for policy in workload.GUEST_POLICIES:
        figures = desktop("partitionable", policy, workload.GUEST_SEEDS, desktop_model.AT_ONCE_MIB_PER_S)
        yield f"desktop | the guests' seeds | {policy}", figures


def main(folder=None):
    figures, out = {}, Path(OUT, "model")
    for part in (desktops(), queues(folder)):
        for name, row in part:
            figures[name] = row
            print(f"{name}: {json.dumps(row)}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / "figures.json").write_text(json.dumps(figures, indent=2))
    if folder:
        from benchmarks.plot import draw

        draw(figures, out / "outcome.svg")
        print(f"The plot is {out / 'outcome.svg'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
