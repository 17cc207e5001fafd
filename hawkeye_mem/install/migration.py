"""Rewrite a file of configuration format 1, which can crash a startd before 24.0.7."""

import os
import re
from collections.abc import Sequence

from hawkeye_mem.install.configuration import configuration, template
from hawkeye_mem.install.placement import Plan

_MARK = b"\nHawkeyeMemEnforceClause = (MY.HawkeyeMemEnforce &&"
# A whole `if` block, or a line with those that continue it.
_STATEMENT = re.compile(r"(?ms)^if\b.*?^endif\b[^\n]*|(?:[^\n]*\\\n)*[^\n]+")
_GONE_MACROS = re.compile(r"\$\(HawkeyeMem(Recheck|Enforce)Clause\)")


def add_to(plan: Plan, command: Sequence[str]) -> None:
    """The backup goes beside the main file, under a name that HTCondor skips in a folder."""
    for path in plan.site_files:
        old = plan.content(path)
        if _MARK in old:
            plan.wanted[plan.site_files[0].with_name(f"{path.name}.format-1~")] = old
            plan.wanted[path] = os.fsencode(migrated(os.fsdecode(old), command))


def migrated(text: str, command: Sequence[str]) -> str:
    """Today's file, with every line that the site added or changed.

    Those go first, so that we extend their policy. What followed the old file or set its cron job goes last.
    """
    ours = _STATEMENT.findall(template("format-1"))
    statements = _STATEMENT.findall(text.replace("\r\n", "\n"))
    end = max((position for position, each in enumerate(statements) if each in ours), default=0)
    before: list[str] = []
    after: list[str] = []
    for position, statement in enumerate(statements):
        if statement not in ours:
            is_late = position > end or statement.upper().startswith("STARTD_CRON_HAWKEYE_MEM_")
            (after if is_late else before).append(_GONE_MACROS.sub("true", statement) + "\n")
    return "".join([*before, configuration(command), *after])
