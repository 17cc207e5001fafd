"""The startd's configuration, from its files or from the running startd."""

from __future__ import annotations

import os
from collections.abc import Mapping

from hawkeye_mem import knobs
from hawkeye_mem.base import policy
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor import site_policy, tools
from hawkeye_mem.settings import KEYBOARD_SLOTS, UNREAD

FOLDER_IS_CLOSED = f"{UNREAD} in full: the startd does not tell them, and PERSISTENT_CONFIG_DIR is closed"
_PERSISTS, _PERSISTENT_FOLDER = "ENABLE_PERSISTENT_CONFIG", "PERSISTENT_CONFIG_DIR"
_SAMPLER_NAMES = (
    *(_PERSISTS, _PERSISTENT_FOLDER),
    *(f"{knobs.PREFIX}.*", KEYBOARD_SLOTS, "CONDOR_VERSION", "LOG", "STARTD_ADDRESS_FILE"),
    *("POLLING_INTERVAL", "BASE_CGROUP", "RESERVED_MEMORY", *site_policy.CONFIG_NAMES),
)


def read_config(*more_names: str, address: str | None = None) -> dict[str, str]:
    """The expanded values of the knobs that the sampler needs, and of those that match `more_names`.

    They come from the startd at `address`. Without one, they come from the files.
    """
    return tools.as_the_startd_reads(tools.matching(_pattern(more_names), address))


def loaded_config(address: str | None, *more_names: str) -> dict[str, str] | None:
    """The same from a running startd. None if no startd runs, or if it does not answer."""
    try:
        config = read_config(*more_names, address=address) if address else {}
    except Failure:
        return None
    return config if "CONDOR_VERSION" in config else None  # every daemon has that


def read_overrides(*more_names: str, address: str | None = None) -> dict[str, str]:
    """Of the same knobs, those that are set after every file, each with its origin."""
    origins = tools.as_the_startd_reads(tools.origins(_pattern(more_names), address))
    return {name: origin for name, origin in origins.items() if origin in policy.AFTER_FILES}


def persistent_folder(config: Mapping[str, str]) -> str | None:
    """The folder in which `condor_config_val -set` stores values, if the site has one.

    For an account that cannot enter it, HTCondor's tools silently leave those values out.
    """
    folder = config.get(_PERSISTENT_FOLDER, "")
    return folder if tools.evaluate_knob(config.get(_PERSISTS, "")) and os.path.isdir(folder) else None


def _pattern(more_names: tuple[str, ...]) -> str:
    prefixes = "|".join(filter(None, ("STARTD", tools.local_name())))
    return rf"^(({prefixes})\.)?({'|'.join(_SAMPLER_NAMES + more_names)})$"
