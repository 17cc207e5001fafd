"""Measure hawkeye-mem beside its peers: python -m benchmarks [--htcondor N] [PART ...]

docs/figures.md has the method and the current figures.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import founding, scaled
from tests.beds.roots import OUT, SUITES, build_wheel, in_root, stage, user_mode_kernel


def scaled_runs(queue):
    runs = itertools.product(scaled.SITES, scaled.SEEDS)
    return [f"user_mode 1400 scaled {queue} {policy} {seed}" for policy, seed in runs]


# Each run is a module with its arguments.
PARTS = {
    "founding": [
        f"user_mode 2048 founding {policy} {seed}" for seed in founding.SEEDS for policy in founding.POLICIES
    ],
    "negotiator": ["negotiator"],
    "cost": ["cost 64 2000"],
    "cost-under-churn": ["cost churn 64 2000"],
    "startd": [f"startd {node}" for node in ("partitionable 8", "partitionable 128", "static 32")],
    "scale": ["scale"],
    "history": ["history"],
    "real-pool": scaled_runs("eager"),
    "late-peaks": scaled_runs("late"),
}
AT_ONCE = {"founding": 5, "real-pool": 12, "late-peaks": 6, "startd": 3}  # their jobs mostly sleep
CORES = itertools.cycle(sorted(os.sched_getaffinity(0)))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--htcondor", choices=SUITES, default="25")
    parser.add_argument("--traces", metavar="FOLDER", help="what benchmarks.traces wrote, for real-pool")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if "real-pool" in options.parts and not options.traces:
        parser.error("the part real-pool needs --traces")
    for part in options.parts or [part for part in PARTS if part != "real-pool" or options.traces]:
        folder = OUT / f"bench-{options.htcondor}" / part
        staged = stage(options.htcondor, folder / "staged", build_wheel(folder))
        if part == "real-pool":
            shutil.copy(f"{options.traces}/eager.jsonl.gz", staged / "src")
        has_user_mode = PARTS[part][0].startswith("user_mode")
        if has_user_mode:
            shutil.copy(user_mode_kernel(), staged / "src")
        with ThreadPoolExecutor(
            AT_ONCE.get(part, 1), initializer=keep_to_one_core if has_user_mode else None
        ) as threads:
            runs = [threads.submit(measure, options.htcondor, staged, folder, run) for run in PARTS[part]]
            figures = {name: value for run in runs for name, value in run.result().items()}
        (folder / "figures.json").write_text(json.dumps(figures, indent=2))
        print(f"\n## {part}, HTCondor {options.htcondor}")
        for name, value in figures.items():
            print(f"{name}: {json.dumps(value)}", flush=True)


def keep_to_one_core():
    """Each system call in User-Mode Linux passes between two processes, which is quickest on one core."""
    os.sched_setaffinity(0, [next(CORES)])  # this thread, and all that it starts


def measure(version, staged, folder, arguments):
    out, script = folder / arguments.replace(" ", "-"), f"python3 -m benchmarks.{arguments}"
    subprocess.run(["rm", "-rf", out], check=True)
    out.mkdir(parents=True)
    with open(out / "output.txt", "wb") as output:
        status = subprocess.run(
            in_root(version, staged, out, script), stdout=output, stderr=output
        ).returncode
    if status != 0:
        sys.exit(f"{arguments} failed:\n{(out / 'output.txt').read_text()}")
    lines = (out / "figures.jsonl").read_text().splitlines()
    return {name: value for line in lines for name, value in json.loads(line).items()}


if __name__ == "__main__":
    main()
