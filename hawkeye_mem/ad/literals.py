"""Python values as ClassAd literals that the startd's cron reader takes whole."""

import math
import re
from collections.abc import Mapping
from typing import Union

Value = Union[bool, int, float, str, None]

MAX_TEXT = 500  # every slot ad carries a copy
_LARGEST_INTEGER = 2**63 - 1  # a larger one reads as 0


def plain(value: Value) -> Value:
    """The nearest value that a literal can carry."""
    if isinstance(value, str):
        # A newline drops the attribute, and HTCondor's two parsers disagree about backslashes.
        text = re.sub(r"[^ -~]", "?", value.replace("\\", "/"))
        return text if len(text) <= MAX_TEXT else text[: MAX_TEXT - 3] + "..."
    if isinstance(value, float):
        return round(value, 6) if math.isfinite(value) else None
    if value is None or isinstance(value, bool):
        return value
    return max(-_LARGEST_INTEGER, min(value, _LARGEST_INTEGER))


def literal(value: Value) -> str:
    value = plain(value)
    if value is None:
        return "undefined"
    if isinstance(value, str):
        return '"' + value.replace('"', '\\"') + '"'
    return repr(value).lower()


def pick(values: Mapping[int, Value], index: str) -> str:
    """An expression for the value at the attribute `index`, which must not pass the last key.

    A gap is undefined.
    """
    entries = [literal(values.get(position)) for position in range(1, max(values, default=1) + 1)]
    return entries[0] if len(set(entries)) == 1 else f"{{{','.join(entries)}}}[{index} - 1]"


def table(values: Mapping[int, Value], index: str) -> str:
    """The same as `pick`, but `index` may pass the last key."""
    return f"({index} <= {max(values, default=1)} ? {pick(values, index)} : undefined)"
