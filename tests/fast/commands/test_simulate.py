"""`hawkeye-mem simulate`."""

import gzip
import json

import pytest

SMALL = ("--memory", "9G", "--cores", "8")


def line(**fields):
    return json.dumps(
        {"batch": "fit", "cpus": 1, "request_mib": 4096, "step_s": 60, "use_mib": [200] * 10, **fields}
    )


@pytest.fixture
def trace(tmp_path):
    def write(*lines):
        path = tmp_path / "trace.jsonl"
        path.write_text("\n".join(lines))
        return path

    return write


def test_the_json_has_each_policy_and_is_the_same_each_time(cli, trace):
    arguments = ("simulate", trace(*[line()] * 40), *SMALL, "--owner", "2 gb", "--format", " JSON")
    status, output, complaints = cli(*arguments)
    policies = json.loads(output)["policies"]
    assert (status, complaints, cli(*arguments)[1]) == (0, "", output)
    assert {"stock", "fixed-2x", "script", "enforce", "evict", "overcommit"} <= set(policies)
    assert all({"throughput", "failed", "evicted", "wasted_share"} <= set(each) for each in policies.values())
    assert policies["stock"]["throughput"] == 1 < 2 < policies["overcommit"]["throughput"]


def test_a_knob_changes_the_answer_however_it_is_typed(cli, trace):
    def work(*knobs):
        output = cli(
            "simulate", trace(*[line()] * 20), *SMALL, "--policy", "Enforce", "--format", "json", *knobs
        )[1]
        return json.loads(output)["policies"]["enforce"]["throughput"]

    assert work("--set", "HAWKEYE_MEM_RESERVE=2G") == work("--set", " reserve = 2 gib") < 0.6 < work()


def test_a_compressed_trace_with_crlf_and_blank_lines_reads_the_same(cli, trace, tmp_path):
    (tmp_path / "t.jsonl.GZ").write_bytes(gzip.compress(("\ufeff" + f"{line()}\r\n\r\n" * 3).encode()))
    assert cli("simulate", tmp_path / "t.jsonl.GZ", *SMALL) == cli("simulate", trace(*[line()] * 3), *SMALL)


def test_jobs_that_can_never_start_are_counted_and_hang_nothing(cli, trace):
    large = [line(request_mib=9999), line(cpus=9), *[line(request_mib=9216)] * 30]
    assert "never room" not in cli("simulate", trace(*large), *SMALL, "--policy", "enforce")[1]
    status, output, _ = cli("simulate", trace(*large, line()), *SMALL, "--set", "RESERVE=20%")
    assert status == 0
    assert "Left out: 2 jobs that can never fit" in output
    assert "Under enforce, there is never room for 30 jobs" in output
    assert max(map(len, output.splitlines())) <= 80
    assert cli("simulate", trace(line(cpus=9)), *SMALL)[0] == 0


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "one job"),
        (line(use_mib=[]), "use_mib"),
        (line(use_mib=[1, "2"]), "use_mib"),
        (line(use_mib=[float("nan")]), "use_mib"),
        (line(request_mib=None), "request_mib"),
        (line(step_s=0), "step_s"),
        (line(step_s=3e7), "over a year"),
        (line(cpus=True), "cpus"),
        (line(format=2), "format 1 only"),
    ],
    ids=lambda text: text[:12],
)
def test_a_bad_line_is_named_by_its_number(cli, trace, bad, cause):
    status, output, complaint = cli("simulate", trace(line(), "", bad), *SMALL)
    assert (status, output, "line 3: " in complaint, cause in complaint) == (1, "", True, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--memory", "62"], "a bare number is MB"),
        (["--memory", "1,5G"], "ambiguous"),
        (["--cores", "0"], "expected 1 to"),
        (["--set", "RESERVE=lots"], "expected a size"),
        (["--set", "EVICT=true"], "--policy picks"),
        (["--set", "MEMORY=half"], "a multiple of RAM"),
        (["--policy", "best"], "choose from stock"),
        (["--static-slots", "9"], "as many cores"),
        (["--owner", "9G"], "less than"),
    ],
)
def test_a_bad_option_gets_its_cause(cli, trace, arguments, cause):
    status, output, complaint = cli("simulate", trace(line()), *SMALL, *arguments)
    assert (bool(status), output, cause in complaint) == (True, "", True)


def test_swap_adds_the_policy_pause(cli, trace):
    arguments = ("simulate", trace(line()), *SMALL)
    assert "pause" not in json.loads(cli(*arguments, "--json")[1])["policies"]
    assert "with 9,216 MB of swap at 25 MB/s" in " ".join(
        cli(*arguments, "--swap", "9 gb", "--swap-speed", 25)[1].split()
    )
    status, _, complaint = cli(*arguments, "--policy", "pause")
    assert (status, "give --swap" in complaint) == (1, True)


def test_the_defaults_are_htcondors_timers(cli, trace):
    def seconds(*options):
        path = trace(line(), *[line(request_mib=8000)] * 5)
        output = cli("simulate", path, *SMALL, "--policy", "stock", "--json", *options)[1]
        return json.loads(output)["policies"]["stock"]["seconds"]

    assert seconds() == seconds("--set", "NEGOTIATOR_INTERVAL=60", "--set", "CLAIM_WORKLIFE=20min")
    assert seconds("--set", "NEGOTIATOR_INTERVAL=10") < seconds()
    assert seconds("--set", "CLAIM_WORKLIFE=1h") < seconds()
