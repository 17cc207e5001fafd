"""The report's words and tables, the same for a terminal and for a page."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from hawkeye_mem.answers.report.forecast import LEAST_GAIN
from hawkeye_mem.answers.report.gains import KINDS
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
    if summary["lending"]["by_node"]:
        found += _gains(summary)
    if summary["starts"]["total"]:
        found += [_starts(summary), _incidents(summary), _requests(summary), _forecast(summary)]
    if summary["oversized"]:
        found.append(_oversized(summary["oversized"]))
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
    ]
    row = ("{user}", "{jobs:,}", "{requested_gib_hours:,.1f}", "{unused_gib_hours:,.1f}")
    rows = [[cell.format_map(user) for cell in row] for user in users[:_MOST_ROWS]]
    plot = Plot("Unused GB-hours", [(user["user"], user["unused_gib_hours"]) for user in users[:_MOST_ROWS]])
    return Section(title, sentences, [("User", "Jobs", "GB-hours", "Unused"), *rows], [plot])


def _gains(summary: Summary) -> list[Section]:
    lending = summary["lending"]
    total = [
        "{gained_core_hours:,.2f} core-hours ran on memory that stock HTCondor would not have given. That is "
        "{share:.1%} of all {all_core_hours:,.2f}. {evicted_core_hours:,.2f} were lost to evictions, and "
        "{paused_core_hours:,.2f} were spent paused.".format(**lending, share=lending["gained_share"] or 0),
        "The difference is not a net gain. It leaves out the jobs that stock would have started and that we "
        "kept waiting, so a node can show a gain here and still do less work than under stock.",
    ]
    found = []
    for key, title in (("node", "What lending gained"), ("user", "The same by user")):
        every = lending[f"by_{key}"]
        shown = every[:_MOST_ROWS]
        rows = [(each[key], *(f"{each[f'{kind}_core_hours']:,.2f}" for kind in KINDS)) for each in shown]
        sentences = [*total] if key == "node" else []
        sentences += [f"{counted(len(every), key)}{_shown(every)}."] if every[_MOST_ROWS:] else []
        plot = Plot("Core-hours gained", [(each[key], each["gained_core_hours"]) for each in shown])
        found.append(Section(title, sentences, [(key.title(), *map(str.title, KINDS)), *rows], [plot]))
    return found


def _forecast(summary: Summary) -> Section:
    title, kinds = "What lending would gain", summary["lending"]["by_kind"]
    if not kinds:
        return Section(title, ["Unknown: the collector lists no node that these jobs fit."])
    sentences = [
        _verdict(kinds[0]),
        f"The pool has {counted(len(kinds), 'kind')} of node{_shown(kinds)}. Each figure is the work against "
        "stock's, on a node that always has jobs waiting. It comes from "
        "the jobs' requests, peaks and cores. `hawkeye-mem simulate` also counts kills and evictions.",
    ]
    rows = [
        (
            _hardware(kind),
            f"{kind['nodes']:,}",
            f"{kind['jobs']:,}",
            _work(kind["throughput"]),
            _work(kind["twice_ram"]["throughput"])
            + (", with kills" if kind["twice_ram"]["runs_out"] else ""),
        )
        for kind in kinds[:_MOST_ROWS]
    ]
    return Section(title, sentences, [("Kind of node", "Nodes", "Jobs", "Lending", "Twice RAM"), *rows])


def _verdict(best: Summary) -> str:
    """The sentence for the kind of node that has the most to gain."""
    if best["cores_are_the_limit"]:
        return "Lending will not help: on every node, the jobs fill the cores or slots before the memory."
    where = f"{counted(best['nodes'], 'node')} with {_hardware(best)}"
    if best["throughput"] is None:
        return f"Memory limits the {where}, but too few jobs have a known peak for a forecast."
    if best["throughput"] < LEAST_GAIN:
        return "Lending will not help: where memory is the limit, the jobs use what they request."
    work = "{throughput:.2f} times the work ({least:.2f} to {most:.2f})".format_map(best)
    return f"Lending would do {work} on the {where}."


def _hardware(kind: Summary) -> str:
    slots = ", static" if kind["static_slots"] else ""
    return f"{kind['memory_mib']:,} MB, {counted(kind['cores'], 'core')}{slots}"


def _work(throughput: float | None) -> str:
    return "?" if throughput is None else f"{throughput:.2f}"


def _oversized(found: Summary) -> Section:
    title, requests = "Jobs that enforcing would never start", found["requests"]
    if not requests:
        return Section(title, ["None: some node could offer room for each request that stock would start."])
    sentence = (
        f"Stock HTCondor would start these requests{_shown(requests)}, but no node could offer that much "
        f"room. The most is {found['most_room_mib']:,} MB. `hawkeye-mem why` tells a user what to request."
    )
    row = ("{user}", "{request_mib:,}", "{idle_jobs:,}", "{ended_jobs:,}")
    rows = [[cell.format_map(request) for cell in row] for request in requests[:_MOST_ROWS]]
    return Section(title, [sentence], [("User", "Request, MB", "Idle", "Ended"), *rows])


def _shown(rows: Sequence[object]) -> str:
    """A clause that says that the table is cut short, if it is."""
    return f", of which the first {_MOST_ROWS} are shown" if len(rows) > _MOST_ROWS else ""
