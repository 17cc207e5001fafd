"""`hawkeye-mem advise [JOB | USER]`: the request_memory line to paste."""

from __future__ import annotations

import argparse
import getpass
import itertools
import json
from collections.abc import Iterator

import attr

from hawkeye_mem.answers import advice
from hawkeye_mem.answers.advice import Advice
from hawkeye_mem.base import versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import counted, printable
from hawkeye_mem.commands.terminal import figure, paint, table, wrapped
from hawkeye_mem.pool import jobs, selection
from hawkeye_mem.pool.bindings import text
from hawkeye_mem.pool.collector import NOT_DYNAMIC, Collector, startd_name
from hawkeye_mem.pool.schedd import HELD, Schedd

_BAR_CELLS = 30
_MOST_HELD = 10_000


def run(options: argparse.Namespace) -> int:
    subject = options.subject
    if subject is None and not options.constraint:
        subject = getpass.getuser()
    wanted = selection.all_of(
        "true" if subject is None else selection.workload_constraint(subject),
        selection.checked(options.constraint),
    )
    schedd = Schedd(options.pool, options.name)
    # Jobs that are held for memory are the ones that matter most, and they are not in the history yet.
    held = map(jobs.read_job, schedd.queue(f"{wanted} && JobStatus == {HELD}", jobs.NAMES, _MOST_HELD))
    ended = map(jobs.read_job, schedd.rows(wanted, jobs.NAMES, options.limit))
    found = advice.advise(
        itertools.chain((job for job in held if job.stopped), ended),
        can_retry=schedd.version >= versions.RETRIES_WITH_MORE_MEMORY,
        old_nodes=_old_nodes(options.pool),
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
        has_several_users = len({item.user for item in found}) > 1
        for item in found:
            print("\n".join(_text(item, has_several_users)), end="\n\n")
        print(f"From at most the newest {options.limit:,} finished jobs; -limit changes that.")
    return 0


def _old_nodes(pool: str | None) -> set[str]:
    try:
        ads = Collector(pool).query(f"SlotID == 1 && {NOT_DYNAMIC}", ["Name", "CondorVersion"])
    except Failure:
        return set()  # the history alone still gives advice
    found = ((startd_name(ad), versions.parse(text(ad, "CondorVersion") or "")) for ad in ads)
    return {name for name, version in found if () < version < versions.MEASURES_WITHOUT_CACHE}


def _text(item: Advice, names_user: bool) -> Iterator[str]:
    title = (
        item.batch
        + (f", stage {item.stage}" if item.stage else "")
        + (f", of {item.user}" if names_user else "")
    )
    yield paint(printable(f"{title}: {counted(item.jobs, 'job')}"), "bold")
    if item.over_request:
        yield _indented(
            f"{item.over_request:,} of them used {item.times_request:g} times their request. "
            "A node that enforces its limit holds or kills such jobs."
        )
    if left_out := item.unmeasured - item.killed_unmeasured:
        yield _indented(f"{left_out:,} left out: removed, or too short to have been measured.")
    if item.killed_unmeasured:
        yield _indented(
            f"{item.killed_unmeasured:,} killed before they were measured: do not ask for less than they did."
        )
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
    if item.may_include_cache:
        yield _indented(
            f"This may be too high: {counted(item.may_include_cache, 'job')} ran on HTCondor before 23.10, "
            "whose figure includes file cache under cgroup v2."
        )
    if item.unused_mib:
        yield _indented(
            f"Requested: usually {figure(item.requested_mib)} MB. Never used: {item.unused_mib:,} MB a job, "
            f"{figure(item.unused_gib_hours)} GB-hours in all."
        )
    yield f"\n  request_memory = {item.request_mib}"
    if item.retry_mib:
        yield f"  retry_request_memory = {item.retry_mib}"


def _indented(text: str) -> str:
    return wrapped(text, "  ", "  ")
