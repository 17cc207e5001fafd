"""Rewrite a copy of an earlier release's file. It would be applied beside today's, or crash an old startd."""

import os
import re
from collections.abc import Iterator, Sequence

from hawkeye_mem.install.configuration import printed_file, template
from hawkeye_mem.install.placement import Plan

_FORMAT_1_MARK = b"\nHawkeyeMemEnforceClause = (MY.HawkeyeMemEnforce &&"
_STAMP = re.compile(rb"^HawkeyeMemFormat = ([23])\s", re.MULTILINE)
_GONE_MACROS = re.compile(r"\$\(HawkeyeMem(Recheck|Enforce)Clause\)")
# In formats 2 and 3, from the heading to the last cap on the update interval.
_OUR_BLOCK = re.compile(
    r"(^# hawkeye-mem: advertise.*\n(#.*\n)*)?^HawkeyeMemFormat = "
    r"(?s:.*)UPDATE_INTERVAL\)\)\n.*\n@end\n(endif\n?)+",
    re.MULTILINE,
)
# What those formats have. A site's own statement there names no macro of ours.
_OUR_STATEMENT = re.compile(
    r"#|(?s:.*)(HawkeyeMem|STARTD\.UPDATE_INTERVAL @=)|STARTD_CRON_JOBLIST = \S+ HAWKEYE_MEM$|"
    r"STARTD_CRON_HAWKEYE_MEM_(ENV = .CONDOR_BIN|ARGS = watch$)"
)


def add_to(plan: Plan, command: Sequence[str]) -> None:
    """The backup goes beside the main file, under a name that HTCondor skips in a folder."""
    for path in plan.site_files:
        old = plan.content(path)
        stamp = _STAMP.search(old)
        if stamp or _FORMAT_1_MARK in old:
            backup = f"{path.name}.format-{stamp[1].decode() if stamp else 1}~"
            plan.wanted[plan.site_files[0].with_name(backup)] = old
            plan.wanted[path] = os.fsencode(migrated(os.fsdecode(old), command))


def migrated(text: str, command: Sequence[str]) -> str:
    """Today's file, with every line that the site added or changed.

    Those go first, so that we extend their policy. What followed the old file or set its cron job goes last.
    """
    text = text.replace("\r\n", "\n")
    if block := _OUR_BLOCK.search(text):
        own = [each for each in _statements(block[0]) if not _OUR_STATEMENT.match(each)]
        first, last = text[: block.start()], text[block.end() :]
    else:
        own, last = _added_to_format_1(text)
        first = ""
    today = printed_file(command)
    own = [each + "\n" for each in own if f"\n{each}\n" not in today]
    cron = [each for each in own if each.upper().startswith("STARTD_CRON_HAWKEYE_MEM_")]
    return "".join([first, *(each for each in own if each not in cron), today, *cron, last])


def _added_to_format_1(text: str) -> tuple[list[str], str]:
    """The site's statements within the old file, and the text after it."""
    ours, statements = list(_statements(template("format-1"))), list(_statements(text))
    end = max((position for position, each in enumerate(statements) if each in ours), default=0)
    within = [_GONE_MACROS.sub("true", each) for each in statements[:end] if each not in ours]
    return within, "".join(_GONE_MACROS.sub("true", each) + "\n" for each in statements[end + 1 :])


def _statements(text: str) -> Iterator[str]:
    """Each whole `if` block, `@=` block, or line with those that continue it."""
    lines: list[str] = []
    depth, closing_tag = 0, None
    for line in filter(None, text.splitlines()):
        lines.append(line)
        if closing_tag:
            closing_tag = None if line.strip() == closing_tag else closing_tag
        elif tag := re.search(r"@=(\w+)$", line):
            closing_tag = f"@{tag[1]}"
        else:
            depth += bool(re.match(r"\s*if\b", line)) - bool(re.match(r"\s*endif\b", line))
        if depth <= 0 and not closing_tag and not line.endswith("\\"):
            yield "\n".join(lines)
            lines, depth = [], 0
    if lines:
        yield "\n".join(lines)
