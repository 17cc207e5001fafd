"""`hawkeye-mem config`: print the HTCondor configuration for this installation."""

import argparse
import os
import sys

from hawkeye_mem.base.text import printable
from hawkeye_mem.install.account import obstacle_for_condor
from hawkeye_mem.install.configuration import printed_file
from hawkeye_mem.probes.live import archive_path

UNREACHABLE = (
    "the condor account could not run this copy ({}). "
    "Install it where everyone can read, such as a virtual environment in /opt"
)


def run(_options: argparse.Namespace) -> int:
    command = own_command()
    print(printed_file(command), end="")
    if obstacle := obstacle_for_condor(command):
        print(f"hawkeye-mem: warning: {UNREACHABLE.format(printable(obstacle))}.", file=sys.stderr)
    return 0


def own_command() -> list[str]:
    """The command that runs this very installation, from any folder."""
    if archive := archive_path():
        return [sys.executable, "-I", archive]  # a file that was fetched has no right to be executed
    script = os.path.abspath(sys.argv[0])
    if sys.platform == "win32":
        # pip's launcher leaves out its own ending; ours sets the variable, since Python never sees a .bat.
        script = os.environ.get("HAWKEYE_MEM_LAUNCHER") or script.removesuffix(".exe") + ".exe"
    if os.path.basename(script).startswith("hawkeye-mem") and os.access(script, os.X_OK):
        return [script]
    return [sys.executable, "-m", "hawkeye_mem"]
