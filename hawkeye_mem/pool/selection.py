"""Turn what the user typed into constraints. Only -constraint is ever taken as an expression."""

from __future__ import annotations

import getpass
import os
import re
from collections.abc import Iterable

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.pool.bindings import classad2

_JOB_ID = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9})?)?")


class Subject:
    """A job, a cluster, a DAG's file or a user. With nothing typed, it is the user who asks."""

    def __init__(self, typed: str | None) -> None:
        self.typed = (getpass.getuser() if typed is None else typed).strip()
        match = _JOB_ID.fullmatch(self.typed)
        self.is_one_job = bool(match and match[2])
        self.is_user = False
        if match and self.is_one_job:
            self.constraint = f"ClusterId == {int(match[1])} && ProcId == {int(match[2])}"
        elif match:
            self.constraint = f"ClusterId == {int(match[1])} || DAGManJobId =?= {int(match[1])}"
        elif re.match(r"[0-9., -]*($|[|&])", self.typed) or not self.typed.isprintable():
            raise Failure(f"{self.typed[:60]!r} is not a job: write 123 or 123.4")
        elif self.typed.lower().endswith(".dag"):
            batch = classad2.quote(os.path.basename(self.typed) + "+")  # as in fit.dag+12
            self.constraint = f"substr(JobBatchName, 0, size({batch})) == {batch}"
        else:
            self.is_user = True
            self.constraint = f"{'User' if '@' in self.typed else 'Owner'} == {classad2.quote(self.typed)}"


def all_of(*constraints: str) -> str:
    return " && ".join(f"({constraint})" for constraint in constraints) or "true"


def checked(expressions: Iterable[str] | None, option: str = "-constraint") -> str:
    """Each is parsed alone, so none can reach outside its parentheses."""
    parsed = []
    for expression in expressions or ():
        try:
            parsed.append(str(classad2.ExprTree(expression)))
        except Exception:  # the bindings' exception for this differs by version
            raise Failure(f"{option} {expression[:80]!r} is not a ClassAd expression") from None
    return all_of(*parsed)
