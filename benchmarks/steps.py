"""Is each step no worse than the one before it? python -m benchmarks.steps

From the model, on generated nodes and queues. docs/figures.md has the method and the current figures.
"""

import statistics
from concurrent.futures import ProcessPoolExecutor

from tests.support import steps

SEEDS = range(1000, 1100)  # the rules were tuned on seeds below 100
LARGE_JOB_SEEDS = range(1000, 1010)


def main():
    with ProcessPoolExecutor() as processes:
        cases = dict(zip(SEEDS, processes.map(steps.of_any_case, SEEDS)))
        large = list(processes.map(steps.of_large_among_small, LARGE_JOB_SEEDS))

    for before, step in steps.IN_ORDER:
        times = sorted(each[step].seconds / each[before].seconds for each in cases.values())
        print(f"{step} against {before}: {times[0]:.2f} to {times[-1]:.2f} of the time,", end=" ")
        print(f"median {statistics.median(times):.2f}, geometric mean {statistics.geometric_mean(times):.2f}")
    for seed, outcomes in cases.items():
        for setback in steps.setbacks(outcomes):
            print(f"Seed {seed}: {setback}")
    for _, step in steps.IN_ORDER:
        waits = [each[step].large_job_wait for each in large]
        print(
            f"{step}: large jobs among small ones wait {min(waits):.1f} to {max(waits):.1f} of stock's time"
        )
        waits = [
            each[step].large_job_wait for each in cases.values() if each[step].large_job_wait is not None
        ]
        print(f"{step}: large jobs in {len(waits)} of the cases wait {min(waits):.1f} to {max(waits):.1f}")


if __name__ == "__main__":
    main()
