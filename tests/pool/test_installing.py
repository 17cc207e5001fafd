"""Each package's whole life on a running node, and a copy that the condor account cannot reach."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from hawkeye_mem import __version__
from hawkeye_mem.base.policy import FORMAT
from tests.support import lending
from tests.support.pool import OUR_FILE, PROJECT, RUNNING, Pool, partitionable
from tests.support.waiting import stays, wait_for

pytestmark = pytest.mark.system
CONFIG_FOLDER = Path("/etc/condor/config.d")
SHELL_FILES = ("/usr/share/man/man1/hawkeye-mem.1.gz", "/usr/share/bash-completion/completions/hawkeye-mem")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


class Package:
    """Today's, and one that is built from an earlier release's sources. Its scripts see the pool's files."""

    def __init__(self, pool, folder, old_version):
        self._pool = pool
        shutil.unpack_archive(Path(__file__).with_name(f"release-{old_version}.tar.gz"), folder)
        run(folder / "packaging" / self.kind / "build")
        self.old, self.new = (next(top.glob(self.pattern)) for top in (folder, PROJECT))

    def run(self, *command):
        return self._pool.run(*command).stdout


class Rpm(Package):
    kind, pattern = "rpm", "dist/*.noarch.rpm"

    def install(self, file):
        return self.run("rpm", "-U", "--nodeps", file)

    def remove(self):
        self.run("rpm", "-e", "hawkeye-mem")

    def purge(self):
        for backup in CONFIG_FOLDER.glob(f"{OUR_FILE}.rpm*"):
            backup.unlink()


class Deb(Package):
    kind, pattern = "deb", "dist/*.deb"

    def install(self, file):
        return self.run("dpkg", "--install", file)

    def remove(self):
        self.run("dpkg", "--remove", "hawkeye-mem")
        assert (CONFIG_FOLDER / OUR_FILE).exists()

    def purge(self):
        self.run("dpkg", "--purge", "hawkeye-mem")


def pool_that_reads_the_packages_file(site):
    shutil.rmtree(CONFIG_FOLDER)
    CONFIG_FOLDER.mkdir()
    pool = Pool({**site, "UPDATE_INTERVAL": 3, "HAWKEYE_MEM_INTERVAL": 1}, plugin=False)
    with open(pool.folder / "condor_config", "a") as file:
        print(f"LOCAL_CONFIG_DIR = $(LOCAL_CONFIG_DIR), {CONFIG_FOLDER}", file=file)
    return pool


def wait_for_version(pool, version):
    wait_for(lambda: pool.value("HawkeyeMemVersion", collector=True) == version, f"a sampler of {version}")


@pytest.mark.parametrize(("kind", "old_version"), [(Rpm, "0.1.0"), (Deb, "0.2.0")])
def test_install_upgrade_and_remove_disturb_no_job(kind, old_version, tmp_path):
    with pool_that_reads_the_packages_file(partitionable()) as pool:
        package = kind(pool, tmp_path, old_version)
        running = pool.submit("sleep:600")
        wait_for(running.started, "a job")

        package.install(package.old)
        pool.reconfigure()
        wait_for(lambda: pool.value("AvailMemPerSlot", collector=True), "the attributes")
        assert "/usr/bin/hawkeye-mem" in pool.sampler().cmdline()
        assert pool.value("HawkeyeMemVersion") == old_version

        with open(CONFIG_FOLDER / OUR_FILE, "a") as file:
            print("HAWKEYE_MEM_ENFORCE = true\nHAWKEYE_MEM_RESERVE = 99.9%", file=file)
        pool.reconfigure_and_wait()
        package.install(package.new)
        wait_for_version(pool, __version__)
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


@pytest.mark.parametrize("kind", [Rpm, Deb])
def test_a_node_that_lent_under_0_3_0_is_migrated_with_its_jobs_and_guarded_after_a_removal(kind, tmp_path):
    with pool_that_reads_the_packages_file({**partitionable(), **lending.SITE}) as pool:
        package = kind(pool, tmp_path, "0.3.0")
        package.install(package.old)
        pool.run("/usr/bin/hawkeye-mem", "setup")
        # Only a guest has the cgroups for which that release adds its backstop.
        with open(CONFIG_FOLDER / "zzz-hawkeye-mem.conf", "a") as file:
            print('STARTD_ENVIRONMENT = "_CONDOR_STARTD.CGROUP_ALL_DAEMONS=false"', file=file)
        pool.restart_startd()
        wait_for_version(pool, "0.3.0")
        running = lending.fill(pool)

        assert "Now run condor_reconfig" in package.install(package.new)
        assert "CGROUP_ALL_DAEMONS" not in pool.run("condor_config_val", "-summary").stdout
        pool.reconfigure()
        wait_for_version(pool, __version__)
        lending.assert_lends(pool)
        assert pool.value("Memory", collector=True) <= pool.value("TotalSlotMemory") == lending.STOCK_MIB

        package.remove()
        package.purge()
        pool.reconfigure()
        lending.assert_admits_as_stock(pool)
        assert running.started() == 2
    assert [path.name for path in CONFIG_FOLDER.iterdir()] == ["zzz-hawkeye-mem-guard.conf"]
    (CONFIG_FOLDER / "zzz-hawkeye-mem-guard.conf").unlink()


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
