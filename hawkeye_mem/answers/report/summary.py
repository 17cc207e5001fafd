"""The report's figures as plain values: its JSON, and all that the text and the page are made from."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

from hawkeye_mem.answers.report.ledger import CAUSES, UNKNOWN_NODE, Ledger
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.period import Period

FORMAT = 1
Summary = dict[str, Any]


def summary(ledger: Ledger, period: Period, lending: Mapping[str, float] | None) -> Summary:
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
        "lending": lending,
        "unknown": list(_unknown(ledger, period)),
    }


def when(time_s: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_s))


def _rounded(figures: Mapping[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in figures.items()}


def _unknown(ledger: Ledger, period: Period) -> Iterator[str]:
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
    if any(counts["killed"] for counts in ledger.incidents.values()):
        yield "A kill is any SIGKILL. The history does not say whether the OOM killer sent it."
    if any(counts["requeued"] for counts in ledger.incidents.values()):
        yield "A requeue is any run whose starter died, as it does when the kernel kills for the node's sake."
    if ledger.unmeasured:
        yield f"{counted(ledger.unmeasured, 'finished job')} had no measured use."
