"""Constraints, and the check of those that a user has typed."""

from __future__ import annotations

from collections.abc import Iterable

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.pool.bindings import classad2


def all_of(*constraints: str) -> str:
    return " && ".join(f"({constraint})" for constraint in constraints) or "true"


def checked(expressions: Iterable[str] | None, option: str = "-constraint") -> str:
    """One constraint from those that were typed after `option`. Raises Failure for one that is not valid."""
    parsed = []
    for expression in expressions or ():
        try:  # each is parsed alone, so that none can reach outside its parentheses
            parsed.append(str(classad2.ExprTree(expression)))
        except Exception:  # the bindings' exception for this differs by version
            raise Failure(f"{option} {expression[:80]!r} is not a ClassAd expression") from None
    return all_of(*parsed)
