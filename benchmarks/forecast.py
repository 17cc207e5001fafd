"""The forecast of `report` beside the model of `simulate`, on real traces: forecast.py FOLDER [NODES]"""

import collections
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks.model import GIB, GIB_PER_CORE, POOL_NODES, TRACES, trace
from hawkeye_mem.answers.report.forecast import JobSize, NodeKind, SizeTotals, forecast
from hawkeye_mem.settings import read_settings
from hawkeye_mem.simulation.machine import Machine
from hawkeye_mem.simulation.outcome import compare
from hawkeye_mem.simulation.policies import POLICIES

RAM_GIB = 256


def both(folder, name, gib_per_core, nodes):
    """Lending's work against stock's, by the forecast and by the model."""
    kind = NodeKind(RAM_GIB * GIB, RAM_GIB // gib_per_core, 0, frozenset())
    jobs = [job for job in trace(folder, name) if kind.fits(job.request_mib, job.cpus)]
    sizes = collections.defaultdict(SizeTotals)
    for job in jobs:
        size = JobSize(job.request_mib, job.cpus)
        sizes[size].add(size, job.run_s, max(job.uses_mib, default=1))
    machine, lending = Machine(kind.ram_mib, kind.cores, nodes=nodes), {"lending": POLICIES["overcommit"]}
    modelled = compare(jobs, machine, lending, read_settings({"POLLING_INTERVAL": "1"}))["lending"]
    return forecast(kind, list(sizes.items()), has_own_jobs=True).work, modelled.throughput


def main(folder, nodes=POOL_NODES):
    with ProcessPoolExecutor() as processes:
        cases = [(name, gib) for name in TRACES for gib in GIB_PER_CORE]
        runs = [processes.submit(both, folder, *case, int(nodes)) for case in cases]
        for (name, gib), run in zip(cases, runs):
            ours, model = run.result()
            print(f"{name}, {gib} GB a core: {ours:.2f}, the model {model:.2f}, {ours / model - 1:+.0%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
