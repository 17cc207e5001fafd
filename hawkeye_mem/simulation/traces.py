"""Read a trace: one job to a line, as JSON. docs/simulate.md has the format."""

import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.base.text import printable
from hawkeye_mem.simulation.jobs import TOLERANCE_SHARE, Job, job_from

FORMAT = 1
KEYS = ("batch", "cpus", "request_mib", "step_s", "use_mib", "format")
MAX_LINES, MAX_LINE_CHARACTERS, MAX_CHARACTERS = 1_000_000, 16_000_000, 500_000_000
# The model keeps each change of a job's memory. Real workflows have 10 to 300 to a job.
MAX_JOB_CHANGES, MAX_CHANGES = 1_000_000, 20_000_000
MAX_MIB, MAX_CPUS, MAX_RUN_S = 2**30, 100_000, 366 * 86400


class _Entry(NamedTuple):
    batch: str
    cpus: int
    request_mib: int
    step_s: float
    readings_mib: list[float]


def read_trace(path: str) -> Iterator[Job]:
    if os.path.isfile(path):  # a pipe can be read only once
        # The quickest checks come first, so that a bad trace is refused before any job is built.
        for checked in (_lines(path), _entries(path)):
            for _ in checked:
                pass
    for entry in _entries(path):
        yield job_from(*entry)


def _lines(path: str) -> Iterator[tuple[int, str]]:
    """The file's lines that are not blank, with their numbers."""
    opener: Any = gzip.open if path.lower().endswith(".gz") else open
    number = characters = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                characters += len(line)
                if len(line) > MAX_LINE_CHARACTERS:
                    most = f"{MAX_LINE_CHARACTERS:,} characters"
                    raise Failure(f"{path}, line {number}: it has over {most}: use a longer step_s")
                if number > MAX_LINES or characters > MAX_CHARACTERS:
                    most = f"{MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters"
                    raise Failure(f"{path} is too long: a trace has at most {most}")
                if not line.isspace():
                    yield number, line
    except (OSError, EOFError, zlib.error) as error:
        raise Failure(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _entries(path: str) -> Iterator[_Entry]:
    all_changes = 0.0
    for number, line in _lines(path):
        try:
            entry = _entry(_fields(line))
        except ValueError as error:
            raise Failure(f"{path}, line {number}: {error}") from None
        changes = _changes(entry)
        all_changes += changes
        if changes > MAX_JOB_CHANGES or all_changes > MAX_CHANGES:
            raise Failure(
                f"{path}, line {number}: memory changes too often. A job may have {MAX_JOB_CHANGES:,} "
                f"changes of {TOLERANCE_SHARE:.0%} of its request, and a trace {MAX_CHANGES:,}"
            )
        yield entry


def _changes(entry: _Entry) -> float:
    """How many changes of size the model would make for this job. It makes at most one in a second."""
    change_mib, most = max(1, TOLERANCE_SHARE * entry.request_mib), max(1, entry.step_s)
    pairs = zip(entry.readings_mib, entry.readings_mib[1:])
    return sum(min(abs(after - before) / change_mib, most) for before, after in pairs if after != before)


def _fields(line: str) -> dict[str, Any]:
    if line.lstrip().startswith("["):
        raise ValueError("a trace is not JSON in one array: write one job to a line, as jq -c '.[]' does")
    try:
        found = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {_cause(line, error)}") from None
    if not isinstance(found, dict):
        raise ValueError("expected one job, as a JSON object")
    fields = {key.strip().lower(): value for key, value in found.items()}
    if fields.get("format", FORMAT) != FORMAT:
        raise ValueError(f"this version reads format {FORMAT} only")
    for key in fields:
        if key not in KEYS:
            raise ValueError(f'"{printable(key, 40)}" is not a key: a job has only {", ".join(KEYS)}')
    return fields


def _cause(line: str, error: Exception) -> str:
    if line.startswith("\x1f"):  # the first byte of a gzip file
        return "a compressed trace's name must end in .gz"
    if "\0" in line:
        return "it has NUL bytes, as UTF-16 does. Save the trace as UTF-8"
    if not isinstance(error, json.JSONDecodeError):
        return "it is nested too deeply, or a number is too long"
    if re.search(r"},\s*$|,\s*[]}]", line):
        return "take out the comma after the last item"
    if error.pos >= len(line.rstrip()):
        return "it ends early. Each job must be whole, on one line"
    return f"{error.msg}, at column {error.colno}"


def _entry(fields: dict[str, Any]) -> _Entry:
    readings = fields.get("use_mib")
    if (
        not isinstance(readings, list)
        or not readings
        or not all(_is_within(mib, 0, MAX_MIB) for mib in readings)
    ):
        raise ValueError("use_mib must be a list of sizes in MB, with at least one and no quotes")
    step_s = _number(fields, "step_s", 0.001, MAX_RUN_S)
    if step_s * len(readings) > MAX_RUN_S:
        raise ValueError("the job runs for over a year")
    cpus = _number({"cpus": 1, **fields}, "cpus", 1, MAX_CPUS)
    request_mib = _number(fields, "request_mib", 1, MAX_MIB)
    return _Entry(str(fields.get("batch") or ""), round(cpus), round(request_mib), step_s, readings)


def _number(fields: dict[str, Any], name: str, least: float, most: int) -> float:
    if not _is_within(fields.get(name), least, most):
        raise ValueError(f"{name} must be a number from {least:g} to {most:,}")
    return float(fields[name])


def _is_within(value: Any, least: float, most: int) -> bool:
    return type(value) in (int, float) and least <= value <= most
