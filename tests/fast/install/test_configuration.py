"""The files that an admin reads."""

import pytest

from hawkeye_mem.install import configuration
from hawkeye_mem.install.configuration import Needs
from hawkeye_mem.install.slot_types import read_layout

COMMAND = ["/usr/bin/hawkeye-mem"]
FILES = {
    "package": configuration.package_file(COMMAND),
    "printed": configuration.printed_file(COMMAND),
    "node": configuration.node_file(COMMAND, Needs(polls=True, pauses=True, raised_knobs=["MEMORY"])),
    "guard": configuration.guard(read_layout({})),
}


@pytest.mark.parametrize("name", FILES)
def test_no_line_is_over_200_characters(name):
    assert max(map(len, FILES[name].splitlines())) <= 200


@pytest.mark.parametrize("name", FILES)
def test_no_file_has_the_backstop(name):
    assert "CGROUP_ALL_DAEMONS" not in FILES[name]


def test_the_file_of_setup_has_every_line_of_the_packages_file_that_it_switches_off():
    _, _, skipped = FILES["package"].partition("if ! defined HawkeyeMemHasNodeFile\n")
    assert set(skipped.splitlines()) <= set(FILES["node"].splitlines())
