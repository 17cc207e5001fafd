"""Read sizes, times and switches as people type them. Each parser raises ValueError with the cure."""

from __future__ import annotations

import re

import attr

_QUANTITY = re.compile(r"\+?([0-9]{1,15}\.?[0-9]{0,15}|\.[0-9]{1,15})\s*([a-z%]*)")
_MIB_PER_UNIT = {"": 1.0} | {
    spelling: 1024.0**power
    for power, prefix in enumerate(("kilo", "mega", "giga", "tera"), start=-1)
    for spelling in (*(prefix[0] + end for end in ("", "b", "i", "ib")), prefix + "byte", prefix + "bytes")
}
_SECONDS_PER_UNIT = {
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
}
YES = ("true", "t", "yes", "y", "on", "1")
_NO = ("false", "f", "no", "n", "off", "0")


@attr.frozen
class Size:
    """An amount of memory, or a share of the machine's."""

    mib: float = 0
    percent: float = 0

    def of(self, total_mib: int) -> int:
        return round(self.mib + total_mib * self.percent / 100)


def bare(text: str) -> str:
    """Lower case, without the spaces and the pair of quotes around it."""
    text = text.strip().lower()
    quoted = len(text) >= 2 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].strip() if quoted else text


def _quantity(text: str, expected: str) -> tuple[float, str]:
    if re.search("[0-9],[0-9]", text):
        raise ValueError("a comma in a number is ambiguous: write 1500 or 1.5")
    match = _QUANTITY.fullmatch(bare(text))
    if not match:
        raise ValueError(expected)
    return float(match[1]), match[2]


def size(text: str) -> Size:
    expected = "expected a size such as 512, 2 GB or 5%"
    number, unit = _quantity(text, expected)
    if unit in ("%", "percent") and number <= 100:
        return Size(percent=number)
    if unit in _MIB_PER_UNIT:
        return Size(mib=number * _MIB_PER_UNIT[unit])
    raise ValueError(expected)


def seconds(text: str, least_s: int = 0, most_s: int = 86400) -> float:
    expected = f"expected {least_s} to {most_s} seconds"
    number, unit = _quantity(text, expected)
    if unit not in _SECONDS_PER_UNIT or not least_s <= number * _SECONDS_PER_UNIT[unit] <= most_s:
        raise ValueError(expected)
    return number * _SECONDS_PER_UNIT[unit]


def switch(text: str) -> bool:
    if bare(text) not in YES + _NO:
        raise ValueError("expected true or false")
    return bare(text) in YES


def factor(text: str) -> float | None:
    """A multiple of at least 1, or None for "off"."""
    if bare(text) in (*_NO, "0.0", "none", "never", "undefined"):
        return None
    expected = "expected off, or a multiple from 1 to 1000"
    number, unit = _quantity(text, expected)
    number /= 100 if unit == "%" else 1
    if unit not in ("", "x", "%") or not 1 <= number <= 1000:
        raise ValueError(expected)
    return number
