"""The report's words and tables, the same for a terminal and for a page."""

from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.answers.report.ledger import CAUSES
from hawkeye_mem.answers.report.summary import Summary, when
from hawkeye_mem.base.text import counted

_MOST_ROWS = 20
_CAUSE_HEADINGS = ("Killed", "OOM hold", "Our hold", "Rule hold", "Removed", "Evicted", "Requeued")


class Plot(NamedTuple):
    title: str
    bars: Sequence[tuple[str, float]]


class Section(NamedTuple):
    title: str
    sentences: Sequence[str]
    rows: Sequence[Sequence[str]] = ()  # the heading first; each starts with a name, and the rest are figures
    plots: Sequence[Plot] = ()


def sections(summary: Summary) -> list[Section]:
    period = f"From {when(summary['from_s'])} to {when(summary['to_s'])}"
    read = f"{counted(summary['jobs_read'], 'job')} read from the history"
    found = [Section("Memory report", [f"{period}: {read}."])]
    if summary["starts"]["total"]:
        found += [_starts(summary), _incidents(summary), _requests(summary)]
    return found + ([Section("What this cannot know", summary["unknown"])] if summary["unknown"] else [])


def _starts(summary: Summary) -> Section:
    title, short = "Starts without room", summary["starts_without_room"]
    if short is None:
        return Section(title, ["Unknown: no start has its node's state on record."])
    recorded = counted(summary["starts"]["recorded"], "recorded start")
    sentences = [f"{short['total']:,} of {recorded} had no room."]
    if not short["total"]:
        return Section(title, sentences)
    sentences.append(
        f"Enforcing would have refused those. That would have saved {short['core_hours_saved']:,.1f} "
        f"core-hours that were lost to memory, and delayed {short['core_hours_delayed']:,.1f} "
        "that did their work."
    )
    ended = {name.replace("_", " "): runs for name, runs in short["ended"].items()}
    rows = [(name, f"{runs['jobs']:,}", f"{runs['core_hours']:,.1f}") for name, runs in ended.items()]
    plot = Plot("How they ended, in runs", [(name, runs["jobs"]) for name, runs in ended.items()])
    return Section(title, sentences, [("How they ended", "Runs", "Core-hours"), *rows], [plot])


def _incidents(summary: Summary) -> Section:
    title, incidents = "Kills, holds and evictions for memory", summary["incidents"]
    nodes = incidents["by_node"]
    sentences = []
    if retried := incidents["retried_jobs"]:
        sentences.append(f"The access point retried {counted(retried, 'job')} with more memory.")
    if lost := incidents["lost_jobs"]:
        sentences.append(
            f"{counted(len(lost), 'job')} could not run again after a run was cut short, as by an eviction, "
            f"and must be submitted anew{_shown(lost)}: {', '.join(lost[:_MOST_ROWS])}."
        )
    if not nodes:
        return Section(title, ["None is on record.", *sentences])
    rows = [(node["node"], *(f"{node[cause]:,}" for cause in CAUSES)) for node in nodes[:_MOST_ROWS]]
    totals = ("all", *(f"{incidents['by_cause'][cause]:,}" for cause in CAUSES))
    by_node = [(node["node"], sum(node[cause] for cause in CAUSES)) for node in nodes[:_MOST_ROWS]]
    by_day = list(incidents["by_day"].items())[-31:]
    plots = [Plot("By node", by_node), Plot("By the day of the run's start", by_day)]
    total = f"{sum(incidents['by_cause'].values()):,} on {counted(len(nodes), 'node')}{_shown(nodes)}."
    return Section(title, [total, *sentences], [("Node", *_CAUSE_HEADINGS), *rows, totals], plots)


def _requests(summary: Summary) -> Section:
    title, users = "Requested and never used", summary["requests"]
    if not users:
        return Section(title, ["Unknown: no finished job was measured."])
    requested = sum(user["requested_gib_hours"] for user in users)
    unused = sum(user["unused_gib_hours"] for user in users)
    sentences = [
        f"{unused:,.1f} of {requested:,.1f} GB-hours lay above the jobs' peaks, "
        f"for {counted(len(users), 'user')}{_shown(users)}. `hawkeye-mem advise USER` says what to request.",
        _lending(summary),
    ]
    row = ("{user}", "{jobs:,}", "{requested_gib_hours:,.1f}", "{unused_gib_hours:,.1f}")
    rows = [[cell.format_map(user) for cell in row] for user in users[:_MOST_ROWS]]
    plot = Plot("Unused GB-hours", [(user["user"], user["unused_gib_hours"]) for user in users[:_MOST_ROWS]])
    return Section(title, sentences, [("User", "Jobs", "GB-hours", "Unused"), *rows], [plot])


def _lending(summary: Summary) -> str:
    gain = summary["lending"]
    if gain is None:
        return "What lending would gain is unknown: the collector lists no node that these jobs fit."
    return (
        f"In the model, lending does {gain['throughput']:.2f} times the work, with {gain['failed']:,} failed "
        f"and {gain['evicted']:,} evicted. That is for the newest {counted(gain['jobs'], 'job')}, each "
        f"growing evenly, in a pool of {counted(gain['nodes'], 'node')} with {gain['memory_mib']:,} MB and "
        f"{counted(gain['cores'], 'core')}. `hawkeye-mem simulate` tries more."
    )


def _shown(rows: Sequence[object]) -> str:
    return f", of which the first {_MOST_ROWS} are shown" if len(rows) > _MOST_ROWS else ""
