"""The files that an admin reads."""

import pytest

from hawkeye_mem.install import configuration
from hawkeye_mem.install.slot_types import read_layout

COMMAND = ["/usr/bin/hawkeye-mem"]
FILES = {
    "package": configuration.package_file(COMMAND),
    "printed": configuration.printed_file(COMMAND),
    "lend": configuration.lend(["MEMORY"]),
    "guard": configuration.guard(read_layout({})),
}


@pytest.mark.parametrize("name", FILES)
def test_no_line_is_over_200_characters(name):
    assert max(map(len, FILES[name].splitlines())) <= 200


@pytest.mark.parametrize("name", FILES)
def test_no_file_has_the_backstop(name):
    assert "CGROUP_ALL_DAEMONS" not in FILES[name]
