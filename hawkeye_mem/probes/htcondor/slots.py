"""Slot ads, as `condor_status` prints them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping, Sequence

import attr

from hawkeye_mem.base.policy import RAISE
from hawkeye_mem.knobs import EVICT_RANK, LEND_FROM
from hawkeye_mem.probes.files import number
from hawkeye_mem.sample import MAX_SLOTS, JobFacts, Kind, Published, Slot

Ad = Mapping[str, str]  # each value as ClassAd text


def _as_they_are(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


# What we ask for: a name, and the expression that the startd's ad gives it.
SLOT_COLUMNS = {
    **_as_they_are("Name SlotType SlotID DSlotId BackfillSlot State Activity Draining"),
    **_as_they_are("Memory Cpus JobId JobStart KeyboardIdle SlotTypeID IsDataSlot"),
    **_as_they_are("EnteredCurrentActivity HawkeyeMemSiteSuspends"),
    "RequestMemory": "int(RequestMemory)",  # it comes from the job, so it could be any text
    "HasRecheck": 'regexp("HawkeyeMemAdmits",strcat(unparse(Requirements),unparse(Start)))'
    '&&(SlotType=="Dynamic"||regexp("evalInEachContext",unparse(HawkeyeMemAdmits),"i"))',
    "Closed": 'unparse(Requirements)=="false"',
    "StockMB": "HawkeyeMemRaise>1?TotalSlotMemory:undefined",  # where the guard has replaced Memory
    "RefusesAll": "Start=?=false",
}
PUBLISHED_COLUMNS = {
    **_as_they_are("HawkeyeMemFresh HawkeyeMemVersion HawkeyeMemModes HawkeyeMemFault AvailMemPerSlot"),
    **_as_they_are(
        "MemoryStarved MemoryReason MemoryStateSince MemoryLentMB MemoryEvictions MemoryPausedJobs"
    ),
}
_SITES_COLUMNS = {"JobEvictRank": EVICT_RANK, "JobMayLend": LEND_FROM}
_KINDS = {kind.value: kind for kind in Kind}


def parse_table(lines: Iterable[str], names: Iterable[str]) -> list[Ad]:
    """The ads in the output of `condor_status -af:tV`."""
    # Most values repeat in every row, and a copy of each would add a MiB to the sampler.
    return [dict(zip(names, map(sys.intern, line.split("\t")))) for line in lines if line]


def slots_in(ads: Iterable[Ad], known: Iterable[Slot] = ()) -> tuple[Slot, ...]:
    """The `known` slots and those of the ads, in order. An ad replaces the known slot of its name."""
    by_name = {slot.name: slot for slot in (*known, *map(_slot, ads)) if slot}
    slots = sorted(by_name.values(), key=lambda slot: (slot.slot_id, slot.dynamic_id))
    claims = [slot for slot in slots if slot.claimed]
    slots = [_with_total(slot, claims) if slot.kind is Kind.PARTITIONABLE else slot for slot in slots]
    largest_mib = max((slot.total_mib for slot in slots), default=0)
    return tuple(_with_rerun_within(largest_mib, slot) for slot in slots)


def _with_rerun_within(largest_mib: int, slot: Slot) -> Slot:
    """The slot, with its job marked as unable to run again if its next request passes `largest_mib`."""
    # A request may grow with each run. This node cannot know that any other node is larger.
    if slot.job and (slot.job.next_request_mib or 0) > largest_mib:
        return attr.evolve(slot, job=attr.evolve(slot.job, can_run_again=False))
    return slot


def _with_total(parent: Slot, claims: Sequence[Slot]) -> Slot:
    """The partitionable slot with its total and its unclaimed memory, both worked out from the claims."""
    own = [slot for slot in claims if slot.slot_id == parent.slot_id]
    if parent.raised_mib:  # its Memory is then our own figure
        return attr.evolve(parent, memory_mib=parent.total_mib - sum(slot.memory_mib for slot in own))
    primary = [slot for slot in claims if parent.backfill and not slot.backfill]
    return attr.evolve(parent, total_mib=parent.memory_mib + sum(slot.memory_mib for slot in own + primary))


def published_in(ads: Sequence[Ad]) -> Published | None:
    fresh = [ad for ad in ads if switch(ad, "HawkeyeMemFresh")]
    if not fresh:
        return None
    rooms = {slot_name(ad): integer(ad, "AvailMemPerSlot") for ad in fresh}
    modes = (string(fresh[0], "HawkeyeMemModes") or "").split()
    return Published(
        rooms_mib={name: room for name, room in rooms.items() if room is not None},
        starved=switch(fresh[0], "MemoryStarved"),
        reason=string(fresh[0], "MemoryReason") or "",
        since_s=integer(fresh[0], "MemoryStateSince"),
        version=string(fresh[0], "HawkeyeMemVersion"),
        lent_mib=integer(fresh[0], "MemoryLentMB"),
        evictions=integer(fresh[0], "MemoryEvictions"),
        unasked="unasked" in modes,
        wakes="wake" in modes,
        closing="closing" in modes,
        fault=string(fresh[0], "HawkeyeMemFault") or "",
        paused_jobs=integer(fresh[0], "MemoryPausedJobs") or 0,
    )


def slot_name(ad: Ad) -> str:
    name, at, _ = (string(ad, "Name") or "").partition("@")
    return name if at else f"slot{integer(ad, 'SlotID')}"  # a lone slot can be named after its host


def string(ad: Ad, name: str) -> str | None:
    text = ad.get(name, "").strip()
    return text[1:-1].replace('\\"', '"') if text.startswith('"') else None


def integer(ad: Ad, name: str) -> int | None:
    return number(ad.get(name, ""))


def switch(ad: Ad, name: str) -> bool | None:
    return {"true": True, "false": False}.get(ad.get(name, "").strip())


def _slot(ad: Ad) -> Slot | None:
    kind = _KINDS.get(string(ad, "SlotType") or "")
    slot_id, memory_mib = integer(ad, "SlotID"), integer(ad, "Memory")
    if kind is Kind.PARTITIONABLE and ad.get("Memory", "").startswith("-"):
        memory_mib = 0  # a backfill slot, overdrawn by primary claims
    dynamic_id = (integer(ad, "DSlotId") or 0) if kind is Kind.DYNAMIC else 0
    if kind is None or memory_mib is None or not slot_id or max(slot_id, dynamic_id) > MAX_SLOTS:
        return None
    if kind is Kind.DYNAMIC and not dynamic_id:
        return None
    stock_mib = integer(ad, "StockMB") if kind is Kind.PARTITIONABLE else None
    running = string(ad, "Activity") in ("Busy", "Suspended", "Retiring", "Vacating", "Killing")
    return Slot(
        name=slot_name(ad),
        kind=kind,
        slot_id=slot_id,
        memory_mib=memory_mib,
        total_mib=stock_mib or memory_mib,
        state=string(ad, "State") or "Unclaimed",
        running=running and kind is not Kind.PARTITIONABLE and string(ad, "State") != "Backfill",
        dynamic_id=dynamic_id,
        backfill=bool(switch(ad, "BackfillSlot")),
        job_id=string(ad, "JobId") if running else None,
        job_start_s=integer(ad, "JobStart") if running else None,
        request_mib=integer(ad, "RequestMemory"),
        keyboard_idle_s=integer(ad, "KeyboardIdle"),
        has_recheck=switch(ad, "HasRecheck"),
        draining=bool(switch(ad, "Draining")),
        closed=bool(switch(ad, "Closed")),
        cpus=integer(ad, "Cpus"),
        job=_job_facts(ad) if running and "JobIsParallel" in ad else None,
        raised_mib=stock_mib and RAISE * stock_mib,
        start_is_false=bool(switch(ad, "RefusesAll")),
        holds_data=bool(switch(ad, "IsDataSlot")),
        is_suspended=string(ad, "Activity") == "Suspended",
        site_suspends=bool(switch(ad, "HawkeyeMemSiteSuspends")),
        type_id=integer(ad, "SlotTypeID"),
    )


def _job_facts(ad: Ad) -> JobFacts:
    rank = ad.get("JobEvictRank", "").strip()
    return JobFacts(
        request_mib=integer(ad, "JobRequestMB"),
        parallel=bool(switch(ad, "JobIsParallel")),
        can_run_again=not switch(ad, "JobRunsOnce"),
        earlier_runs=integer(ad, "JobEarlierRuns") or 0,
        next_request_mib=integer(ad, "JobNextRequestMB"),
        is_timed=bool(switch(ad, "JobIsTimed")),
        can_pause=switch(ad, "JobCanPause") is not False,
        gpus=integer(ad, "JobGpus") or 0,
        nice=bool(switch(ad, "JobIsNice")),
        interactive=bool(switch(ad, "JobIsInteractive")),
        checkpoint_s=integer(ad, "JobCheckpointTime"),
        evict_rank=float(rank) if re.fullmatch(r"-?[0-9.]+(e[-+][0-9]+)?", rank, re.IGNORECASE) else 0,
        may_lend=switch(ad, "JobMayLend") is not False,
        bad_knobs=tuple(knob for name, knob in _SITES_COLUMNS.items() if ad.get(name, "").strip() == "error"),
    )
