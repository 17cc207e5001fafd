"""Rewrite a site's copy of an earlier release's file, and keep the site's own lines in it.

Such a copy would be applied beside today's file. One of format 1 can also crash an old startd.
"""

import os
import re
from collections.abc import Iterator, Sequence

from hawkeye_mem.install.configuration import printed_file, template
from hawkeye_mem.install.placement import Plan

_FORMAT_1_MARK = b"\nHawkeyeMemEnforceClause = (MY.HawkeyeMemEnforce &&"
_STAMP = re.compile(rb"^HawkeyeMemFormat = ([234])\s", re.MULTILINE)
_GONE_MACROS = re.compile(r"\$\(HawkeyeMem(Recheck|Enforce)Clause\)")
# In formats 2 and 3, from the heading to the last cap on the update interval.
_OUR_BLOCK = re.compile(
    r"(^# hawkeye-mem: advertise.*\n(#.*\n)*)?^HawkeyeMemFormat = "
    r"(?s:.*)UPDATE_INTERVAL\)\)\n.*\n@end\n(endif\n?)+",
    re.MULTILINE,
)
# Format 4 has its heading, two lines that look for a file of `setup`, and then all the rest in one `if`.
_START_OF_FORMAT_4 = re.compile(
    r"(^# hawkeye-mem: advertise.*\n(#.*\n)*\n(#.*\n)?)?^HawkeyeMemLastFolder = .*\ninclude .*\n"
    r"(?=if ! defined HawkeyeMemIsSetUp$)",
    re.MULTILINE,
)
# What formats 2 to 4 have. A site's own statement there names no macro of ours.
_OUR_STATEMENT = re.compile(
    r"#|(?s:.*)(HawkeyeMem|STARTD\.UPDATE_INTERVAL @=)|STARTD_CRON_JOBLIST = \S+ HAWKEYE_MEM$|"
    r"STARTD_CRON_HAWKEYE_MEM_(ENV = .CONDOR_BIN|ARGS = watch$)"
)


def add_to(plan: Plan, command: Sequence[str]) -> None:
    """Add the rewriting of each such file to the plan, with a backup beside the main file."""
    for path in plan.site_files:
        old = plan.content(path)
        stamp = _STAMP.search(old)
        if stamp or _FORMAT_1_MARK in old:
            # HTCondor skips a name that ends in ~, even in a folder that it reads.
            backup = f"{path.name}.format-{stamp[1].decode() if stamp else 1}~"
            plan.wanted[plan.main_file.with_name(backup)] = old
            plan.wanted[path] = os.fsencode(migrated(os.fsdecode(old), command))


def migrated(text: str, command: Sequence[str]) -> str:
    """Today's file, with every line that the site added or changed.

    The site's lines go first, so that we extend their policy.
    Lines that set our cron job, or that followed the old file, go last.
    """
    text = text.replace("\r\n", "\n")
    if start := _START_OF_FORMAT_4.search(text):
        first, (own, last) = text[: start.start()], _added_to_format_4(text[start.end() :])
    elif block := _OUR_BLOCK.search(text):
        own = [each for each in _statements(block[0]) if not _OUR_STATEMENT.match(each)]
        first, last = text[: block.start()], text[block.end() :]
    else:
        own, last = _added_to_format_1(text)
        first = ""
    today = printed_file(command)
    own = [each + "\n" for each in own if f"\n{each}\n" not in today]
    cron = [each for each in own if each.upper().startswith("STARTD_CRON_HAWKEYE_MEM_")]
    return "".join([first, *(each for each in own if each not in cron), today, *cron, last])


def _added_to_format_4(text: str) -> tuple[list[str], str]:
    """The site's statements within the `if` that this text starts with, and the statements after it."""
    ours, *later = _statements(text)
    within = _statements("\n".join(ours.splitlines()[1:-1]))
    return [each for each in within if not _OUR_STATEMENT.match(each)], "".join(f"{each}\n" for each in later)


def _added_to_format_1(text: str) -> tuple[list[str], str]:
    """The site's statements within the old file, and the text after it."""
    ours, statements = list(_statements(template("format-1"))), list(_statements(text))
    end = max((position for position, each in enumerate(statements) if each in ours), default=0)
    within = [_GONE_MACROS.sub("true", each) for each in statements[:end] if each not in ours]
    return within, "".join(_GONE_MACROS.sub("true", each) + "\n" for each in statements[end + 1 :])


def _statements(text: str) -> Iterator[str]:
    """The statements of a file. Each is a whole `if`, a whole `@=` block, or a line and its continuations."""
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
