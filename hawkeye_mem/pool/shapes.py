"""Idle jobs that ask the same of a machine, so that only one of each shape need be examined."""

from __future__ import annotations

import collections
import re
from typing import NamedTuple

from hawkeye_mem.base.progress import with_progress
from hawkeye_mem.pool.bindings import Ad, integer, text
from hawkeye_mem.pool.jobs import IDLE, job_id
from hawkeye_mem.pool.obstacles import slot_names_in
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of

MOST_SHAPES = 40
_NAMES_THE_JOB = re.compile(r"\b(ProcId|ClusterId|DAGNodeName)\b", re.IGNORECASE)
_OWN_NAMES = ("ClusterId", "ProcId", "DAGNodeName")
# The schedd adds whatever these refer to.
_SHAPE_NAMES = (
    *("Requirements", "RequestMemory", "RequestCpus", "RequestDisk", "RequestGPUs"),
    *("User", "JobUniverse", "JobPrio", "NumJobStarts"),
)


class Member(NamedTuple):
    id: str
    dag_node: str | None


def idle_shapes(schedd: Schedd, wanted: str) -> list[tuple[Ad | None, list[Member]]]:
    """For each shape, its first job's whole ad and its members. Only MOST_SHAPES shapes get an ad."""
    members = collections.defaultdict(list)
    requests_mib = {}
    idle = all_of(wanted, f"JobStatus == {IDLE}")
    # Once a job has been through a negotiation, it lists what the machines' policies read.
    listed = schedd.queue(all_of(idle, "isString(AutoClusterAttrs)"), ["AutoClusterAttrs"], limit=1)
    significant = re.findall(r"\w+", text(listed[0], "AutoClusterAttrs") or "") if listed else []
    ads = schedd.queue(idle, sorted({*_OWN_NAMES, *_SHAPE_NAMES, *significant}))
    for ad in with_progress(ads, "sorting idle jobs"):
        member = Member(job_id(ad), text(ad, "DAGNodeName"))
        request_mib = integer(ad, "RequestMemory") or 0
        key = _key(ad, request_mib)
        if key not in members and _NAMES_THE_JOB.search(key):
            key += member.id
        requests_mib[key] = request_mib
        members[key].append(member)

    # The commonest shapes, and the largest, since those are the ones that may never run.
    commonest = sorted(members, key=lambda key: -len(members[key]))[: MOST_SHAPES // 2]
    largest = sorted(members, key=lambda key: -requests_mib[key])
    chosen = list(dict.fromkeys([*commonest, *largest]))[:MOST_SHAPES]
    ids = (members[key][0].id.split(".") for key in chosen)
    firsts = " || ".join(f"(ClusterId == {cluster} && ProcId == {proc})" for cluster, proc in ids)
    whole = {job_id(ad): ad for ad in schedd.queue(firsts or "false")}
    for ad in whole.values():
        ad["JobStatus"] = IDLE  # it may have started since
    return [(whole.get(each[0].id), each) for each in members.values()]


def _key(ad: Ad, request_mib: int) -> str:
    """Text that is equal for jobs of one shape. This spoils the ad."""
    if not slot_names_in(ad, "RequestMemory"):
        ad["RequestMemory"] = float(request_mib)  # which, unlike an integer, can have any size
    for name in (*_OWN_NAMES, "ServerTime"):
        if name in ad:
            del ad[name]
    return repr(ad)
