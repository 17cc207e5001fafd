"""Measure hawkeye-mem beside its peers: python -m benchmarks [--htcondor N] [PART ...]

docs/figures.md has the method and the current figures.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import workload
from tests.beds.guests import run_in_guest
from tests.beds.roots import OUT, SUITES, build_wheel, in_root, stage

# Each run is a module with its arguments, and the MB of a guest or None for a root.
PARTS = {
    "cost": [("cost 64 2000", None)],
    "cost-with-cgroups": [("cost 16 200 2000 5000", 6144)],
    "endurance": [("endurance", None)],
    "startd": [("startd 26 128 256", None)],
    "latency": [("latency", None)],
    "scale": [("scale partitionable", None), ("scale static", None)],
    "outcome": [
        (f"outcome partitionable {policy} {seed}", 2048)
        for policy in workload.GUEST_POLICIES
        for seed in workload.GUEST_SEEDS
    ],
    "soak": [("soak", 2048)],
}
GUESTS_AT_ONCE = 3  # their jobs mostly sleep


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--htcondor", choices=SUITES, default="25")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in options.parts or PARTS:
        folder = OUT / f"bench-{options.htcondor}" / part
        staged = stage(options.htcondor, folder / "staged", build_wheel(folder))
        with ThreadPoolExecutor(GUESTS_AT_ONCE if part == "outcome" else 1) as threads:
            runs = [threads.submit(measure, options.htcondor, staged, folder, *run) for run in PARTS[part]]
            figures = {name: value for run in runs for name, value in run.result().items()}
        (folder / "figures.json").write_text(json.dumps(figures, indent=2))
        print(f"\n## {part}, HTCondor {options.htcondor}")
        for name, value in figures.items():
            print(f"{name}: {json.dumps(value)}", flush=True)
        if part == "outcome":
            from benchmarks.plot import draw

            draw(figures, folder / "outcome.svg")
            print(f"The plot is {folder / 'outcome.svg'}")


def measure(version, staged, folder, arguments, guest_mib):
    out, script = folder / arguments.replace(" ", "-"), f"python3 -m benchmarks.{arguments}"
    subprocess.run(["rm", "-rf", out], check=True)
    out.mkdir(parents=True)
    with open(out / "output.txt", "wb") as output:
        if guest_mib:
            status = run_in_guest(version, staged, out, script, output, guest_mib, time_limit_s=3600)
        else:
            status = subprocess.run(
                in_root(version, staged, out, script), stdout=output, stderr=output
            ).returncode
    if status != 0:
        sys.exit(f"{arguments} failed:\n{(out / 'output.txt').read_text()}")
    lines = (out / "figures.jsonl").read_text().splitlines()
    return {name: value for line in lines for name, value in json.loads(line).items()}


if __name__ == "__main__":
    main()
