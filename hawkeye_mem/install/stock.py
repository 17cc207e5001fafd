"""The memory that this node's slots would have under stock HTCondor, with nothing raised for lending."""

from collections.abc import Mapping

RAISE = 4  # a node that lends has this many times its stock memory
ATTRIBUTE = "HawkeyeMemStockMB"
CONFIG_NAMES = (ATTRIBUTE, "MEMORY", "RESERVED_MEMORY")


def stock_mib(config: Mapping[str, str], ram_mib: int) -> int:
    """The site's own MEMORY, or RAM if that is less, minus RESERVED_MEMORY.

    Our file has HTCondor work it out, since both can be any expression. Without it, only numbers are read.
    """
    computed_mib, memory_mib, reserved_mib = (_whole(config, name) for name in CONFIG_NAMES)
    return computed_mib or max(0, min(memory_mib or ram_mib, ram_mib) - reserved_mib)


def _whole(config: Mapping[str, str], name: str) -> int:
    text = config.get(name.upper(), "").partition("//")[0].strip()
    return int(text) if text.isdecimal() else 0
