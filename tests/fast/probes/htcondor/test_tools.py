"""Reading a site's values. tests/pool/test_overrides.py does it with HTCondor's own tools."""

import os
from types import SimpleNamespace

import pytest

from hawkeye_mem.probes import live
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads, assignments, evaluate_knob
from hawkeye_mem.settings import UNREAD


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("5", 5),
        (" -3 // less", -3),
        ("TRUE", 1),
        ("false", 0),
        ("1024 * 1024", 2**20),
        ("", None),
        ("1+", None),
    ],
)
def test_without_tools_plain_values_are_understood(text, number):
    assert evaluate_knob(text) == number


@pytest.fixture
def sampler(monkeypatch):
    """Opens the installation as a cron job would."""
    monkeypatch.setattr(live, "parent_startd", lambda: live.Startd(None, "<127.0.0.1:1>", runs_us=True))
    return live.open_installation


def answers(tool, startd, files):
    tool("condor_config_val", f'if [ "$1" = -address ]; then {startd}; else {files}; fi')


def test_the_running_startd_wins_over_the_files(tool, sampler):
    answers(tool, "echo CONDOR_VERSION = 25.0.1; echo HAWKEYE_MEM_EVICT = on", files="exit 1")
    settings = sampler().settings
    assert (settings.knobs.evict, settings.site.unread) == (True, None)


@pytest.mark.parametrize(
    "startd", ["exit 1", "true", 'echo CONDOR_VERSION = 25.0.1; echo "Can\'t receive reply from it" >&2']
)
def test_without_its_whole_answer_the_files_count(tool, sampler, startd):
    answers(tool, startd, files="echo HAWKEYE_MEM_EVICT = on")
    assert sampler().settings.knobs.evict


def test_with_neither_the_sampler_says_so(tool, sampler):
    answers(tool, "exit 1", files="echo no file >&2; exit 1")
    assert sampler().settings.site.unread.startswith(UNREAD)


def test_stored_values_in_a_closed_folder_are_not_left_out_in_silence(tool, sampler, tmp_path, monkeypatch):
    answers(tool, "exit 1", f"echo ENABLE_PERSISTENT_CONFIG = true; echo PERSISTENT_CONFIG_DIR = {tmp_path}")
    assert sampler().settings.site.unread is None
    monkeypatch.setattr("os.access", lambda *_: False)
    assert "PERSISTENT_CONFIG_DIR is closed" in sampler().settings.site.unread


@pytest.mark.parametrize(("installed_s_ago", "found_format"), [(1, "5"), (3600, "3"), (-3600, "3")])
def test_only_a_new_sampler_waits_for_the_packages_reconfig(
    tool, sampler, tmp_path, monkeypatch, installed_s_ago, found_format
):
    loaded = tmp_path / "format"
    loaded.write_text("3")
    lends = "echo CONDOR_VERSION = 25.0.1; echo HAWKEYE_MEM_OVERCOMMIT = true"
    answers(tool, f"{lends}; echo HawkeyeMemFormat = $(cat {loaded})", files="exit 1")
    now_s = os.stat(live.__file__).st_ctime + installed_s_ago
    monkeypatch.setattr(
        live, "time", SimpleNamespace(time=lambda: now_s, sleep=lambda _: loaded.write_text("5"))
    )
    assert sampler().config["HAWKEYEMEMFORMAT"] == found_format


def test_the_startds_own_value_of_a_knob_wins_and_case_is_ignored():
    dump = "# comment\nSTARTD.hawkeye_mem_settle = 3\nHAWKEYE_MEM_SETTLE = 9\nX @=end\n   b = 3\n@end\nY =\n"
    assert as_the_startd_reads(assignments(dump)) == {"HAWKEYE_MEM_SETTLE": "3", "X": "b = 3", "Y": ""}
