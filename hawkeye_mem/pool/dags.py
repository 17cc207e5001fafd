"""A DAG's state, from the ad of the DAGMan job that runs it."""

from __future__ import annotations

from hawkeye_mem.base.text import counted
from hawkeye_mem.pool.bindings import Ad, integer, text
from hawkeye_mem.pool.jobs import SCHEDULER

_COUNTS = {
    "DAG_NodesDone": "done",
    "DAG_NodesQueued": "in the queue",
    "DAG_NodesReady": "ready",
    "DAG_NodesUnready": "waiting for their parents",
    "DAG_NodesFailed": "failed",
    "DAG_NodesFutile": "cut off by a failure",
}
NAMES = ("DAG_NodesTotal", *_COUNTS)


def is_dag(ad: Ad) -> bool:
    return integer(ad, "JobUniverse") == SCHEDULER and "condor_dagman" in (text(ad, "Cmd") or "")


def state(ad: Ad) -> str:
    total = integer(ad, "DAG_NodesTotal")
    if not total:
        return "It is a DAG, and DAGMan has not reported on its nodes yet."
    parts = [f"{count:,} {words}" for name, words in _COUNTS.items() if (count := integer(ad, name))]
    return f"It is a DAG of {counted(total, 'node')}. DAGMan last reported {', '.join(parts) or 'no state'}."
