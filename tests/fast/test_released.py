"""Every name of 1df3685 still works. released-names.txt lists them by module; `=` marks a default."""

import importlib
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

NAMES = {}
for line in Path(__file__).with_name("released-names.txt").read_text().splitlines():
    if line.startswith(" "):
        NAMES[next(reversed(NAMES))].append(line.strip())
    else:
        NAMES[line] = []


def spelt(parameter):
    star = "*" if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD) else ""
    return star + parameter.name + ("" if parameter.default is parameter.empty else "=")


@pytest.mark.parametrize("path", NAMES)
def test_each_name_takes_its_released_arguments(path):
    for entry in NAMES[path]:
        name, has_arguments, released = entry.rstrip(")").partition("(")
        found = importlib.import_module(path)
        for part in name.split("."):
            found = getattr(found, part)
        if has_arguments:
            released = released.split(", ") if released else []
            today = [spelt(parameter) for parameter in inspect.signature(found).parameters.values()]
            assert today[: len(released)] == released, entry
            assert all(added.endswith("=") for added in today[len(released) :]), entry


def test_an_old_path_is_the_new_module_in_whichever_order_they_are_imported():
    script = (
        "from hawkeye_mem.probes.node import Node; import hawkeye_mem.probes.reader as new;"
        "import hawkeye_mem.resident.log as log; from hawkeye_mem import statelog;"
        "assert Node is new.SampleReader and statelog is log and not hasattr(new, 'Nothing')"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
