"""Idle jobs that ask the same of a machine, so that only one of each shape need be examined."""

from __future__ import annotations

import collections
from typing import NamedTuple

from hawkeye_mem.pool.bindings import Ad, integer, text
from hawkeye_mem.pool.schedd import IDLE, Schedd
from hawkeye_mem.pool.selection import all_of

MOST_SHAPES = 40
_OWN_NAMES = ("ClusterId", "ProcId", "DAGNodeName")
# The schedd adds whatever these refer to. AutoClusterId stands for what the machines' policies read.
_SHAPE_NAMES = (
    *("Requirements", "RequestMemory", "RequestCpus", "RequestDisk", "RequestGPUs"),
    *("AutoClusterId", "User", "JobUniverse", "JobPrio", "NumJobStarts"),
)


class Member(NamedTuple):
    id: str
    dag_node: str | None


class Shape(NamedTuple):
    ad: Ad | None  # the first member's whole ad; None past MOST_SHAPES
    members: list[Member]


def idle_shapes(schedd: Schedd, wanted: str) -> list[Shape]:
    members = collections.defaultdict(list)
    requests_mib = {}
    for ad in schedd.queue(all_of(wanted, f"JobStatus == {IDLE}"), (*_OWN_NAMES, *_SHAPE_NAMES)):
        member = Member(_id(ad), text(ad, "DAGNodeName"))
        for name in _OWN_NAMES[: 3 if member.dag_node else 2]:
            del ad[name]
        key = repr(ad)
        if "procid" in key.lower() or "clusterid" in key.lower().replace("autoclusterid", ""):
            key += member.id
        if key not in members:
            requests_mib[key] = integer(ad, "RequestMemory") or 0
        members[key].append(member)

    # The commonest shapes, and the largest, since those are the ones that may never run.
    commonest = sorted(members, key=lambda key: -len(members[key]))[: MOST_SHAPES // 2]
    largest = sorted(members, key=lambda key: -requests_mib[key])
    chosen = list(dict.fromkeys([*commonest, *largest]))[:MOST_SHAPES]
    ids = (members[key][0].id.split(".") for key in chosen)
    firsts = " || ".join(f"(ClusterId == {cluster} && ProcId == {proc})" for cluster, proc in ids)
    whole = {_id(ad): ad for ad in (schedd.queue(all_of(firsts, f"JobStatus == {IDLE}")) if chosen else ())}
    return [Shape(whole.get(each[0].id), each) for each in members.values()]


def _id(ad: Ad) -> str:
    return f"{ad['ClusterId']}.{ad['ProcId']}"
