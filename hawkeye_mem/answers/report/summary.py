"""The report's figures as plain values: its JSON, and all that the text and the page are made from."""

from __future__ import annotations

import collections
import time
from collections.abc import Iterator, Mapping
from typing import Any

from hawkeye_mem.answers.report.gains import KINDS, UNKNOWN_NODE
from hawkeye_mem.answers.report.ledger import CAUSES, Ledger
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.period import Period

FORMAT = 1
Summary = dict[str, Any]


def summary(ledger: Ledger, period: Period, forecast: Mapping[str, object]) -> Summary:
    ended = {ending: _rounded(runs) for ending, runs in ledger.without_room.items()}
    without_room = {
        "total": sum(runs["jobs"] for runs in ended.values()),
        "ended": ended,
        "core_hours_saved": ended["lost_to_memory"]["core_hours"],
        "core_hours_delayed": ended["succeeded"]["core_hours"],
    }
    nodes = sorted(ledger.incidents.items(), key=lambda item: (-sum(item[1].values()), item[0]))
    users = sorted(ledger.requests.items(), key=lambda item: (-item[1]["unused_gib_hours"], item[0]))
    return {
        "format": FORMAT,
        "from_s": period.from_s,
        "to_s": period.to_s,
        "jobs_read": ledger.jobs,
        "cut_short": period.read_back_to_s is not None,
        "read_back_to_s": period.read_back_to_s,
        "starts": {"total": ledger.started, "recorded": ledger.recorded},
        "starts_without_room": without_room if ledger.recorded else None,
        "incidents": {
            "by_cause": {cause: sum(counts[cause] for _, counts in nodes) for cause in CAUSES},
            "by_node": [{"node": node, **counts} for node, counts in nodes],
            "lost_jobs": sorted(ledger.lost),
            "retried_jobs": ledger.retried,
            "by_day": dict(sorted(ledger.incidents_by_day.items())),
        },
        "requests": [{"user": user, **_rounded(totals)} for user, totals in users],
        "lending": {**_gains(ledger.gains.core_hours()), **forecast},
        "schedds": {"read": period.answered, "silent": sorted(period.silent)},
        "unknown": list(_unknown(ledger, period)),
    }


def when(time_s: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_s))


def _gains(core_hours: Mapping[tuple[str, str, str], float]) -> Summary:
    no_hours: dict[str, float] = dict.fromkeys(KINDS, 0)
    by_node: dict[str, dict[str, float]] = collections.defaultdict(no_hours.copy)
    by_user: dict[str, dict[str, float]] = collections.defaultdict(no_hours.copy)
    for (kind, node, user), hours in core_hours.items():
        by_node[node][kind] += hours
        by_user[user][kind] += hours
    total = {kind: sum(hours[kind] for hours in by_node.values()) for kind in KINDS}
    return {
        **_core_hours(total),
        "by_node": _most_first("node", by_node),
        "by_user": _most_first("user", by_user),
    }


def _most_first(key: str, by_name: Mapping[str, Mapping[str, float]]) -> list[Summary]:
    names = sorted(by_name, key=lambda name: (-sum(by_name[name].values()), name))
    return [{key: name, **_core_hours(by_name[name])} for name in names]


def _core_hours(hours: Mapping[str, float]) -> dict[str, float]:
    with_lost = {**hours, "lost": hours["evicted"] + hours["paused"]}
    return {f"{kind}_core_hours": round(value, 4) for kind, value in with_lost.items()}


def _rounded(figures: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in figures.items()}


def _unknown(ledger: Ledger, period: Period) -> Iterator[str]:
    for name, cause in sorted(period.silent.items()):
        yield f"The schedd {name} did not answer, so its jobs are missing: {cause}."
    if period.read_back_to_s is not None and (ledger.jobs or period.reached_limit):
        cause = "-limit stopped the reading" if period.reached_limit else "the schedd gave nothing older"
        yield f"The history was cut short at {when(period.read_back_to_s)}: {cause}."
    if unrecorded := ledger.started - ledger.recorded:
        yield (
            f"At {counted(unrecorded, 'start')}, the node's state was not recorded. That needs the plugin "
            "there and `hawkeye-mem setup --access-point` here, and covers only the first job of each claim."
        )
    if not period.has_runs:
        yield "Without JOB_EPOCH_HISTORY, only a job's last run and last hold are known."
    elif UNKNOWN_NODE in ledger.incidents:
        yield "Some holds are older than the epoch history, so their nodes are unknown."
    if ledger.started:
        yield "An eviction is known as ours only where node and access point are HTCondor 25.2.1 or later."
    if ledger.gains.has_guessed:
        yield "Runs that were cut short for a cause which is not on record count as lost to evictions."
    if ledger.gains.absent_nodes:
        nodes = counted(len(ledger.gains.absent_nodes), "node")
        yield f"The collector no longer lists {nodes}, so no gain is known there."
    if ledger.gains.any_lends and (period.constraint != "true" or len(period.answered) == 1):
        yield "The gain is too low if jobs that were not read shared the nodes: see -global and -constraint."
    if any(counts["killed"] for counts in ledger.incidents.values()):
        yield "A kill is any SIGKILL. The history does not say whether the OOM killer sent it."
    if any(counts["requeued"] for counts in ledger.incidents.values()):
        yield "A requeue is any run whose starter died, as it does when the kernel kills for the node's sake."
    if ledger.unmeasured:
        yield f"{counted(ledger.unmeasured, 'finished job')} had no measured use."
