"""Convert public traces for `hawkeye-mem simulate`: python -m benchmarks.traces CHECKOUT FOLDER

CHECKOUT is a copy of https://github.com/long2mao1/k-segments-traces, the data of Bader, Diedrich, Thamsen
and Kao, "Predicting Dynamic Memory Requirements for Scientific Workflow Tasks", IEEE Big Data 2023. It states
no licence, so neither it nor what this writes belongs in the project.
"""

import calendar
import csv
import gzip
import json
import sys
import time
from pathlib import Path

STEP_S = 2  # between Docker's readings


def rows(path):
    """InfluxDB's annotated CSV, in which tables follow each other with headings of their own."""
    with open(path, newline="") as file:
        for cells in csv.reader(file):
            if "_field" in cells:
                heading = cells
            elif len(cells) > 1 and not cells[0].startswith("#"):
                yield dict(zip(heading, cells))


def seconds(stamp):
    whole, _, fraction = stamp.rstrip("Z").partition(".")
    return calendar.timegm(time.strptime(whole, "%Y-%m-%dT%H:%M:%S")) + float(f"0.{fraction}0")


def evenly(readings):
    """Where readings are missing, the last one holds."""
    uses_mib = []
    for at_s, mib in readings:
        step = round((at_s - readings[0][0]) / STEP_S)
        uses_mib += uses_mib[-1:] * (step - len(uses_mib))
        uses_mib[step:] = [max([round(mib), *uses_mib[step:]])]
    return uses_mib


def jobs_in(workflow):
    """Each with the time of its first reading."""
    for path in workflow.glob("*/*_memory.csv"):
        readings = sorted((seconds(row["_time"]), float(row["_value"])) for row in rows(path))
        limits = path.with_name(path.name.replace("_memory.csv", "_metadata.csv"))
        asked = {row["_field"]: row["_value"] for row in rows(limits)} if limits.exists() else {}
        if readings and {"max_cpus", "max_mem"} <= set(asked):
            request = {"cpus": int(asked["max_cpus"]), "request_mib": int(asked["max_mem"]) >> 20}
            uses_mib = evenly(readings)
            yield (
                readings[0][0],
                {"batch": path.parent.name, **request, "step_s": STEP_S, "use_mib": uses_mib},
            )


def main(checkout, folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in ("eager", "sarek"):
        jobs = sorted(jobs_in(Path(checkout, name)), key=lambda pair: pair[0])
        with gzip.open(Path(folder, f"{name}.jsonl.gz"), "wt") as file:
            file.writelines(json.dumps(job) + "\n" for _, job in jobs)
        print(f"{name}: {len(jobs)} jobs")


if __name__ == "__main__":
    main(*sys.argv[1:])
