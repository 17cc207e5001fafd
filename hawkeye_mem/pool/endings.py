"""Whether memory ended a run, and by which means. Every command goes by this."""

from __future__ import annotations

import re
import time

from hawkeye_mem.base import reruns
from hawkeye_mem.base.holds import (
    EVICTED_BY_US,
    MEMORY_WORDS,
    NODE_POLICY,
    OUT_OF_RESOURCES,
    SCHEDDS_RULES,
    Hold,
    MemoryStop,
)
from hawkeye_mem.pool.bindings import Ad, evaluate, flag, integer, is_expression, text

_SIGKILL = 9
_HIGH_SHARE = 0.8  # sites act a little short of the limit, at which the kernel would
RESTART_WORDS = re.compile(reruns.RESTART_NAMES, re.IGNORECASE)
_NODE_KILLS = ("not found at execution machine", "node is out of memory")
_CODES = ", ".join(map(str, (*SCHEDDS_RULES, NODE_POLICY, OUT_OF_RESOURCES)))
HELD_BY_A_RULE = f"member(HoldReasonCode, {{{_CODES}}})"  # no other hold can be for memory
_AT_A_CHECKPOINT = 1025  # a VacateReasonCode


def killed(ad: Ad) -> MemoryStop | None:
    """KILLED if SIGKILL ended the job, or a program under the job's shell."""
    by_signal = flag(ad, "ExitBySignal") and integer(ad, "ExitSignal") == _SIGKILL
    return MemoryStop.KILLED if by_signal or integer(ad, "ExitCode") == 128 + _SIGKILL else None


def held(ad: Ad, prefix: str, request_mib: int) -> MemoryStop | None:
    """How memory caused a hold, if it did. `prefix` is HoldReason, LastHoldReason or VacateReason."""
    reason = text(ad, prefix) or ""
    code = integer(ad, prefix + "Code")
    if stop := Hold(code, integer(ad, prefix + "SubCode"), reason).stop(_was_high(ad, request_mib)):
        return stop
    if code not in (*SCHEDDS_RULES, NODE_POLICY) or EVICTED_BY_US in reason:
        return None
    # A periodic rule vacates the job, and that can end in SIGKILL too.
    is_on_exit = "periodic" not in reason.lower() and integer(ad, "VacateReasonCode") is None
    return killed(ad) if "OnExitHold" in reason or (is_on_exit and code in SCHEDDS_RULES) else None


def removed(ad: Ad, request_mib: int) -> MemoryStop | None:
    """SITE_REMOVAL if a rule on memory removed the job."""
    reason = text(ad, "RemoveReason") or ""
    is_for_memory = "via condor_rm" not in reason and MEMORY_WORDS.search(reason)
    return MemoryStop.SITE_REMOVAL if is_for_memory and _was_high(ad, request_mib) else None


def eviction(ad: Ad) -> str:
    """The reason for which we evicted the job. Empty if we did not, or if HTCondor kept no reason."""
    return (text(ad, "VacateReason") or "").partition(f"{EVICTED_BY_US}: ")[2]


def was_requeued(ad: Ad) -> bool:
    """Whether the run ended as it does when the kernel kills a job to save the node."""
    # The kernel takes the starter too, or the starter says that the node ran out.
    reason = text(ad, "VacateReason") or ""
    return bool(reason) and any(words in reason for words in _NODE_KILLS)


def was_requeued_at_a_checkpoint(ad: Ad) -> bool:
    return integer(ad, "VacateReasonCode") == _AT_A_CHECKPOINT


def is_stranded(ad: Ad) -> bool:
    """Whether the job's own requirements forbid another run."""
    if not is_expression(ad, "Requirements") or not RESTART_WORDS.search(repr(ad.lookup("Requirements"))):
        return False
    return reruns.judge([repr(ad)], int(time.time()), evaluate)[0].is_stranded


def _was_high(ad: Ad, request_mib: int) -> bool:
    """Whether the job was seen near its request, or above it."""
    # The schedd's rules read a figure that is rounded up by as much as a quarter, which the share allows for.
    rounded_kib = integer(ad, "ResidentSetSize") or 1024 * (integer(ad, "MemoryUsage") or 0)
    raw_kib = integer(ad, "ResidentSetSize_RAW") or rounded_kib
    return raw_kib > _HIGH_SHARE * 1024 * request_mib
