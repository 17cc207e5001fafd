"""`hawkeye-mem advise [JOB | USER]`: the request_memory line to paste."""

from __future__ import annotations

import argparse
import getpass
import itertools
import json
from collections.abc import Iterator

import attr

from hawkeye_mem import versions
from hawkeye_mem.pool import advice, jobs, selection
from hawkeye_mem.pool.advice import Advice
from hawkeye_mem.pool.schedd import HELD, Schedd
from hawkeye_mem.terminal import figure, paint, table, wrapped
from hawkeye_mem.text import counted, printable

_BAR_CELLS = 30
_MOST_HELD = 10_000


def run(options: argparse.Namespace) -> int:
    subject = options.subject
    if subject is None and not options.constraint:
        subject = getpass.getuser()
    wanted = selection.all_of(
        "true" if subject is None else selection.job_or_user_constraint(subject),
        selection.checked(options.constraint),
    )
    schedd = Schedd(options.pool, options.name)
    # Jobs that are held for memory are the ones that matter most, and they are not in the history yet.
    held = map(jobs.read_job, schedd.queue(f"{wanted} && JobStatus == {HELD}", jobs.NAMES, _MOST_HELD))
    ended = map(jobs.read_job, schedd.history(wanted, jobs.NAMES, options.limit))
    found = advice.advise(
        itertools.chain((job for job in held if job.stopped), ended),
        can_retry=schedd.version >= versions.RETRIES_WITH_MORE_MEMORY,
    )
    if options.format == "json":
        print(
            json.dumps({"limit": options.limit, "batches": [attr.asdict(item) for item in found]}, indent=2)
        )
    elif not found:
        print(
            printable(
                f"The history has no job {'that matches' if subject is None else 'of ' + subject.strip()}."
            )
        )
    else:
        for item in found:
            print("\n".join(_text(item)), end="\n\n")
        print(f"From at most the newest {options.limit:,} finished jobs; -limit changes that.")
    return 0


def _text(item: Advice) -> Iterator[str]:
    yield paint(printable(f"{item.batch}: {counted(item.jobs, 'job')}"), "bold")
    if item.unmeasured:
        yield _indented(f"{item.unmeasured:,} left out: removed, or too short to have been measured.")
    if item.lower_bounds:
        yield _indented(f"{item.lower_bounds:,} killed or held for memory: their figures are lower bounds.")
    if item.request_mib is None:
        known = item.measured + item.lower_bounds
        yield _indented(f"Too few to advise on: {known} measured, and it takes {advice.LEAST_SAMPLES}.")
        return
    peak = f"{'at least ' if item.lower_bounds else ''}{item.peak_mib:,.0f}"
    yield _indented(
        f"Used: median {item.median_mib:,.0f} MB, 95th percentile {item.p95_mib:,.0f}, peak {peak}."
    )
    tallest = max(part.jobs for part in item.histogram)
    rows = [
        (
            f"{part.from_mib:,} to {part.to_mib:,} MB",
            f"{part.jobs:,}",
            "#" * -(-_BAR_CELLS * part.jobs // tallest),
        )
        for part in item.histogram
    ]
    yield from ("    " + line for line in table(rows, ">><"))
    if item.unused_mib is not None:
        yield _indented(
            f"Requested: usually {figure(item.requested_mib)} MB. Never used: {item.unused_mib:,} MB a job, "
            f"{figure(item.unused_gib_hours)} GB-hours in all."
        )
    yield f"\n  request_memory = {item.request_mib}"
    if item.retry_mib:
        yield f"  retry_request_memory = {item.retry_mib}"


def _indented(text: str) -> str:
    return wrapped(text, "  ", "  ")
