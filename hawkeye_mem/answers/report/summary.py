"""The report's figures as plain values: its JSON, and all that the text and the page are made from."""

from __future__ import annotations

import collections
import time
from typing import Any

import attr

from hawkeye_mem.answers.report.gathering import Coverage, Gain
from hawkeye_mem.answers.report.ledger import CAUSES, EVICTED, UNKNOWN_NODE, Ending, Ledger
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.jobs import Stopped

FORMAT = 1
CAUSE_KEYS = (*CAUSES.values(), EVICTED)
Summary = dict[str, Any]


def summary(ledger: Ledger, coverage: Coverage, gain: Gain | None) -> Summary:
    short = ledger.without_room
    by_node: dict[str, dict[str, int]] = collections.defaultdict(lambda: dict.fromkeys(CAUSE_KEYS, 0))
    for (node, cause), count in ledger.incidents.items():
        by_node[node][cause] = count
    nodes = sorted(by_node, key=lambda node: (-sum(by_node[node].values()), node))
    users = sorted(ledger.requests.items(), key=lambda item: (-item[1].unused_gib_hours, item[0]))
    return {
        "format": FORMAT,
        "from_s": coverage.from_s,
        "to_s": coverage.to_s,
        "jobs_read": ledger.jobs,
        "cut_short": coverage.read_back_to_s is not None,
        "read_back_to_s": coverage.read_back_to_s,
        "starts": {"total": ledger.started, "recorded": ledger.started - ledger.unrecorded},
        "starts_without_room": None
        if ledger.started == ledger.unrecorded
        else {
            "total": sum(runs.jobs for runs in short.values()),
            "ended": {ending.value: _rounded(attr.asdict(runs)) for ending, runs in short.items()},
            "core_hours_saved": round(short[Ending.MEMORY].core_hours, 3),
            "core_hours_delayed": round(short[Ending.SUCCEEDED].core_hours, 3),
        },
        "incidents": {
            "by_cause": {cause: sum(counts[cause] for counts in by_node.values()) for cause in CAUSE_KEYS},
            "by_node": [{"node": node, **by_node[node]} for node in nodes],
            "by_day": dict(sorted(ledger.incidents_by_day.items())),
        },
        "requests": [{"user": user, **_rounded(attr.asdict(requests))} for user, requests in users],
        "lending": gain._asdict() if gain else None,
        "unknown": _unknown(ledger, coverage, has_unplaced=UNKNOWN_NODE in by_node),
    }


def when(time_s: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_s))


def _rounded(figures: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 3) for name, value in figures.items()}


def _unknown(ledger: Ledger, coverage: Coverage, has_unplaced: bool) -> list[str]:
    notes = []
    if coverage.read_back_to_s is not None and (ledger.jobs or coverage.reached_limit):
        cause = "-limit stopped the reading" if coverage.reached_limit else "the schedd gave nothing older"
        notes.append(f"The history was cut short at {when(coverage.read_back_to_s)}: {cause}.")
    if ledger.unrecorded:
        notes.append(
            f"At {counted(ledger.unrecorded, 'start')}, the node's state was not recorded. "
            "That needs the plugin there, and `hawkeye-mem setup --access-point` here."
        )
    if not coverage.has_runs:
        notes.append("Without JOB_EPOCH_HISTORY, only a job's last run and last hold are known.")
    elif has_unplaced:
        notes.append("Some holds are older than the epoch history, so their nodes are unknown.")
    if ledger.started:
        notes.append(
            "An eviction is known as ours only where node and access point are HTCondor 25.2.1 or later."
        )
    if any(cause == CAUSES[Stopped.KILLED] for _, cause in ledger.incidents):
        notes.append("A kill is any SIGKILL. The history does not say whether the OOM killer sent it.")
    if ledger.unmeasured:
        notes.append(f"{counted(ledger.unmeasured, 'finished job')} had no measured use.")
    return notes
