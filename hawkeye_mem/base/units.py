"""Read sizes, times and switches as people type them. Each parser raises ValueError with the cure."""

from __future__ import annotations

import re
import time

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
_SECONDS_PER_PERIOD = {
    **_SECONDS_PER_UNIT,
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "wk", "week", "weeks"), 7 * 86400),
    **dict.fromkeys(("mo", "month", "months"), 30 * 86400),
    **dict.fromkeys(("y", "yr", "year", "years"), 365 * 86400),
}
# In a ClassAd expression.
STRING, COMMENT = r'"(?:\\.|[^"\\])*"', r"//.*|/\*(?s:.*?)\*/"
_LONGEST_EXPRESSION = 4000  # a slot's ad can have a copy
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
    """The text in lower case, without the spaces and the pair of quotes around it."""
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


def period_s(text: str, now_s: float) -> int:
    """A length of time, or the time since the start of a local date."""
    expected = "expected a period such as 12h, 7d or 2 weeks, or a past date such as 2026-01-31"
    if re.fullmatch(r"[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}", bare(text)):
        length_s = now_s - time.mktime(time.strptime(bare(text), "%Y-%m-%d"))
    else:
        number, unit = _quantity(text, expected)
        if unit in ("", "m"):
            raise ValueError(f"the unit is unclear: write {number:g}d for days, or {number:g}min for minutes")
        length_s = number * _SECONDS_PER_PERIOD.get(unit, 0)
    if not 1 <= length_s <= now_s:
        raise ValueError(expected)
    return round(length_s)


def switch(text: str) -> bool:
    if bare(text) not in YES + _NO:
        raise ValueError("expected true or false")
    return bare(text) in YES


def job_expression(text: str) -> str:
    """The expression on one line, without comments. MY.X and TARGET.X both become the job's X."""
    if len(text) > _LONGEST_EXPRESSION:
        raise ValueError(f"it has over {_LONGEST_EXPRESSION:,} characters")
    if bare(text) in YES + _NO and not bare(text).isdecimal():
        return str(switch(text)).lower()
    code = re.sub(rf"({STRING})|{COMMENT}|(?<![\w.])(?i:MY|TARGET)\.", lambda match: match[1] or " ", text)
    if re.fullmatch(rf"\s*{STRING}\s*", code):
        raise ValueError("write an expression without quotes around it")
    return re.sub(r"\s*\n\s*", " ", code).strip()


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
