"""Each package's whole life on a running node, and a copy that the condor account cannot reach."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from hawkeye_mem import __version__
from hawkeye_mem.install.policy import FORMAT
from tests.support.pool import OUR_FILE, PROJECT, RUNNING, Pool, partitionable
from tests.support.waiting import stays, wait_for

pytestmark = pytest.mark.system
CONFIG_FOLDER = Path("/etc/condor/config.d")
SHELL_FILES = ("/usr/share/man/man1/hawkeye-mem.1.gz", "/usr/share/bash-completion/completions/hawkeye-mem")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


class Rpm:
    """From the package of release 0.1.0 to today's."""

    old_version, new_version = "0.1.0", __version__

    def __init__(self, folder):
        shutil.unpack_archive(Path(__file__).with_name("release-0.1.0.tar.gz"), folder)
        run(folder / "packaging/rpm/build")
        self._old = next(folder.glob("dist/*.noarch.rpm"))

    def install(self):
        run("rpm", "-i", "--nodeps", self._old)

    def upgrade(self):
        run("rpm", "-U", "--nodeps", *PROJECT.glob("dist/*.noarch.rpm"))

    def remove(self):
        run("rpm", "-e", "hawkeye-mem")

    def purge(self):
        for ending in ("rpmsave", "rpmnew"):
            (CONFIG_FOLDER / f"{OUR_FILE}.{ending}").unlink()
        (CONFIG_FOLDER.parent / f"{OUR_FILE}.format-1~").unlink()


class Deb:
    """From today's package to a copy with a later version."""

    old_version, new_version = __version__, "99.0.0"

    def __init__(self, folder):
        self._old, self._new = next(PROJECT.glob("dist/*.deb")), folder / "next.deb"
        run("dpkg-deb", "--raw-extract", self._old, folder / "next")
        files = (
            folder / "next/DEBIAN/control",
            folder / "next/usr/share/hawkeye-mem/hawkeye_mem/__init__.py",
        )
        run("sed", "-i", f"s/{self.old_version}/{self.new_version}/", *files)
        run("dpkg-deb", "--build", folder / "next", self._new)

    def install(self):
        run("dpkg", "--install", self._old)

    def upgrade(self):
        run("dpkg", "--install", self._new, stdin=subprocess.DEVNULL)

    def remove(self):
        run("dpkg", "--remove", "hawkeye-mem")
        assert "ENFORCE = true" in (CONFIG_FOLDER / OUR_FILE).read_text()

    def purge(self):
        run("dpkg", "--purge", "hawkeye-mem")


@pytest.mark.parametrize("kind", [Rpm, Deb])
def test_install_upgrade_and_remove_disturb_no_job(kind, tmp_path):
    package = kind(tmp_path)
    shutil.rmtree(CONFIG_FOLDER)
    CONFIG_FOLDER.mkdir()
    pool = Pool({**partitionable(), "UPDATE_INTERVAL": 3, "HAWKEYE_MEM_INTERVAL": 1}, plugin=False)
    with open(pool.folder / "condor_config", "a") as file:
        print(f"LOCAL_CONFIG_DIR = $(LOCAL_CONFIG_DIR), {CONFIG_FOLDER}", file=file)
    with pool:
        running = pool.submit("sleep:600")
        wait_for(running.started, "a job")

        package.install()
        pool.reconfigure()
        wait_for(lambda: pool.value("AvailMemPerSlot", collector=True), "the attributes")
        assert "/usr/bin/hawkeye-mem" in pool.sampler().cmdline()
        assert pool.value("HawkeyeMemVersion") == package.old_version

        with open(CONFIG_FOLDER / OUR_FILE, "a") as file:
            print("HAWKEYE_MEM_ENFORCE = true\nHAWKEYE_MEM_RESERVE = 99.9%", file=file)
        pool.reconfigure_and_wait()
        package.upgrade()
        wait_for(
            lambda: pool.value("HawkeyeMemVersion", collector=True) == package.new_version, "the new version"
        )
        assert pool.run("condor_config_val", "HawkeyeMemFormat").stdout == f"{FORMAT}\n"
        pool.reconfigure_and_wait()
        waiting = pool.submit("sleep:1")
        stays(lambda: waiting.started() == 0, "the admin's edits keep the node closed", for_s=5)
        assert "is working" in pool.run("/usr/bin/hawkeye-mem", "check").stdout
        assert all(map(Path.exists, map(Path, SHELL_FILES)))
        # The condor account cannot write bytecode, so every start would compile what is missing.
        imports = pool.run("python3", "-vI", "/usr/bin/hawkeye-mem", user="condor").stderr
        loaded = re.findall(r"code object from '?(/usr/share/hawkeye-mem/[^'\n]*)", imports)
        assert {Path(path).suffix for path in loaded} == {".pyc"}

        package.remove()
        wait_for(waiting.finished, "the node to open, even with no reconfig")
        pool.reconfigure()
        wait_for(pool.submit("sleep:1").finished, "it to stay open after one")
        assert pool.sampler() is None
        package.purge()
        assert (running.started(), running.queue()) == (1, [{"JobStatus": RUNNING}])

    places = ("/etc", "/usr/bin", "/usr/share", "/usr/lib/systemd", "/var/log")
    assert run("find", *places, "-iname", "*hawkeye*").stdout == ""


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
