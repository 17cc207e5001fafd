"""HTCondor's Python bindings, and reading values from ads that anyone may have written."""

from __future__ import annotations

import json
import math
import warnings
from typing import Any

from hawkeye_mem.base.errors import Failure

try:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about a missing configuration, which -pool does without
        import classad2
        import htcondor2
except ImportError:
    raise Failure(
        "this command needs HTCondor's Python bindings htcondor2, which HTCondor 23.0 lacks: install "
        "python3-condor 23.9 or later, or in a virtual environment: pip install . 'htcondor<24'"
    ) from None

__all__ = ["Ad", "classad2", "flag", "htcondor2", "integer", "parse_row", "real", "text"]

Ad = Any  # a classad2.ClassAd; the bindings carry no types


class _Row:
    """A line of `condor_history -jsonl` that reads like an ad, and costs less to parse."""

    def __init__(self, line: str) -> None:
        self._line = line
        self._values = {name.lower(): value for name, value in json.loads(line, strict=False).items()}

    def __getitem__(self, name: str) -> object:
        value = self._values.get(name.lower())
        if isinstance(value, str) and value.startswith("/Expr("):
            return classad2.parseOne(self._line, classad2.Parser.JSON).eval(name)
        return value


def parse_row(line: str) -> Ad:
    try:
        return _Row(line)
    except ValueError:  # HTCondor writes some values, such as infinity, that are not JSON
        return classad2.parseOne(line, classad2.Parser.JSON)


def _value(ad: Ad, name: str) -> object:
    try:
        value = ad[name]  # for a literal, a fifth of the cost of eval
        return ad.eval(name) if isinstance(value, classad2.ExprTree) else value
    except (KeyError, UnicodeDecodeError):
        return None


# Each gives None for a value that is missing, undefined or of another type.


def integer(ad: Ad, name: str) -> int | None:
    value = real(ad, name)
    return None if value is None else int(value)


def real(ad: Ad, name: str) -> float | None:
    value: Any = _value(ad, name)
    # The exact type, since both bool and classad2.Value are kinds of int.
    return value if type(value) in (int, float) and 0 <= value < math.inf else None


def flag(ad: Ad, name: str) -> bool | None:
    value = _value(ad, name)
    return value if isinstance(value, bool) else None


def text(ad: Ad, name: str) -> str | None:
    value = _value(ad, name)
    return value if isinstance(value, str) else None
