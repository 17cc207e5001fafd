"""Configuration that is read without HTCondor's tool."""

import pytest

from hawkeye_mem.install.configuration import printed_file
from hawkeye_mem.probes.htcondor.config_files import ConfigFiles


@pytest.fixture
def files(tmp_path):
    def read(main, **others):
        for name, text in {"main": f"HERE = {tmp_path}\n{main}", **others}.items():
            path = tmp_path / name.replace("__", "/")
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return ConfigFiles(str(tmp_path / "main"))

    return read


def test_files_are_read_in_htcondors_order(files, monkeypatch):
    monkeypatch.setenv("_condor_order", "$(ORDER) environment")
    config = files(
        "order = main\nLOCAL_CONFIG_FILE = $(HERE)/local\nLOCAL_CONFIG_DIR = $(HERE)/d\ninclude : more",
        more="ORDER = $(ORDER) \\\n# a comment\n  included",
        d__2="ORDER = $(ORDER) $(LATER)",
        d__1="ORDER @=end\n$(ORDER) one\n@end\nLATER = two",
        local="ORDER = $(ORDER) $(UNSET:local)",
        **{"d__3.rpmsave": "ORDER = wrong"},
    )
    assert config.matching("^ORDER$") == {"ORDER": "main included one two local environment"}


@pytest.mark.parametrize(
    ("condition", "taken"),
    [
        ("defined HERE", "if"),
        ("! defined HERE", "elif"),
        ("version >= 25.1", "if"),
        ("version < 9.0.0", "elif"),
    ],
)
def test_conditions(files, monkeypatch, condition, taken):
    monkeypatch.setenv("CONDOR_VERSION", "25.14.1")
    config = files(f"if {condition}\nX = if\nelif true\nX = elif\nelse\nX = else\nendif")
    assert config.matching("^X$") == {"X": taken}


def test_loops_end(files):
    assert "A" in files("A = $(B)$(B)\nB = $(A)$(A)\ninclude : main\nC @=never\n").matching("^A$")


def test_setup_needs_no_tool_and_a_later_file_is_still_noticed(files, tmp_path, monkeypatch, cli):
    ours = printed_file(["/usr/bin/hawkeye-mem"])
    files("LOCAL_CONFIG_DIR = $(HERE)/d\nHAWKEYE_MEM_EVICT = true", d__1=ours, d__2="PREEMPT = false")
    monkeypatch.setenv("CONDOR_CONFIG", str(tmp_path / "main"))
    monkeypatch.setattr("hawkeye_mem.commands.setup.obstacle_for_condor", lambda _: None)
    assert "2 sets PREEMPT without it" in cli("--format", "json")[1]
    assert cli("setup")[0] == 0
    assert "does not work" not in cli("--format", "json")[1]
    assert "POLLING_INTERVAL = 1" in (tmp_path / "d/zzz-hawkeye-mem-node.conf").read_text()
