"""Jobs that stock HTCondor would start, and for which no node could ever offer room."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hawkeye_mem.pool.bindings import integer, is_expression, text
from hawkeye_mem.pool.jobs import IDLE, NOT_ON_A_NODE
from hawkeye_mem.pool.nodes import NodeSpec
from hawkeye_mem.pool.obstacles import slot_names_in
from hawkeye_mem.pool.schedd import Schedd
from hawkeye_mem.pool.selection import all_of

_MOST_JOBS = 100_000


class IdleRequest(NamedTuple):
    user: str
    mib: int
    asks_for_room: bool


class LargestRequests(NamedTuple):
    """The largest request that some node of the pool would start, for three kinds of job."""

    stock_mib: int  # under stock HTCondor
    plain_mib: int  # for a job that does not ask for room
    asking_mib: int  # for a job that does

    def is_oversized(self, request_mib: int, asks_for_room: bool = False) -> bool:
        """Whether only the lack of room keeps this request off every node."""
        return (self.asking_mib if asks_for_room else self.plain_mib) < request_mib <= self.stock_mib


def largest_requests(nodes: Sequence[NodeSpec], if_all_enforce: bool) -> LargestRequests:
    """The limits as they are, or as they would be if every node with hawkeye-mem enforced."""
    stock_mib = plain_mib = asking_mib = 0
    for node in nodes:
        slot = node.largest_slot
        needs_room = (if_all_enforce or "enforce" in node.modes) and not slot.takes_any_job
        stock_mib = max(stock_mib, slot.stock_mib)
        plain_mib = max(plain_mib, slot.most_room_mib if needs_room else slot.stock_mib)
        asking_mib = max(asking_mib, slot.most_room_mib)
    return LargestRequests(stock_mib, plain_mib, asking_mib)


def idle_requests(schedd: Schedd, above_mib: int, constraint: str = "true") -> Iterator[IdleRequest]:
    """The idle jobs that request more than this. A request that depends on the machine is left out."""
    is_large = f"JobStatus == {IDLE} && RequestMemory > {above_mib} && !({NOT_ON_A_NODE})"
    for ad in schedd.queue(
        all_of(constraint, is_large), ("User", "RequestMemory", "Requirements"), _MOST_JOBS
    ):
        if is_expression(ad, "RequestMemory") and _reads_the_slot(repr(ad.lookup("RequestMemory"))):
            continue
        asks = "availmemperslot" in map(str.lower, slot_names_in(ad, "Requirements"))
        yield IdleRequest(text(ad, "User") or "", integer(ad, "RequestMemory") or 0, asks)


def _reads_the_slot(expression: str) -> bool:
    # slot_names_in would also count MemoryUsage, which a job lacks until it has run.
    return "target." in expression.lower()
