"""Our knobs beside the facts about the site, and what follows from the two together."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

import attr

from hawkeye_mem.base.policy import EVICT, PAUSE, BrokenPolicy
from hawkeye_mem.base.text import printable
from hawkeye_mem.knobs import Knobs, read_knobs

KEYBOARD_SLOTS = "SLOTS_CONNECTED_TO_KEYBOARD"


@attr.frozen
class Site:
    """What HTCondor's version and the site's files allow."""

    keyboard_slots: int = 0  # KeyboardIdle is real up to this SlotID
    polling_s: int = 5  # how often the startd looks at its policy
    reserved_mib: int = 0  # RESERVED_MEMORY
    slot_counts: tuple[str, ...] = ()  # NUM_SLOTS_TYPE_n, for each type that is in use
    unread: str | None = None  # why the configuration could not be read
    stale_note: str | None = None  # why this release can make a good sample look stale
    broken_policies: tuple[BrokenPolicy, ...] = ()
    gives_reason: bool = False  # an eviction can tell the job why
    survives_drain: bool = False  # the re-check does
    sends_recheck: bool = False  # with every dynamic slot's ad, which older releases do
    raises_memory: bool = False  # for lending, at the startd's next start
    lifts_swap_ban: bool = False  # jobs may swap only because our file says so
    wakes: bool = False  # the startd lets the sampler make it look at its policy at once

    def allows(self, policy: str) -> bool:
        return all(broken.policy != policy for broken in self.broken_policies)

    @property
    def startd_lag_s(self) -> int:
        """From an ad that names a job, until the startd acts."""
        return 1 if self.wakes else self.polling_s


@attr.frozen
class Settings:
    knobs: Knobs = Knobs()
    site: Site = Site()

    @property
    def evicts(self) -> bool:
        return self.knobs.evicts and self.site.allows(EVICT)

    @property
    def pauses(self) -> bool:
        return self.knobs.pause and self.evicts and self.site.allows(PAUSE)

    @property
    def lends(self) -> bool:
        """Only what can be taken back is lent."""
        return self.knobs.overcommit and self.evicts

    @property
    def problems(self) -> tuple[str, ...]:
        if self.site.unread:
            return (self.site.unread,)
        return (
            *self.knobs.mistakes,
            *(f"{printable(name, 60)} is not a knob" for name in self.knobs.unknown),
        )


def read_settings(
    config: Mapping[str, str], ram_mib: int | None = None, parses: Callable[[str], bool] = bool
) -> Settings:
    """With those facts about the site that are plain values in its configuration."""
    slot_counts = [count for name, count in config.items() if name.startswith("NUM_SLOTS_TYPE_")]
    site = Site(
        keyboard_slots=_product(config.get(KEYBOARD_SLOTS, "")),
        polling_s=_product(config.get("POLLING_INTERVAL", "")) or 5,
        reserved_mib=_product(config.get("RESERVED_MEMORY", "")),
        slot_counts=tuple(count for count in slot_counts if count not in ("", "0")),
    )
    return Settings(read_knobs(config, ram_mib, parses), site)


def _product(text: str) -> int:
    """HTCondor's desktop policy spells "all slots" as `1024*1024`."""
    match = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:\*\s*([0-9]{1,9})\s*)?", text)
    return int(match[1]) * int(match[2] or 1) if match else 0
