"""HTCondor's own evaluator, through condor_status. It needs no daemon, and not the Python bindings."""

from __future__ import annotations

from collections.abc import Sequence

from hawkeye_mem.base.records import with_values
from hawkeye_mem.probes.htcondor.tools import run_tool

_POSITION = "HawkeyeMemPosition"  # condor_status sorts the ads that it prints


def evaluate(records: Sequence[str], expressions: Sequence[str]) -> list[list[int | None]]:
    """See base.records.Evaluate. All values of a record that cannot be parsed are None."""
    rows: dict[int | None, list[int | None]] = {}
    columns = [f"int({expression})" for expression in (_POSITION, *expressions)]
    while (first := len(rows)) < len(records):
        ads = (with_values(records[at], {_POSITION: at}) for at in range(first, len(records)))
        output = run_tool("condor_status", "-ads:new", "-", "-af", *columns, text="\n".join(ads))
        for line in output.splitlines():
            position, *values = (int(word) if word.lstrip("-").isdecimal() else None for word in line.split())
            rows[position] = values
        # The tool stops at a record that it cannot parse. The next round goes on behind that record.
        rows.setdefault(len(rows), [None] * len(expressions))
    return [rows[at] for at in range(len(records))]
