"""Answers in a file, and progress on a terminal."""

import pytest

from hawkeye_mem.base import progress
from tests.support.paper_pool import PaperPool
from tests.support.samples import machine_ads, partitionable
from tests.support.waiting import wait_for


@pytest.fixture
def pool(cli, monkeypatch):
    pool = PaperPool(cli, monkeypatch)
    pool.slots += machine_ads(10, partitionable(1, 16000))
    pool.ran(100)
    return pool


@pytest.mark.parametrize("command", ["pool", "report"])
def test_a_file_gets_the_same_text_whether_or_not_there_is_a_terminal(pool, monkeypatch, tmp_path, command):
    plain = pool.printed(command)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    for name, value in {"COLUMNS": "60", "TERM": "xterm", "NO_COLOR": ""}.items():
        monkeypatch.setenv(name, value)
    assert "\x1b[" in pool.printed(command)
    assert pool.printed(command, "--output", tmp_path / "answer") == ""
    assert (tmp_path / "answer").read_text() == plain


@pytest.mark.usefixtures("pool")
@pytest.mark.parametrize("command", ["why", "pool", "report", "advise"])
def test_only_a_terminal_is_shown_what_a_command_waits_for_and_the_line_is_cleared(cli, monkeypatch, command):
    assert cli(command)[2] == ""
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    shown = cli(command)[2]
    assert ("asking a schedd" in shown, shown.endswith("\r\x1b[K")) == (True, True)


def test_a_wait_in_which_nothing_arrives_shows_its_seconds(monkeypatch):
    shown = []
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(progress, "show_progress", shown.append)
    with progress.waiting("reading history", lambda: 1234):
        wait_for(lambda: shown[1:], "a second line")
    assert (shown[0], shown[1].partition("(")[0], shown[-1]) == (
        "reading history",
        "reading history: 1,234 ",
        "",
    )
