"""Every policy in the model: python -m benchmarks.model [FOLDER], where FOLDER has the traces.

docs/figures.md has the method and the current figures.
"""

import functools
import json
import random
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import attr

from benchmarks import desktop_model, workload
from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.machine import OWNER_MIB_PER_S, Machine
from hawkeye_mem.simulation.outcome import compare
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.traces import read_trace
from tests.beds.roots import OUT
from tests.support import workloads

GIB = 1024
NODE = Machine(62 * GIB, 64)
SEEDS, DESKTOP_SEEDS = range(301, 304), range(1, 21)  # the rule was tuned on seeds below 300
POOL_SIZES = (1, 20, 200)
JITTER_JOBS = 50
TRACES = {
    "eager": NODE,
    "sarek": NODE,
    "methylseq": Machine(250 * GIB, 128),
    "chipseq": Machine(62 * GIB, 128),
}
GENERATED = {
    "honest": workloads.honest,
    "padded": workloads.padded,
    "padded and honest in turn": workloads.in_turn,
    "seconds long": workloads.seconds_long,
    "late peaks": functools.partial(workloads.late_peaks, count=1000),
    "late peaks, 20 GB each": functools.partial(workloads.late_peaks, count=400, request_mib=20 * GIB),
    "few large": workloads.few_large,
    "creeping": workloads.creeping,
}
COMPARED = {name: POLICIES[name] for name in ("fixed-2x", "overcommit")}


def jobs_of(name, seed, folder):
    """A seed moves each job of a trace a little, so that its stages stay together as in a real run."""
    if name in GENERATED:
        return GENERATED[name](seed)
    seeded, jobs = random.Random(seed), trace(folder, name.partition(",")[0])
    order = sorted(range(len(jobs)), key=lambda place: seeded.gauss(place, JITTER_JOBS))
    return [jobs[place] for place in order]


@functools.cache
def trace(folder, name):
    return list(read_trace(f"{folder}/{name}.jsonl.gz"))


def cases(folder):
    """Each workload, with its node."""
    for name, node in TRACES.items() if folder else ():
        yield from ((name, attr.evolve(node, nodes=nodes)) for nodes in POOL_SIZES)
    if folder:
        yield "sarek, short of cores", Machine(250 * GIB, 32)
    yield from ((name, NODE) for name in GENERATED)


def run(name, node, seed, folder):
    return compare(jobs_of(name, seed, folder), node, COMPARED, read_settings({"POLLING_INTERVAL": "1"}))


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
        runs = {
            case: [processes.submit(run, *case, seed, folder) for seed in SEEDS] for case in cases(folder)
        }
        for (name, node), futures in runs.items():
            results = [future.result() for future in futures]
            for policy in results[0]:
                yield f"{name} | {node.nodes} nodes | {policy}", summary([each[policy] for each in results])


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
