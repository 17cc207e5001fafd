import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from hawkeye_mem.commands.main import main
from tests.support.machines import FakeMachine
from tests.support.paper_pool import PaperPool
from tests.support.project import PROJECT

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def no_htcondor(monkeypatch, tmp_path):
    """These tests must not depend on whether this machine has HTCondor, or on its knobs."""
    monkeypatch.setenv("CONDOR_BIN", str(tmp_path / "bin"))
    monkeypatch.delenv("CONDOR_INHERIT", raising=False)


@pytest.fixture
def machine(tmp_path):
    return FakeMachine(tmp_path / "machine")


@pytest.fixture(scope="session")
def captures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    for path in (PROJECT / "tests/captures").glob("*.tar.gz"):
        with tarfile.open(path) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Gives its exit status, its output and its complaints."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return (status, *capsys.readouterr())

    return run


@pytest.fixture
def tool(tmp_path):
    """Stand in for one of HTCondor's tools with a shell script."""

    def install(name, script):
        path = Path(os.environ["CONDOR_BIN"]) / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    return install


@pytest.fixture
def pool(cli, monkeypatch):
    """An empty paper pool."""
    return PaperPool(cli, monkeypatch)
