"""`hawkeye-mem advise [JOB | USER]`: the request_memory line to paste."""

import argparse
import json
import math
from collections.abc import Iterator

from hawkeye_mem.answers.advice import MARGIN, Advice, advise, percentile
from hawkeye_mem.base.text import counted, printable
from hawkeye_mem.commands.terminal import figure, paint, table, wrapped
from hawkeye_mem.pool import selection
from hawkeye_mem.pool.measurements import read_measurements
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.stages import LEAST_JOBS
from hawkeye_mem.pool.subjects import Subject

_BAR_CELLS = 30


def run(options: argparse.Namespace) -> int:
    wanted, whose = selection.checked(options.constraint), "that matches"
    subject = Subject(options.subject) if options.subject is not None or not options.constraint else None
    schedd = Schedd(options.pool, options.name)
    if subject:
        wanted = selection.all_of(subject.constraint(schedd, with_earlier_runs=True), wanted)
        whose = f"of {subject.typed}"
    measurements = read_measurements(schedd, options.pool, wanted, options.limit)
    found = advise(measurements)
    if options.format == "json":
        print(json.dumps({"limit": options.limit, "batches": list(map(_as_json, found))}, indent=2))
    elif not found:
        print(printable(f"The history has no job {whose}."))
    else:
        has_several_users = len({item.stage.user for item in found}) > 1
        for item in found:
            print("\n".join(_text(item, has_several_users, measurements.largest_mib)), end="\n\n")
        print(f"From at most the newest {options.limit:,} finished jobs; -limit changes that.")
    return 0


def _as_json(item: Advice) -> dict[str, object]:
    return {
        "batch": item.stage.batch,
        "stage": item.stage.name,
        "user": item.stage.user,
        "jobs": item.jobs,
        "measured": len(item.measured),
        "lower_bounds": len(item.bounds_mib),
        "unmeasured": item.jobs - len(item.sizes_mib),
        "killed_unmeasured": item.other_kills,
        "may_include_cache": item.may_include_cache,
        "over_request": len(item.overruns),
        "times_request": percentile(item.overruns, 50) if item.overruns else None,
        "median_mib": item.size_mib(50),
        "p95_mib": item.size_mib(95),
        "peak_mib": item.size_mib(100),
        "histogram": [{"from_mib": low, "to_mib": high, "jobs": n} for low, high, n in item.histogram()],
        "requested_mib": item.requested_mib,
        "unused_mib": item.unused_mib,
        "unused_gib_hours": item.unused_gib_hours,
        "request_mib": item.request_mib,
        "retry_mib": item.retry_mib,
    }


def _text(item: Advice, names_user: bool, largest_mib: int) -> Iterator[str]:
    stage = f", stage {item.stage.name}" if item.stage.name else ""
    user = f", of {item.stage.user}" if names_user else ""
    yield paint(printable(f"{item.stage.batch}{stage}{user}: {counted(item.jobs, 'job')}"), "bold")
    yield from (wrapped(sentence, "  ", "  ") for sentence in _sentences(item, largest_mib))
    if item.request_mib:
        bins = item.histogram()
        tallest = max(jobs for _, _, jobs in bins)
        rows = [
            (f"{low:,} to {high:,} MB", f"{n:,}", "#" * math.ceil(_BAR_CELLS * n / tallest))
            for low, high, n in bins
        ]
        yield from ("    " + line for line in table(rows, ">><"))
        yield f"\n  request_memory = {item.request_mib}"
    if item.retry_mib:
        yield f"  retry_request_memory = {item.retry_mib}"


def _sentences(item: Advice, largest_mib: int) -> Iterator[str]:
    if item.overruns:
        yield (
            f"{len(item.overruns):,} of them used {percentile(item.overruns, 50):g} times their request. "
            "A node that enforces its limit holds or kills such jobs."
        )
    if left_out := item.jobs - len(item.sizes_mib) - item.other_kills:
        yield f"{left_out:,} left out: failed, not finished, or too short for a peak to be known."
    if item.other_kills:
        yield f"{item.other_kills:,} killed, and perhaps for the node's sake."
    if item.bounds_mib:
        yield f"{len(item.bounds_mib):,} killed or held for memory: their figures are lower bounds."
    if item.stage.request_mib is not None:
        yield (
            f"These have no stage's name in common, only a request of {item.stage.request_mib:,} MB. "
            "If they do different work, give each kind its own batch_name."
        )
    if item.request_mib is None:
        yield f"Too few to advise on: {len(item.sizes_mib)} measured, and it takes {LEAST_JOBS}."
        return
    if item.possible_mib > MARGIN * item.sizes_mib[-1]:
        yield (
            f"The advice also covers {item.possible_mib:,.0f} MB. One job may have used that much: "
            "it is the use of one that was left out, or an ImageSize."
        )
    if 0 < largest_mib <= (item.retry_mib or item.request_mib):
        yield f"No node here can give more than {largest_mib:,} MB, so the advice lacks its usual margin."
    if item.may_include_cache:
        yield (
            f"This may be too high: {counted(item.may_include_cache, 'job')} ran on an old HTCondor, "
            "whose figure includes file cache under cgroup v2."
        )
    if item.unused_mib:
        yield (
            f"Requested: usually {figure(item.requested_mib)} MB. Never used: {item.unused_mib:,} MB a job, "
            f"{figure(item.unused_gib_hours)} GB-hours in all."
        )
    peak = f"{'at least ' if item.bounds_mib else ''}{item.size_mib(100):,.0f}"
    yield f"Used: median {item.size_mib(50):,.0f} MB, 95th percentile {item.size_mib(95):,.0f}, peak {peak}."
