"""The jobs that a user asks about: one job, a cluster, a DAG or a user."""

from __future__ import annotations

import getpass
import os
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.pool.bindings import Ad, classad2, integer, text
from hawkeye_mem.pool.jobs import SCHEDULER
from hawkeye_mem.pool.schedd import Schedd

_JOB_ID = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9})?)?")
_IS_DAGMAN = f'JobUniverse == {SCHEDULER} && regexp("condor_dagman", Cmd)'
_DAGMAN_NAMES = ("ClusterId", "DAGManJobId", "UserLog")
_MOST_DAGS = 10_000


class _Dag(NamedTuple):
    """One run of DAGMan."""

    cluster: int | None
    outer_cluster: int | None  # of the DAG that has this one as a node
    path: str


class Subject:
    """What the user typed. With nothing typed, it is the user who asks. None of it becomes an expression."""

    def __init__(self, typed: str | None) -> None:
        self.typed = (getpass.getuser() if typed is None else typed).strip()
        self._id = _JOB_ID.fullmatch(self.typed)
        if not self._id and (re.match(r"[0-9., -]*($|[|&])", self.typed) or not self.typed.isprintable()):
            raise Failure(f"{self.typed[:60]!r} is not a job: write 123 or 123.4")
        self.is_one_job = bool(self._id and self._id[2])
        self.is_user = not self._id and not self.typed.lower().endswith(".dag")

    def constraint(self, schedd: Schedd, with_earlier_runs: bool) -> str:
        """A constraint for its jobs. A DAG includes the DAGs that are its nodes.

        For a DAG's file that is in the queue, `with_earlier_runs` adds its runs in the history.
        """
        if self.is_user:
            return f"{'User' if '@' in self.typed else 'Owner'} == {classad2.quote(self.typed)}"
        if self._id and self.is_one_job:
            return f"ClusterId == {int(self._id[1])} && ProcId == {int(self._id[2])}"
        dags = _dags(schedd.queue(_IS_DAGMAN, _DAGMAN_NAMES))
        if self._id:
            return _of_clusters({int(self._id[1])}, dags)

        if with_earlier_runs or not self._runs_among(dags):
            dags += _dags(schedd.history(_IS_DAGMAN, _MOST_DAGS, names=_DAGMAN_NAMES))
        name = os.path.basename(self.typed)
        if any(os.path.basename(dag.path) == name for dag in dags):
            return _of_clusters(self._runs_among(dags), dags)
        batch = classad2.quote(f"{name}+")  # DAGMan's own job is gone, and only fit.dag+12 tells
        return f"substr(JobBatchName, 0, size({batch})) == {batch}"

    def _runs_among(self, dags: Iterable[_Dag]) -> set[int | None]:
        """The clusters that ran the typed file. A path that leads nowhere here is the end of a path."""
        if os.path.exists(self.typed):
            paths = (os.path.abspath(self.typed), os.path.realpath(self.typed))
            return {dag.cluster for dag in dags if dag.path in paths}
        ending = os.path.join(os.sep, os.path.normpath(self.typed))
        return {dag.cluster for dag in dags if dag.path.endswith(ending)}


def _dags(ads: Iterable[Ad]) -> list[_Dag]:
    return [
        _Dag(
            integer(ad, "ClusterId"),
            integer(ad, "DAGManJobId"),
            os.path.normpath((text(ad, "UserLog") or "").removesuffix(".dagman.log")),
        )
        for ad in ads
    ]


def _of_clusters(clusters: set[int | None], dags: Collection[_Dag]) -> str:
    """A constraint for these clusters, and for all the nodes of those that are DAGs."""
    clusters = clusters - {None}
    while inner := {dag.cluster for dag in dags if dag.outer_cluster in clusters} - clusters - {None}:
        clusters |= inner
    listed = ", ".join(sorted(map(str, clusters)))
    return f"member(ClusterId, {{{listed}}}) || member(DAGManJobId, {{{listed}}})"
