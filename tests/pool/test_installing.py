"""The RPM's whole life on a running node, and a copy that the condor account cannot reach."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from hawkeye_mem import __version__
from tests.support.pool import OUR_FILE, PROJECT, RUNNING, Pool, partitionable
from tests.support.waiting import stays, wait_for

pytestmark = pytest.mark.system
CONFIG_FOLDER = Path("/etc/condor/config.d")
NEXT_VERSION = "99.0.0"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


@pytest.fixture
def next_release(tmp_path):
    """Built from the source RPM, with another version and another shipped configuration."""
    run("rpm", "-i", "--define", f"_topdir {tmp_path}", *PROJECT.glob("dist/*.src.rpm"))
    shutil.unpack_archive(next(tmp_path.glob("SOURCES/*.tar.gz")), tmp_path)
    source = tmp_path / f"hawkeye-mem-{__version__}"
    run("sed", "-i", f"s/{__version__}/{NEXT_VERSION}/", source / "hawkeye_mem/__init__.py")
    run("sed", "-i", "$a# New in this release.", source / "startd_cron" / OUR_FILE)
    run(source / "packaging/rpm/build")
    return next(source.glob("dist/*.noarch.rpm"))


def test_install_upgrade_and_remove_disturb_no_job(next_release):
    shutil.rmtree(CONFIG_FOLDER)
    CONFIG_FOLDER.mkdir()
    pool = Pool({**partitionable(), "UPDATE_INTERVAL": 3, "HAWKEYE_MEM_INTERVAL": 1}, plugin=False)
    with open(pool.folder / "condor_config", "a") as file:
        print(f"LOCAL_CONFIG_DIR = $(LOCAL_CONFIG_DIR), {CONFIG_FOLDER}", file=file)
    with pool:
        running = pool.submit("sleep:600")
        wait_for(running.started, "a job")

        run("rpm", "-i", "--nodeps", *PROJECT.glob("dist/*.noarch.rpm"))
        pool.reconfigure()
        wait_for(lambda: pool.value("AvailMemPerSlot", collector=True), "the attributes")
        assert "/usr/bin/hawkeye-mem" in pool.sampler().cmdline()
        assert "is working" in pool.run("/usr/bin/hawkeye-mem", "check").stdout
        # The condor account cannot write bytecode, so every start would compile what is missing.
        imports = pool.run("python3", "-vI", "/usr/bin/hawkeye-mem", user="condor").stderr
        loaded = re.findall(r"code object from '?(/usr/share/hawkeye-mem/[^'\n]*)", imports)
        assert {Path(path).suffix for path in loaded} == {".pyc"}

        with open(CONFIG_FOLDER / OUR_FILE, "a") as file:
            print("HAWKEYE_MEM_ENFORCE = true\nHAWKEYE_MEM_RESERVE = 99.9%", file=file)
        pool.reconfigure_and_wait()
        run("rpm", "-U", "--nodeps", next_release)
        wait_for(lambda: pool.value("HawkeyeMemVersion", collector=True) == NEXT_VERSION, "the new version")
        waiting = pool.submit("sleep:1")
        stays(lambda: waiting.started() == 0, "the admin's edits keep the node closed", for_s=5)

        run("rpm", "-e", "hawkeye-mem")
        wait_for(waiting.finished, "the node to open, even with no reconfig")
        pool.reconfigure()
        wait_for(pool.submit("sleep:1").finished, "it to stay open after one")
        assert pool.sampler() is None
        assert (running.started(), running.queue()) == (1, [{"JobStatus": RUNNING}])

    left = run("find", "/etc", "/usr/bin", "/usr/share", "/var/log", "-iname", "*hawkeye*").stdout.split()
    assert set(left) - {f"{CONFIG_FOLDER / OUR_FILE}.rpmnew"} == {f"{CONFIG_FOLDER / OUR_FILE}.rpmsave"}


@pytest.mark.parametrize("user", ["alice", "root"])
def test_config_warns_about_a_private_home_folder(user):
    home = Path("/home/alice")
    program = home / "venv/bin/hawkeye-mem"
    if not program.exists():
        run("python3", "-m", "venv", "--system-site-packages", "--without-pip", home / "venv")
        install = ("install", "--ignore-installed", "--no-deps", "--no-index", *PROJECT.glob("*.whl"))
        run(home / "venv/bin/python", "-m", "pip", *install)

    home.chmod(0o700)
    closed = run(program, "config", user=user)
    home.chmod(0o755)
    opened = run(program, "config", user=user)
    assert "the condor account could not run this copy" in closed.stderr
    assert (opened.stderr, opened.stdout) == ("", closed.stdout)
    assert f"_EXECUTABLE = {program}\n" in opened.stdout
