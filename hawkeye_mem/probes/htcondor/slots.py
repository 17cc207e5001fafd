"""Slot ads, as `condor_status` prints them."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Mapping, Sequence

from hawkeye_mem.probes.files import number
from hawkeye_mem.sample import MAX_SLOTS, JobFacts, Kind, Published, Slot

Ad = Mapping[str, str]  # each value as ClassAd text

# What we ask for: a name, and the expression that the startd's ad gives it.
SLOT_COLUMNS = {
    **{
        name: name
        for name in (
            *("Name", "SlotType", "SlotID", "DSlotId", "BackfillSlot", "State", "Activity"),
            *("Memory", "TotalSlotMemory", "JobId", "JobStart", "KeyboardIdle"),
        )
    },
    "RequestMemory": "int(RequestMemory)",  # it comes from the job, so it could be any text
    # In either format of the configuration.
    "HasRecheck": 'regexp("HawkeyeMemAdmits.*evalInEachContext|evalInEachContext.*;",'
    'strcat(unparse(Requirements),unparse(Start),";",unparse(HawkeyeMemAdmits)),"is")',
}
PUBLISHED_COLUMNS = {
    name: name
    for name in (
        *("HawkeyeMemFresh", "HawkeyeMemVersion"),
        *("AvailMemPerSlot", "MemoryStarved", "MemoryReason", "MemoryStateSince"),
    )
}
# These come last, since an answer may end before them.
LATER_COLUMNS = {
    **{name: name for name in ("Draining", "Cpus")},
    "Closed": 'unparse(Requirements)=="false"',
}
LATER_PUBLISHED_COLUMNS = {name: name for name in ("MemoryLentMB", "MemoryEvictions", "HawkeyeMemModes")}
_KINDS = {kind.value: kind for kind in Kind}


def parse_table(text: str, names: Iterable[str]) -> list[Ad]:
    """The output of `condor_status -af:tV`."""
    # Most values repeat in every row, and a copy of each would add a MiB to the sampler.
    return [dict(zip(names, map(sys.intern, line.split("\t")))) for line in text.splitlines() if line]


def parse_long(text: str) -> list[Ad]:
    """The output of `condor_status -long`."""
    paragraphs = re.split(r"\n[ \t]*\n", text.replace("\r\n", "\n"))
    ads = (dict(re.findall(r"^(\w+) = (.*)$", paragraph, re.MULTILINE)) for paragraph in paragraphs)
    return [ad for ad in ads if ad]


def slots_in(ads: Iterable[Ad]) -> tuple[Slot, ...]:
    slots = {slot.name: slot for slot in map(_slot, ads) if slot}
    return tuple(sorted(slots.values(), key=lambda slot: (slot.slot_id, slot.dynamic_id)))


def published_in(ads: Sequence[Ad]) -> Published | None:
    fresh = [ad for ad in ads if switch(ad, "HawkeyeMemFresh")]
    if not fresh:
        return None
    offers = {slot_name(ad): integer(ad, "AvailMemPerSlot") for ad in fresh}
    return Published(
        offers_mib={name: offer for name, offer in offers.items() if offer is not None},
        starved=switch(fresh[0], "MemoryStarved"),
        reason=string(fresh[0], "MemoryReason") or "",
        since_s=integer(fresh[0], "MemoryStateSince"),
        version=string(fresh[0], "HawkeyeMemVersion"),
        lent_mib=integer(fresh[0], "MemoryLentMB"),
        evictions=integer(fresh[0], "MemoryEvictions"),
        unasked="unasked" in (string(fresh[0], "HawkeyeMemModes") or "").split(),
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
    running = string(ad, "Activity") in ("Busy", "Suspended", "Retiring", "Vacating", "Killing")
    return Slot(
        name=slot_name(ad),
        kind=kind,
        slot_id=slot_id,
        memory_mib=memory_mib,
        total_mib=max(integer(ad, "TotalSlotMemory") or 0, memory_mib),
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
        job=_job_facts(ad) if running else None,
    )


def _job_facts(ad: Ad) -> JobFacts | None:
    key, batch_key = string(ad, "JobKey"), string(ad, "JobBatchKey")
    if not key or not batch_key:
        return None
    return JobFacts(key, batch_key, integer(ad, "JobRequestMB"), bool(switch(ad, "JobIsParallel")))
