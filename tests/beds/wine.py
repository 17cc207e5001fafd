"""Windows Python under Wine, built once and cached."""

import os
import shutil
import subprocess
import sys

from tests.beds.roots import CACHE

PYTHON_VERSION = "3.11"  # 3.12 asks WMI for the platform, which crashes Wine 8
FOLDER = CACHE / f"windows-python{PYTHON_VERSION}"
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("PIP_", "PYTHON"))},
    "WINEPREFIX": str(FOLDER / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=",  # or Wine offers to download them
}


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def wine(*command, **variables):
    return subprocess.run(
        ["wine", *map(str, command)],
        env={**ENVIRONMENT, **variables},
        input="",
        capture_output=True,
        text=True,
        timeout=300,
    )


def prepare():
    """The interpreter, and a folder with the wheels of our dependencies."""
    if missing := [program for program in ("wine", "micromamba") if not shutil.which(program)]:
        raise RuntimeError(f"This test bed needs {' and '.join(missing)}.")
    python, wheels = FOLDER / "python", FOLDER / "wheels"
    if not (FOLDER / "ready").exists():
        shutil.rmtree(FOLDER, ignore_errors=True)
        create = ["micromamba", "create", "-qy", "-p", python, "--platform", "win-64", "-c", "conda-forge"]
        subprocess.run([*create, f"python={PYTHON_VERSION}"], check=True)
        download = [sys.executable, "-m", "pip", "download", "-q", "-d", wheels, "--only-binary=:all:"]
        target = ["--platform=win_amd64", f"--python-version={PYTHON_VERSION}"]
        subprocess.run([*download, *target, "attrs", "psutil", "pip"], check=True)
        wine("winecfg", "-v", "win10").check_returncode()
        (FOLDER / "ready").touch()
    return python / "python.exe", wheels
