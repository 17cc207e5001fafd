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

from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.outcome import compare
from hawkeye_mem.simulation.policies import POLICIES
from hawkeye_mem.simulation.traces import read_trace
from tests.beds.roots import OUT
from tests.support import workloads

GIB = 1024
NODE = Machine(62 * GIB, 64)
SEEDS = range(301, 304)  # the rule was tuned on seeds below 300
POOL_NODES = 200
GIB_PER_CORE = (1, 2, 4)  # on nodes of 256 GB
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
COMPARED = {name: POLICIES[name] for name in ("fixed-2x", "overcommit", "pause")}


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
        yield name, attr.evolve(node, nodes=POOL_NODES)
    yield from ((name, NODE) for name in GENERATED)
    for gib in GIB_PER_CORE if folder else ():
        node = Machine(256 * GIB, 256 // gib, nodes=POOL_NODES)
        yield from ((f"{name}, {gib} GB a core", node) for name in TRACES)


def run(name, node, seed, folder):
    node = attr.evolve(node, swap_mib=node.ram_mib)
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
        "waited %": round(100 * statistics.mean(each.waited_share for each in outcomes), 1),
        "most wasted %": round(100 * max(each.wasted_share for each in outcomes), 1),
    }


def queues(folder):
    with ProcessPoolExecutor() as processes:
        runs = {
            case: [processes.submit(run, *case, seed, folder) for seed in SEEDS] for case in cases(folder)
        }
        for (name, _), futures in runs.items():
            results = [future.result() for future in futures]
            for policy in results[0]:
                yield f"{name} | {policy}", summary([each[policy] for each in results])


def main(folder=None):
    figures, out = {}, Path(OUT, "model")
    for name, row in queues(folder):
        figures[name] = row
        print(f"{name}: {json.dumps(row)}", flush=True)
    out.mkdir(parents=True, exist_ok=True)
    (out / "figures.json").write_text(json.dumps(figures, indent=2))
    if folder:
        from benchmarks.plot import draw

        draw(figures, GIB_PER_CORE, out / "gain.svg")
        print(f"The plot is {out / 'gain.svg'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
