"""The report's figures as plain values: its JSON, and all that the text and the page are made from."""

from __future__ import annotations

import collections
import math
import time
from collections.abc import Iterator, Mapping
from typing import Any

from hawkeye_mem.answers.report.forecast import ERROR_SHARE, LendingForecast
from hawkeye_mem.answers.report.gains import KINDS, UNKNOWN_NODE, Gains
from hawkeye_mem.answers.report.ledger import CAUSES, Ledger
from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.period import Period

FORMAT = 1
Summary = dict[str, Any]
_FORECAST_KEYS = (
    *("jobs", "memory_mib", "cores", "nodes", "static_slots", "throughput", "least", "most"),
    *("failed", "evicted", "twice_ram", "cores_are_the_limit"),
)


def summary(ledger: Ledger, period: Period) -> Summary:
    forecasts = list(map(_forecast, ledger.forecaster.forecasts()))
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
        "oversized": _oversized(ledger),
        "lending": {
            **_gains(ledger.gains),
            **(forecasts[0] if forecasts else dict.fromkeys(_FORECAST_KEYS)),
            "by_kind": forecasts,
        },
        "schedds": {"read": period.answered, "silent": sorted(period.silent)},
        "unknown": list(_unknown(ledger, period)),
    }


def when(time_s: float) -> str:
    """The local date and time."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(time_s))


def _oversized(ledger: Ledger) -> Summary | None:
    """The requests that no node could offer room for. None if no node is known."""
    if not ledger.largest.stock_mib:
        return None
    idle, ended = ledger.oversized_idle, ledger.oversized_ended
    keys = sorted({*idle, *ended}, key=lambda key: (-idle[key] - ended[key], key))
    return {
        "largest_request_mib": ledger.largest.plain_mib,
        "most_room_mib": ledger.largest.asking_mib,
        "kept_out_now": ledger.kept_out,
        "requests": [
            {"user": user, "request_mib": mib, "idle_jobs": idle[user, mib], "ended_jobs": ended[user, mib]}
            for user, mib in keys
        ],
    }


def _forecast(each: LendingForecast) -> Summary:
    def policy(work: float | None) -> Summary:
        error = 0 if each.cores_are_the_limit else ERROR_SHARE
        least, most = (work and round(work * (1 + sign * error), 2) for sign in (-1, 1))
        # Only the model of `simulate` can count kills and evictions.
        return {"throughput": work, "least": least, "most": most, "failed": None, "evicted": None}

    return {
        "jobs": each.jobs,
        "memory_mib": each.kind.ram_mib,
        "cores": each.kind.cores,
        "nodes": len(each.kind.names),
        "static_slots": each.kind.static_slots,
        **policy(each.work),
        "twice_ram": {**policy(each.twice_ram_work), "runs_out": each.twice_ram_runs_out},
        "cores_are_the_limit": each.cores_are_the_limit,
    }


def _gains(gains: Gains) -> Summary:
    no_hours: dict[str, float] = dict.fromkeys(KINDS, 0)
    by_node: dict[str, dict[str, float]] = collections.defaultdict(no_hours.copy)
    by_user: dict[str, dict[str, float]] = collections.defaultdict(no_hours.copy)
    for (kind, node, user), hours in gains.core_hours().items():
        by_node[node][kind] += hours
        by_user[user][kind] += hours
    total = {kind: sum(hours[kind] for hours in by_node.values()) for kind in KINDS}
    return {
        **_core_hours(total),
        "all_core_hours": round(gains.all_core_hours, 4),
        "gained_share": round(total["gained"] / gains.all_core_hours, 4) if gains.all_core_hours else None,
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
    """A sentence for each thing that the report could not know."""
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
    if period.runs_from_s == math.inf:
        yield "Without an epoch history (JOB_EPOCH_HISTORY), only a job's last run and last hold are known."
    elif period.runs_from_s > period.from_s and (
        ledger.gains.guessed_runs or UNKNOWN_NODE in ledger.incidents
    ):
        yield (
            f"The epoch history starts at {when(period.runs_from_s)}, so holds and evictions before that are "
            "missing or have no node. MAX_EPOCH_HISTORY_LOG sets how much of it is kept."
        )
    if ledger.gains.guessed_runs:
        yield (
            f"No cause is on record for {counted(ledger.gains.guessed_runs, 'run')} that ended early. "
            "Such runs count as lost to evictions. HTCondor keeps our reason only if both the node and the "
            "access point have 25.2.1 or later."
        )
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
