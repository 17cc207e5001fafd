"""The habits of the command line."""

import time

import pytest

from hawkeye_mem.commands.options import parse

NOW_S, DAY_S = 1_800_000_000, 86400


@pytest.mark.parametrize("typed", ["7d", " 7 D ", "1w", "168 hours", "7days"])
def test_a_period_as_people_type_it(typed):
    assert parse(["report", "--since", typed]).since == 7 * DAY_S


def test_a_date_is_a_period_too():
    yesterday = time.strftime("%Y-%m-%d", time.localtime(time.time() - DAY_S))
    assert DAY_S - 3600 <= parse(["report", "--since", yesterday]).since <= 2 * DAY_S + 3600


@pytest.mark.parametrize(
    ("typed", "cause"), [("7", "unit"), ("3m", "unit"), ("0d", "expected"), ("2999-01-01", "past")]
)
def test_a_period_that_is_unclear_is_refused(cli, typed, cause):
    status, _, complaint = cli("report", "--since", typed)
    assert (status, cause in complaint) == (2, True)


@pytest.mark.parametrize("arguments", [["-help"], ["why", "-help"], ["-version"]])
def test_htcondors_own_habits(cli, arguments):
    status, output, _ = cli(*arguments)
    assert (status, "hawkeye-mem" in output) == (0, True)


@pytest.mark.parametrize("command", [[], ["status"], ["check"], ["why"], ["pool"], ["advise"], ["report"]])
def test_json_is_a_flag_before_or_after_the_command(command):
    assert parse([*command, "-json"]).format == parse(["-json", *command]).format == "json"
