"""Our knobs beside the facts about the site, and what follows from the two together."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

import attr

from hawkeye_mem.base.policy import EVICT, LEND, PAUSE, BrokenPolicy
from hawkeye_mem.base.text import printable
from hawkeye_mem.knobs import Knobs, read_knobs

KEYBOARD_SLOTS = "SLOTS_CONNECTED_TO_KEYBOARD"
UNREAD = "the knobs cannot be read"  # how Site.unread begins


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
    survives_drain: bool = False  # a drain leaves the re-check in place
    sends_recheck: bool = False  # each dynamic slot's ad has the re-check, as on older releases
    raises_memory: bool = False  # the startd gets a raised MEMORY at its next start
    lifts_swap_ban: bool = False  # jobs may swap only because our file says so
    wakes: bool = False  # the startd lets the sampler make it look at its policy at once

    def allows(self, policy: str) -> bool:
        """Whether nothing in the site's configuration has broken that policy."""
        return all(broken.policy != policy for broken in self.broken_policies)

    @property
    def startd_lag_s(self) -> int:
        """The time from an ad that names a job, until the startd acts on it."""
        return 1 if self.wakes else self.polling_s


@attr.frozen
class Settings:
    """A property such as `evicts` is true if the policy is switched on and also works here."""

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
        # We lend only what an eviction can take back.
        return self.knobs.overcommit and self.evicts and self.site.allows(LEND)

    @property
    def problems(self) -> tuple[str, ...]:
        """What is wrong with the knobs, as sentences."""
        if self.site.unread:
            return (self.site.unread,)
        return (
            *self.knobs.mistakes,
            *(f"{printable(name, 60)} is not a knob" for name in self.knobs.unknown),
        )


def plain_integer(text: str) -> int | None:
    """The value of a knob that needs no evaluator: a whole number, true as 1, or false as 0. Else None."""
    word = text.partition("//")[0].strip().lower()
    if word in ("true", "false"):
        return int(word == "true")
    # One product is understood too, since HTCondor's desktop policy spells "all slots" as 1024*1024.
    match = re.fullmatch(r"(-?[0-9]{1,18})(?:\s*\*\s*([0-9]{1,9}))?", word)
    return int(match[1]) * int(match[2] or 1) if match else None


def read_settings(
    config: Mapping[str, str],
    ram_mib: int | None = None,
    parses: Callable[[str], bool] = bool,
    evaluate_knob: Callable[[str], int | None] = plain_integer,
) -> Settings:
    """Our knobs, and those facts about the site that are numbers in its configuration."""

    def number(name: str) -> int:
        return max(0, evaluate_knob(config.get(name, "")) or 0)

    slot_counts = (number(name) for name in config if name.startswith("NUM_SLOTS_TYPE_"))
    site = Site(
        keyboard_slots=number(KEYBOARD_SLOTS),
        polling_s=number("POLLING_INTERVAL") or 5,
        reserved_mib=number("RESERVED_MEMORY"),
        slot_counts=tuple(str(count) for count in slot_counts if count),
    )
    return Settings(read_knobs(config, ram_mib, parses), site)
