"""Slot ads from the collector, in batches of bounded size."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Iterator, Sequence

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.progress import waiting
from hawkeye_mem.pool.bindings import Ad, classad2, htcondor2, integer, text, unreachable
from hawkeye_mem.pool.selection import all_of

# A parsed slot takes 30 KiB, with the expressions behind its START. Each batch costs the collector a scan.
BATCH_SLOTS = 2000
_BRIEF_SLOTS_PER_SLOT = 5  # this many slots that are read in brief take the memory of one whole slot
NOT_DYNAMIC = "DynamicSlot =!= true"
FIRST_SLOT = f"SlotID == 1 && {NOT_DYNAMIC}"  # one ad for each machine
# A machine's static slots are many and much alike, so most of them are read only in brief.
STATIC = '(SlotType =?= "Static" && isString(Name) && TotalSlots > 2) =?= true'
_MACHINE = '(isString(Machine) ? Machine : "")'
_ASKING = "asking the collector"


class Collector:
    """The collector of the named pool, or of this machine's pool."""

    def __init__(self, pool: str | None) -> None:
        self.name = pool or htcondor2.param.get("COLLECTOR_HOST")
        if not self.name:
            raise Failure("no collector is configured on this machine: name one with -pool")
        self._handle = htcondor2.Collector(pool) if pool else htcondor2.Collector()
        self._activity = _ASKING

    def query(self, constraint: str, names: Sequence[str], kind: str = "Startd") -> list[Ad]:
        """The matching ads, with these attributes and all that their expressions refer to."""
        try:
            with waiting(self._activity):
                return list(self._handle.query(getattr(htcondor2.AdType, kind), constraint, list(names)))
        except Exception:  # the bindings' exception for this differs by version
            raise unreachable(f"the collector at {self.name}") from None

    def parts(self, constraint: str) -> Iterator[str]:
        """Constraints that together cover the static and partitionable slots, each for whole machines."""
        batches = self._batches()
        try:
            for number, batch in enumerate(batches, start=1):
                self._activity = f"reading slots: part {number} of {len(batches)}"
                yield all_of(NOT_DYNAMIC, batch, constraint)
        finally:
            self._activity = _ASKING

    def whole(self, part: str, static_slots: Iterable[Ad], names: Sequence[str]) -> dict[str, list[Ad]]:
        """The slots of a part, by machine: the given static slots, and every slot that is not STATIC."""
        chosen = among(text(slot, "Name") for slot in static_slots)
        return self.by_machine(all_of(part, f"!({STATIC}) || {chosen}"), names)

    def by_machine(self, constraint: str, names: Sequence[str]) -> dict[str, list[Ad]]:
        machines: dict[str, list[Ad]] = collections.defaultdict(list)
        for ad in self.query(constraint, ["Name", *names]):
            machines[startd_name(ad)].append(ad)
        return machines

    def machine_names(self, constraint: str) -> set[str]:
        """The names of the machines that have a matching slot."""
        return set(self.by_machine(constraint, ()))

    def _batches(self) -> list[str]:
        """A constraint for each range of machine names."""
        # The bindings hold a whole answer in memory, and cannot page.
        first_slots = self.query(FIRST_SLOT, ["Machine", "TotalSlots", "SlotType"])
        sizes = sorted(
            (name.lower(), _weight(ad))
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


def _weight(first_slot: Ad) -> int:
    """The memory that reading a machine takes, in whole slots."""
    if text(first_slot, "SlotType") == "Partitionable":
        return 1
    return 1 + (integer(first_slot, "TotalSlots") or 0) // _BRIEF_SLOTS_PER_SLOT


def ask(pool: str | None, constraint: str, names: Sequence[str]) -> dict[str, list[Ad]]:
    """Slots by machine, or none if the collector is down."""
    try:
        return Collector(pool).by_machine(constraint, names)
    except Failure:  # the schedd alone still gives an answer
        return {}


def startd_name(ad: Ad) -> str:
    """The name of the slot's machine. Several glideins on one host are several machines."""
    name = text(ad, "Name") or "(unnamed)"
    return name.partition("@")[2] or name


def among(names: Iterable[str | None], attribute: str = "Name") -> str:
    """A constraint that is true where the attribute is one of these names."""
    # A daemon finds a name in a record without a search, which it would need for a list.
    return f"{classad2.ClassAd(dict.fromkeys(filter(None, names), True))!r}[{attribute}] =?= true"
