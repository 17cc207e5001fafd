"""Turn what the user typed into constraints. Only -constraint is ever taken as an expression."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.pool.bindings import classad2

_JOB_ID = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9})?)?")


def job_constraint(typed: str) -> str:
    match = _JOB_ID.fullmatch(typed.strip())
    if not match:
        raise Failure(f"{typed[:60]!r} is not a job: write 123 or 123.4")
    cluster = f"ClusterId == {int(match[1])}"
    return cluster if match[2] is None else f"{cluster} && ProcId == {int(match[2])}"


def job_or_user_constraint(typed: str) -> str:
    typed = typed.strip()
    if re.fullmatch(r"[0-9., ]*", typed):
        return job_constraint(typed)
    if not typed.isprintable():
        raise Failure(f"{typed[:60]!r} is neither a job nor a user")
    return f"{'User' if '@' in typed else 'Owner'} == {classad2.quote(typed)}"


def workload_constraint(typed: str) -> str:
    """The same, and a cluster that is a DAG brings its nodes. A DAG can also be named by its file."""
    if typed.strip().lower().endswith(".dag") and typed.isprintable():
        batch = os.path.basename(typed.strip()) + "+"  # as in fit.dag+12
        return f"substr(JobBatchName, 0, size({classad2.quote(batch)})) == {classad2.quote(batch)}"
    own, match = job_or_user_constraint(typed), _JOB_ID.fullmatch(typed.strip())
    return f"({own}) || DAGManJobId =?= {int(match[1])}" if match and match[2] is None else own


def is_one_job(typed: str) -> bool:
    match = _JOB_ID.fullmatch(typed.strip())
    return bool(match and match[2] is not None)


def all_of(*constraints: str) -> str:
    return " && ".join(f"({constraint})" for constraint in constraints) or "true"


def checked(expressions: Iterable[str] | None) -> str:
    """Each is parsed alone, so none can reach outside its parentheses."""
    parsed = []
    for expression in expressions or ():
        try:
            parsed.append(str(classad2.ExprTree(expression)))
        except Exception:  # the bindings' exception for this differs by version
            raise Failure(f"-constraint {expression[:80]!r} is not a ClassAd expression") from None
    return all_of(*parsed)
