"""Read a trace: one job to a line, as JSON. docs/simulate.md has the format."""

import gzip
import json
import zlib
from collections.abc import Iterator
from typing import Any

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.simulation.jobs import Job, job_from

FORMAT = 1
MAX_JOBS, MAX_LINE_CHARACTERS = 1_000_000, 16_000_000
MAX_MIB, MAX_CPUS, MAX_RUN_S = 2**30, 100_000, 366 * 86400


def read_trace(path: str) -> Iterator[Job]:
    opener: Any = gzip.open if path.lower().endswith(".gz") else open
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(MAX_LINE_CHARACTERS + 1):
                number += 1
                if number > MAX_JOBS:
                    raise ValueError(f"a trace has at most {MAX_JOBS:,} lines")
                if line.strip():
                    yield _job(line)
    except ValueError as error:
        raise Failure(f"{path}, line {number}: {error}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise Failure(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def _job(line: str) -> Job:
    if len(line) > MAX_LINE_CHARACTERS:
        raise ValueError(f"it has over {MAX_LINE_CHARACTERS:,} characters: use a longer step_s")
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not JSON (a compressed trace's name must end in .gz)") from None
    if not isinstance(fields, dict):
        raise ValueError("expected one job, as a JSON object")
    if fields.get("format", FORMAT) != FORMAT:
        raise ValueError(f"this version reads format {FORMAT} only")
    readings = fields.get("use_mib")
    if (
        not isinstance(readings, list)
        or not readings
        or not all(_is_within(mib, 0, MAX_MIB) for mib in readings)
    ):
        raise ValueError("use_mib must be a list of sizes in MB, with at least one")
    step_s = _number(fields, "step_s", 0.001, MAX_RUN_S)
    if step_s * len(readings) > MAX_RUN_S:
        raise ValueError("the job runs for over a year")
    cpus = _number({"cpus": 1, **fields}, "cpus", 1, MAX_CPUS)
    request_mib = _number(fields, "request_mib", 1, MAX_MIB)
    return job_from(str(fields.get("batch") or ""), round(cpus), round(request_mib), step_s, readings)


def _number(fields: dict[str, Any], name: str, least: float, most: int) -> float:
    if not _is_within(fields.get(name), least, most):
        raise ValueError(f"{name} must be a number from {least:g} to {most:,}")
    return float(fields[name])


def _is_within(value: Any, least: float, most: int) -> bool:
    return type(value) in (int, float) and least <= value <= most
