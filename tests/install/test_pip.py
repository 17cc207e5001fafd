"""Both ways of installing with pip give a program that works away from the checkout."""

import subprocess
import sys

import pytest

from tests.beds.roots import build_wheel
from tests.support.project import PROJECT


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_fresh_environment_gets_a_working_command(tmp_path, source):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE, text=True).stdout

    run(sys.executable, "-m", "venv", "venv")
    run(
        "venv/bin/pip",
        "install",
        "-q",
        build_wheel(tmp_path) if source == "wheel" else f"git+file://{PROJECT}",
    )
    assert "\nAvailMemPerSlot = " in run("venv/bin/hawkeye-mem")
    assert f"_EXECUTABLE = {tmp_path}/venv/bin/hawkeye-mem\n" in run("venv/bin/hawkeye-mem", "config")
    run("venv/bin/python", "-c", "import hawkeye_mem.commands.why")
