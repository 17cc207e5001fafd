"""Traces as people really write them, and traces that are too large."""

import gzip
import json
import os

import pytest

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.simulation import traces

JOB = {"request_mib": 100, "step_s": 2, "use_mib": [41, 80]}
LINE = json.dumps(JOB)


@pytest.fixture
def read(tmp_path):
    def jobs(content, name="t.jsonl"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(traces.read_trace(str(tmp_path / name)))

    return jobs


@pytest.mark.parametrize("key", ["request_cpus", "request_memory", "step"])
def test_an_unknown_key_is_refused_with_the_right_ones(read, key):
    with pytest.raises(Failure, match=f'line 2: "{key}" is not a key: .* cpus, request_mib, step_s'):
        read(f"{LINE}\n{json.dumps({**JOB, key: 4})}\n")


def test_a_key_is_read_in_any_letter_case(read):
    assert read(json.dumps({**JOB, " CPUs": 4}))[0].cpus == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(f"{LINE}\n".encode("utf-16"), "UTF-16", id="UTF-16"),
        pytest.param(f"{LINE}\n".encode("utf-16-be"), "UTF-16", id="UTF-16 with no mark"),
        pytest.param(f"[{LINE}, {LINE}]", "one array", id="an array"),
        pytest.param(json.dumps([JOB], indent=2), "one array", id="an indented array"),
        pytest.param(json.dumps(JOB, indent=2), "on one line", id="an indented job"),
        pytest.param(f"{LINE},\n{LINE}", "comma", id="a comma after the job"),
        pytest.param(LINE.replace("]", ",]"), "comma", id="a comma in the list"),
        pytest.param(LINE.replace("}", ", }"), "comma", id="a comma after the last key"),
        pytest.param(str(JOB), "double quotes, at column 2", id="single quotes"),
        pytest.param(gzip.compress(LINE.encode(), mtime=0), "must end in .gz", id="compressed"),
    ],
)
def test_what_is_not_a_trace_gets_its_true_cause(read, content, cause):
    with pytest.raises(Failure, match=cause) as refusal:
        read(content)
    assert (".gz" in str(refusal.value)) == (".gz" in cause)


def swinging(readings):
    """Each reading is 100 changes."""
    return json.dumps({**JOB, "step_s": 100, "use_mib": [0, 100] * (readings // 2)}) + "\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param(swinging(20_000), "line 1: memory changes too often", id="one job"),
        pytest.param(swinging(9_000) * 30, "line 23: memory changes too often", id="all jobs"),
        pytest.param(LINE + "\n" * 1_000_001, "too long", id="lines"),
        pytest.param(LINE + "\n" + (" " * 999_999 + "\n") * 3, "too long", id="characters"),
    ],
)
def test_a_trace_past_a_limit_is_refused_before_any_job_is_built(read, monkeypatch, content, cause):
    monkeypatch.setattr(traces, "MAX_CHARACTERS", 2_000_000)
    monkeypatch.setattr(traces, "job_from", lambda *_: pytest.fail("a job was built"))
    with pytest.raises(Failure, match=cause):
        read(gzip.compress(content.encode()), "t.jsonl.gz")


def test_a_trace_can_come_through_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, f"{LINE}\n{LINE}\n".encode())
    os.close(writer)
    assert len(list(traces.read_trace(f"/dev/fd/{reader}"))) == 2
    os.close(reader)
