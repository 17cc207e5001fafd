"""Half an hour of short jobs on a node that they keep full, beside an owner who keeps the cache warm."""

import time

from benchmarks import workload
from benchmarks.meters import peak_mib
from benchmarks.outcome import PACE, runs_of, submit
from benchmarks.workload import Span
from tests.support.guest import Program, record, vmstat
from tests.support.hog import available_mib
from tests.support.pool import OVERCOMMIT, Pool, partitionable

DURATION_S, OWNER_MIB = 1800, 700


def main():
    jobs = workload.queue(800, 4, 12)
    with Pool({**partitionable(workload.CORES), **PACE, **OVERCOMMIT}) as pool:
        sampler, capacity_mib = pool.wait_until_advertised().sampler(), available_mib()
        with Program(f"take:{OWNER_MIB} mark:up {'cache:600 sleep:60 ' * 40}") as program:
            program.reached("up")
            time.sleep(10)
            cluster, zero_s, ages_s = submit(pool, jobs, "true"), time.time(), []
            while time.time() < zero_s + DURATION_S:
                ages_s.append(pool.value("MyCurrentTime - HawkeyeMemSampleTime"))
                time.sleep(7)
            runs = runs_of(cluster, jobs, zero_s)
        owner = [Span(OWNER_MIB, -workload.NOTICE_S, 2 * DURATION_S)]
        record(
            "soak",
            {
                "finished": cluster.finished(),
                "started without room": len(workload.started_without_room(runs, owner, capacity_mib)),
                "OOM kills": vmstat("oom_kill"),
                "evictions": pool.value("MemoryEvictions"),
                "closures": pool.log("HawkeyeMemLog").count(" starved: "),
                "oldest sample s": max(ages_s),
                "same sampler": pool.sampler() == sampler,
                "its peak MiB": peak_mib(sampler.pid),
            },
        )


if __name__ == "__main__":
    main()
