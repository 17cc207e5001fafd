"""How much work a job loses when its run is cut short. The node, `why` and `report` all go by this."""

from __future__ import annotations

# ClassAd text for the number of a job's earlier runs that lost work. It is for an ad whose NumJobStarts
# lacks the present run: that of a job which is not running, or a node's copy.
# From 25.10.1, HTCondor can requeue a job at a checkpoint. That counts as a start, but nothing is lost.
LOST_RUNS = "max({0, (NumJobStarts ?: 0) - ((NumVacatesByReason.SuccessfulCheckpoint) ?: 0)})"


def unsaved_s(began_s: float, now_s: float, checkpoint_s: float | None) -> float:
    """The seconds of a run since its start or its last checkpoint, whichever is later."""
    return max(0, now_s - max(began_s, checkpoint_s or began_s))
