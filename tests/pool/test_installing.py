"""Each package's whole life on a running node, and a copy that the condor account cannot reach."""

import contextlib
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hawkeye_mem import __version__
from hawkeye_mem.base.policy import FORMAT
from tests.support import lending
from tests.support.packages import CONFIG_FOLDER, Deb, Rpm, pool_that_reads_the_packages_file
from tests.support.pool import OUR_FILE, RUNNING, partitionable
from tests.support.project import PROJECT
from tests.support.waiting import stays, wait_for

pytestmark = pytest.mark.system
SHELL_FILES = ("/usr/share/man/man1/hawkeye-mem.1.gz", "/usr/share/bash-completion/completions/hawkeye-mem")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options)


def wait_for_version(pool, version):
    wait_for(lambda: pool.value("HawkeyeMemVersion", collector=True) == version, f"a sampler of {version}")


def loaded_format(pool):
    return int(pool.run("condor_config_val", "-address", pool.address, "HawkeyeMemFormat").stdout)


@contextlib.contextmanager
def watching(look):
    """Gives the list of all that `look` returns while the block runs."""
    seen, is_over = [], threading.Event()

    def watch():
        while not is_over.wait(0.3):
            seen.append(look())

    with ThreadPoolExecutor(1) as thread:
        watcher = thread.submit(watch)
        try:
            yield seen
        finally:
            is_over.set()
    watcher.result()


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
        assert loaded_format(pool) == FORMAT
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


@pytest.mark.parametrize(("kind", "old_version"), [(Rpm, "0.3.0"), (Deb, "0.4.0")])
def test_a_node_that_lends_is_upgraded_unattended_and_guarded_after_a_removal(kind, old_version, tmp_path):
    # A sample must outlast the upgrade on a busy machine, as it does at the default interval.
    site = {**partitionable(), **lending.SITE, "HAWKEYE_MEM_INTERVAL": 2}
    with pool_that_reads_the_packages_file(site) as pool:
        package = kind(pool, tmp_path, old_version)
        package.install(package.old)
        pool.run("/usr/bin/hawkeye-mem", "setup")
        # Only a guest has the cgroups for which 0.3.0 adds this.
        with open(CONFIG_FOLDER / "zzz-hawkeye-mem.conf", "a") as file:
            print('STARTD_ENVIRONMENT = "_CONDOR_STARTD.CGROUP_ALL_DAEMONS=false"', file=file)
        pool.restart_startd()
        wait_for_version(pool, old_version)
        running = lending.fill(pool)

        def advertised():
            names = ("HawkeyeMemVersion", "TotalMemory", "Memory", "HawkeyeMemFresh", "HawkeyeMemLost")
            return pool.slots(*names, collector=True)["slot1"]

        old_sampler = pool.sampler()
        with watching(advertised) as seen:
            assert "HTCondor has been reconfigured" in package.install(package.new)
            assert loaded_format(pool) == FORMAT
            wait_for(lambda: pool.sampler() not in (old_sampler, None), "the new sampler")
            wait_for_version(pool, __version__)
            pool.wait_for_sample(after_s=3)
        assert {(ad["HawkeyeMemFresh"], ad["HawkeyeMemLost"]) for ad in seen} == {(True, None)}
        # An ad of 0.3.0 always had a raised Memory. Its TotalMemory is raised too, once format 3 is gone.
        guarded = [ad for ad in seen if ad["HawkeyeMemVersion"] != "0.3.0"]
        assert {(ad["TotalMemory"], ad["Memory"] <= lending.STOCK_MIB) for ad in guarded} == {
            (lending.STOCK_MIB, True)
        }
        assert "CGROUP_ALL_DAEMONS" not in pool.run("condor_config_val", "-summary").stdout
        lending.assert_lends(pool)
        assert pool.value("Memory", collector=True) <= pool.value("TotalSlotMemory") == lending.STOCK_MIB

        package.remove()
        package.purge()
        pool.reconfigure()
        lending.assert_admits_as_stock(pool)
        assert running.started() == 2
    assert [path.name for path in CONFIG_FOLDER.iterdir()] == ["zzz-hawkeye-mem-guard.conf"]
    for folder in (CONFIG_FOLDER, Path("/usr/share/condor/config.d")):
        (folder / "zzz-hawkeye-mem-guard.conf").unlink()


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
