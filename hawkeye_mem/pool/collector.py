"""Slot ads from the collector, in batches of bounded size."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator, Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.progress import show_progress
from hawkeye_mem.pool.bindings import Ad, classad2, htcondor2, integer, text, unreachable
from hawkeye_mem.pool.selection import all_of

# A parsed slot takes 15 KiB, with the expressions behind its START. Each batch costs the collector a scan.
BATCH_SLOTS = 16_000
NOT_DYNAMIC = "DynamicSlot =!= true"
FIRST_SLOT = f"SlotID == 1 && {NOT_DYNAMIC}"  # one ad for each machine
# A machine's static slots are many and much alike, so most of them are read only in brief.
STATIC = '(SlotType =?= "Static" && isString(Name) && TotalSlots > 2) =?= true'
_MACHINE = '(isString(Machine) ? Machine : "")'


class Collector:
    def __init__(self, pool: str | None) -> None:
        self.name = pool or htcondor2.param.get("COLLECTOR_HOST")
        if not self.name:
            raise Failure("no collector is configured on this machine: name one with -pool")
        self._handle = htcondor2.Collector(pool) if pool else htcondor2.Collector()

    def query(self, constraint: str, names: Sequence[str], kind: str = "Startd") -> list[Ad]:
        """The collector adds to `names` whatever their expressions refer to."""
        try:
            return list(self._handle.query(getattr(htcondor2.AdType, kind), constraint, list(names)))
        except Exception:  # the bindings' exception for this differs by version
            raise unreachable(f"the collector at {self.name}") from None

    def parts(self, constraint: str) -> Iterator[str]:
        """Constraints that together cover the static and partitionable slots, each for whole machines."""
        try:
            show_progress("asking the collector")
            batches = self._batches()
            for number, batch in enumerate(batches, start=1):
                show_progress(f"reading slots: part {number} of {len(batches)}")
                yield all_of(NOT_DYNAMIC, batch, constraint)
        finally:
            show_progress("")

    def whole(self, part: str, static_slots: Iterable[Ad], names: Sequence[str]) -> dict[str, list[Ad]]:
        """By machine: these static slots, and every slot that is not read in brief."""
        chosen = among(text(slot, "Name") for slot in static_slots)
        return self.by_machine(all_of(part, f"!({STATIC}) || {chosen}"), names)

    def by_machine(self, constraint: str, names: Sequence[str]) -> dict[str, list[Ad]]:
        machines: dict[str, list[Ad]] = collections.defaultdict(list)
        for ad in self.query(constraint, ["Name", *names]):
            machines[startd_name(ad)].append(ad)
        return machines

    def _batches(self) -> list[str]:
        """Ranges of machine names. The bindings hold a whole answer in memory, and cannot page."""
        first_slots = self.query(FIRST_SLOT, ["Machine", "TotalSlots", "SlotType"])
        sizes = sorted(
            (name.lower(), 1 if text(ad, "SlotType") == "Partitionable" else integer(ad, "TotalSlots") or 1)
            for ad in first_slots
            if (name := text(ad, "Machine") or "").isascii() and name.isprintable()
        )
        starts, count = [""], 0
        for name, slots in sizes:
            if count >= BATCH_SLOTS and name > starts[-1]:
                starts.append(name)
                count = 0
            count += slots
        lower = [f"{_MACHINE} >= {classad2.quote(start)}" for start in starts]
        return [f"{low} && !({high})" for low, high in zip(lower, [*lower[1:], "false"])]


def ask(pool: str | None, constraint: str, names: Sequence[str]) -> dict[str, list[Ad]]:
    """Slots by machine, or none if the collector is down: the schedd alone still gives an answer."""
    try:
        return Collector(pool).by_machine(constraint, names)
    except Failure:
        return {}


def startd_name(ad: Ad) -> str:
    """What follows the slot's own name. Several glideins on one host are several machines."""
    name = text(ad, "Name") or "(unnamed)"
    return name.partition("@")[2] or name


def among(names: Iterable[str | None], attribute: str = "Name") -> str:
    """A constraint for just these names. The collector finds a name in a record without a search."""
    return f"{classad2.ClassAd(dict.fromkeys(filter(None, names), True))!r}[{attribute}] =?= true"
