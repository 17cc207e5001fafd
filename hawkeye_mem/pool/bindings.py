"""HTCondor's Python bindings, and reading values from ads that anyone may have written."""

from __future__ import annotations

import functools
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
_NUMBERS = (int, float)
_EXPRESSION_MARK = "/Expr("  # in JSON, an expression is a string that starts with this


def unreachable(daemon: str) -> Failure:
    """The error for a daemon that gave no answer, with the cure if the bindings are the cause."""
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
    """A line of `condor_history -jsonl`. The tool spells each name as we spelt it in -attributes."""

    __slots__ = ("line",)
    line: str

    def as_ad(self) -> Ad:
        return classad2.parseOne(self.line, classad2.Parser.JSON)


_decode = json.JSONDecoder(strict=False).decode


def parse_row(line: str) -> Ad:
    """A line of JSON, in a form that the functions below read as they read an ad."""
    # Python's parser takes a tenth of the time of HTCondor's, and few rows have an expression that we need.
    try:
        row = _Row(_decode(line))
    except ValueError:  # HTCondor writes some values, such as infinity, that are not JSON
        return classad2.parseOne(line, classad2.Parser.JSON)
    row.line = line
    return row


@functools.cache
def _reference(name: str) -> Any:
    """The expression that reads one attribute. The name may be a user's text, so it is quoted."""
    escaped = name.replace("\\", "\\\\").replace("'", "\\'")
    return classad2.ExprTree(f"'{escaped}'")


def value_of(ad: Ad, name: str) -> Any:
    """The attribute's value, of any type."""
    if type(ad) is _Row:
        value = ad.get(name)
        if type(value) is not str or not value.startswith(_EXPRESSION_MARK):
            return value
        ad = ad.as_ad()
    try:
        return _reference(name).eval(ad)
    except UnicodeDecodeError:
        return None


def is_expression(ad: Ad, name: str) -> bool:
    """Whether the attribute is there, and is more than a plain value."""
    if type(ad) is _Row:
        return str(ad.get(name)).startswith(_EXPRESSION_MARK)
    try:
        return isinstance(ad.get(name), classad2.ExprTree)
    except UnicodeDecodeError:
        return False


# Each of the next four gives None for a value that is missing, undefined or of another type.
# They test the exact type, since both bool and classad2.Value are kinds of int.


def integer(ad: Ad, name: str) -> int | None:
    value = value_of(ad, name)
    return int(value) if type(value) in _NUMBERS and 0 <= value < math.inf else None


def real(ad: Ad, name: str) -> float | None:
    value = value_of(ad, name)
    return value if type(value) in _NUMBERS and 0 <= value < math.inf else None


def flag(ad: Ad, name: str) -> bool | None:
    value = value_of(ad, name)
    return value if type(value) is bool else None


def text(ad: Ad, name: str) -> str | None:
    value = value_of(ad, name)
    return value if type(value) is str else None


def result_of(expression: Any, ad: Ad) -> object:
    """The value of a parsed expression in an ad or a row."""
    return expression.eval(ad.as_ad() if type(ad) is _Row else ad)


def evaluate(records: Sequence[str], expressions: Sequence[str]) -> list[list[int | None]]:
    """The value of each expression in each record, as base.records.Evaluate describes."""
    trees = [classad2.ExprTree(f"int({expression})") for expression in expressions]
    rows = ([tree.eval(ad) for tree in trees] for ad in map(classad2.ClassAd, records))
    return [[value if type(value) is int else None for value in row] for row in rows]
