"""Measure hawkeye-mem beside its peers: python -m benchmarks [--htcondor N] [PART ...]

docs/figures.md has the method and the current figures.
"""

import argparse
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks import workload
from tests.beds.guests import run_in_guest
from tests.beds.roots import OUT, SUITES, build_wheel, in_root, stage

# Each run is a module with its arguments, and the MB of a guest or None for a root.
PARTS = {
    "cost": [("cost 64 2000", None)],
    "cost-under-churn": [("cost churn 64 2000", None)],
    "cost-with-cgroups": [("cost 16 200 2000 5000", 6144)],
    "endurance": [("endurance", None)],
    "startd": [("startd 26 128 256", None)],
    "idle-startd": [("startd idle 1000", None)],
    "latency": [("latency", None)],
    "scale": [("scale partitionable", None), ("scale static", None)],
    "history": [("history", None)],
    "outcome": [
        (f"outcome partitionable {policy} {seed}", 2048)
        for policy in workload.GUEST_POLICIES
        for seed in workload.GUEST_SEEDS
    ],
    "sarek": [(f"scaled {policy}", 2048) for policy in ("stock", "fixed-2x", "overcommit")],
    "soak": [("soak", 2048)],
}
GUESTS_AT_ONCE = 2  # their jobs mostly sleep


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--htcondor", choices=SUITES, default="25")
    parser.add_argument("--traces", metavar="FOLDER", help="what benchmarks.traces wrote, for the part sarek")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    if "sarek" in options.parts and not options.traces:
        parser.error("the part sarek needs --traces")
    for part in options.parts or [part for part in PARTS if part != "sarek" or options.traces]:
        folder = OUT / f"bench-{options.htcondor}" / part
        staged = stage(options.htcondor, folder / "staged", build_wheel(folder))
        if part == "sarek":
            shutil.copy(f"{options.traces}/sarek.jsonl.gz", staged / "src")
        with ThreadPoolExecutor(GUESTS_AT_ONCE if part in ("outcome", "sarek") else 1) as threads:
            runs = [threads.submit(measure, options.htcondor, staged, folder, *run) for run in PARTS[part]]
            figures = {name: value for run in runs for name, value in run.result().items()}
        (folder / "figures.json").write_text(json.dumps(figures, indent=2))
        print(f"\n## {part}, HTCondor {options.htcondor}")
        for name, value in figures.items():
            print(f"{name}: {json.dumps(value)}", flush=True)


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
