"""HTCondor's Python bindings, and reading values from ads that anyone may have written."""

from __future__ import annotations

import json
import math
import sys
import warnings
from collections.abc import Sequence
from typing import Any

from hawkeye_mem.base import versions
from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor.tools import has_tool, run_tool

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

__all__ = ["classad2", "htcondor2"]

Ad = Any  # a classad2.ClassAd; the bindings carry no types
_AN_EXPRESSION = classad2.ExprTree("undefined")  # a row parses its expressions only in eval


def unreachable(daemon: str) -> Failure:
    message = f"cannot reach {daemon}, or it refused the query"
    bindings = versions.parse(htcondor2.version())
    installed = versions.parse(run_tool("condor_version")) if has_tool("condor_version") else ()
    if () < installed < (24,) <= bindings:
        message += (
            f". Python bindings {versions.spell(bindings)} cannot authenticate to HTCondor 23. "
            f"Type: {sys.executable} -m pip install 'htcondor<24'"
        )
    return Failure(message)


class _Row(dict[str, object]):
    """A line of `condor_history -jsonl` by lower-case names. It costs less to parse than an ad."""

    def __init__(self, line: str) -> None:
        self._line = line
        for name, value in json.loads(line, strict=False).items():
            self[name.lower()] = (
                _AN_EXPRESSION if type(value) is str and value.startswith("/Expr(") else value
            )

    def eval(self, name: str) -> object:
        return classad2.parseOne(self._line, classad2.Parser.JSON).eval(name)


def parse_row(line: str) -> Ad:
    try:
        return _Row(line)
    except ValueError:  # HTCondor writes some values, such as infinity, that are not JSON
        return classad2.parseOne(line, classad2.Parser.JSON)


def _unevaluated(ad: Ad, name: str) -> object:
    try:
        return ad.get(name.lower()) if type(ad) is _Row else ad[name]
    except (KeyError, UnicodeDecodeError):
        return None


def _value(ad: Ad, name: str) -> object:
    value = _unevaluated(ad, name)  # for a literal, a fifth of the cost of eval
    try:
        return ad.eval(name) if isinstance(value, classad2.ExprTree) else value
    except UnicodeDecodeError:
        return None


def is_expression(ad: Ad, name: str) -> bool:
    return isinstance(_unevaluated(ad, name), classad2.ExprTree)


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


def evaluate(records: Sequence[str], expressions: Sequence[str]) -> list[list[int | None]]:
    """See base.records.Evaluate."""
    trees = [classad2.ExprTree(f"int({expression})") for expression in expressions]
    rows = ([tree.eval(ad) for tree in trees] for ad in map(classad2.ClassAd, records))
    return [[value if type(value) is int else None for value in row] for row in rows]
