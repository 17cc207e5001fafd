"""Command lines and traces that the manual of 0.2.0 shows. They mean the same in every later release."""

import gzip
import shlex

import pytest

from hawkeye_mem.commands import main, options
from hawkeye_mem.simulation.traces import read_trace

POOL_COMMANDS = ("why", "pool", "advise", "simulate", "report")
FORMATS = {
    "": ("classad", "json"),
    **dict.fromkeys(("status", "check", "why", "advise", "simulate"), ("text", "json")),
    "pool": ("text", "json", "prometheus"),
    "report": ("text", "json", "html"),
}
DASHES = pytest.mark.parametrize("dash", ["-", "--"])


def parsed(line):
    return options.parse(shlex.split(line))


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("watch", "watch"),
        ("config", "config"),
        ("capture node17", "node17"),
        ("--replay node17", "node17"),
        ("status --replay node17", "node17"),
        ("why 2.49", "2.49"),
        ("advise alice", "alice"),
        ("pool --output memory.prom", "memory.prom"),
        ("report --since 12h", 12 * 3600),
        ("report", 7 * 86400),
        ("simulate sarek.jsonl.gz", "sarek.jsonl.gz"),
        ("simulate --memory 62G", 62 * 1024),
        ("simulate --cores 64", 64),
        ("simulate --static-slots 8", 8),
        ("simulate --owner 8G", 8 * 1024),
        ("simulate --policy evict", ["evict"]),
        ("simulate --set MEMORY=2x", ["MEMORY=2x"]),
        ("simulate --seed 7", 7),
    ],
)
def test_a_value_is_taken(line, value):
    assert value in list(vars(parsed(line)).values())


def test_setup_has_its_switches():
    found = parsed("setup --dry-run --remove --access-point --ask-for-all")
    assert all((found.dry_run, found.remove, found.access_point, found.ask_for_all))


def test_a_report_can_start_at_a_date():
    assert parsed("report --since 2020-01-31").since > parsed("report --since 30d").since


@pytest.mark.parametrize("command", FORMATS)
def test_formats(command):
    assert [parsed(f"{command} --format {name}").format for name in FORMATS[command]] == [*FORMATS[command]]
    assert parsed(f"{command} -json").format == parsed(f"{command} --json").format == "json"


@DASHES
@pytest.mark.parametrize("command", POOL_COMMANDS)
def test_a_pool_is_named_as_for_htcondors_tools(command, dash):
    found = parsed(f"{command} {dash}pool cm:9618 {dash}name ap1 {dash}constraint 'Cpus > 1'")
    assert (found.pool, found.name, found.constraint) == ("cm:9618", "ap1", ["Cpus > 1"])


@DASHES
@pytest.mark.parametrize(
    ("command", "default"), [("pool", 5000), ("advise", 10_000), ("simulate", 2000), ("report", 1_000_000)]
)
def test_the_history_has_a_limit(command, default, dash):
    assert parsed(command).limit == default
    assert parsed(f"{command} {dash}limit 3").limit == 3


@DASHES
@pytest.mark.parametrize("command", ["setup", "status", "check", "capture node17"])
def test_one_of_several_startds_can_be_named(command, dash):
    assert parsed(f"{command} {dash}local-name GPU").local_name == "GPU"


@pytest.mark.parametrize("command", [*FORMATS, "watch", "setup", "config", "capture"])
def test_help_ends_with_0(cli, command):
    assert [cli(*command.split(), flag)[0] for flag in ("-h", "-help", "--help")] == [0, 0, 0]


@pytest.mark.parametrize(
    ("line", "status"),
    [("-version", 0), ("--version", 0), ("simulate no-such-trace", 1), ("no-such-command", 2), ("why -x", 2)],
)
def test_exit_statuses(cli, line, status):
    assert cli(*line.split())[0] == status


def test_an_interrupt_ends_with_130(cli, monkeypatch):
    def interrupt(_arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(main, "_run", interrupt)
    assert cli("pool") == (130, "", "")


@pytest.mark.parametrize(("name", "pack"), [("t.jsonl", bytes), ("t.jsonl.gz", gzip.compress)])
def test_a_trace_of_format_1_opens_whole(tmp_path, name, pack):
    lines = b"""\
{"batch": "fastqc", "cpus": 2, "request_mib": 4096, "step_s": 2, "use_mib": [41, 180, 299]}
{"format": 1, "request_mib": 700, "step_s": 0.5, "use_mib": [1.5, 600, 20, 20, 20, 20, 20, 20]}
"""
    (tmp_path / name).write_bytes(pack(lines))
    jobs = read_trace(str(tmp_path / name))
    assert [(job.batch, job.cpus, job.request_mib, job.run_s, max(job.uses_mib)) for job in jobs] == [
        ("fastqc", 2, 4096, 6, 299),
        ("", 1, 700, 4, 600),
    ]
