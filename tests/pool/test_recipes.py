"""The manual's Ansible tasks and Puppet class, run by the real tools on a pool, from install to undo."""

import hashlib
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import lending
from tests.support.packages import CONFIG_FOLDER, pool_that_reads_the_packages_file
from tests.support.pool import htcondor_version, partitionable
from tests.support.project import PROJECT
from tests.support.waiting import stays, wait_for

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(htcondor_version() >= (24,), reason="only the root of HTCondor 23 has the two tools"),
]
LOCAL_FILE = Path("/etc/condor/condor_config.local")
# What a site's own module for HTCondor does: it purges config.d, and owns the local file.
PURGING_MODULE = f"""
class htcondor {{
  file {{ '{CONFIG_FOLDER}': ensure => directory, recurse => true, purge => true }}
  file {{ '{LOCAL_FILE}': content => "CONDOR_ADMIN = root@localhost\\n" }}
}}
include htcondor
"""
ENFORCE, EVICT, LEND, PAUSE = (
    f"HAWKEYE_MEM_{name} = true" for name in ("ENFORCE", "EVICT", "OVERCOMMIT", "PAUSE")
)


def recipe(language):
    return re.search(f"```{language}\n(.*?)```", (PROJECT / "docs/admins.md").read_text(), re.DOTALL)[1]


def ansible(pool, knobs):
    """Whether the run changed anything."""
    (pool.folder / "tasks.yml").write_text(recipe("yaml"))
    variables = {"hawkeye_mem_knobs": knobs, "ansible_python_interpreter": "/usr/bin/python3"}
    tasks = [{"import_tasks": "tasks.yml"}]
    play = {
        "hosts": "localhost",
        "connection": "local",
        "gather_facts": False,
        "vars": variables,
        "tasks": tasks,
    }
    (pool.folder / "play.yml").write_text(json.dumps([play]))
    quick = {"ANSIBLE_PIPELINING": "true"}
    output = pool.run(
        "ansible-playbook", "-i", "localhost,", pool.folder / "play.yml", environment=quick
    ).stdout
    return "changed=0" not in output


def puppet(pool, knobs):
    """Whether the run changed anything. With None for the knobs, only the site's own module runs."""
    ours = f"{recipe('puppet')}\nclass {{ 'hawkeye_mem': knobs => {knobs}, require => Class['htcondor'] }}\n"
    (pool.folder / "site.pp").write_text(PURGING_MODULE + ("" if knobs is None else ours))
    result = pool.run("puppet", "apply", "--detailed-exitcodes", pool.folder / "site.pp", check=False)
    assert result.returncode in (0, 2), result.stdout + result.stderr
    return result.returncode == 2


@pytest.fixture
def pool(open_folder):
    """A running node without us. Its apt has our package, from a folder."""
    deb = Path(shutil.copy(next(PROJECT.glob("dist/*.deb")), open_folder))
    fields = subprocess.check_output(["dpkg-deb", "--field", deb], text=True)
    digest = hashlib.sha256(deb.read_bytes()).hexdigest()
    index = f"{fields}Filename: ./{deb.name}\nSize: {deb.stat().st_size}\nSHA256: {digest}\n"
    (open_folder / "Packages").write_text(index)
    Path("/etc/apt/sources.list").write_text(f"deb [trusted=yes] file:{open_folder} ./\n")
    subprocess.run(["apt-get", "update", "-qq"], check=True, capture_output=True)

    LOCAL_FILE.write_text("CONDOR_ADMIN = root@localhost\n")
    site = {
        **partitionable(),
        **lending.SITE,
        "HAWKEYE_MEM_OVERCOMMIT": None,
        "LOCAL_CONFIG_FILE": LOCAL_FILE,
    }
    with pool_that_reads_the_packages_file(site) as pool:
        yield pool
    subprocess.run(["dpkg", "--purge", "hawkeye-mem"], check=True, capture_output=True)
    for path in (LOCAL_FILE, *CONFIG_FOLDER.iterdir(), *Path("/usr/share/condor/config.d").glob("*hawkeye*")):
        path.unlink()


def loaded(pool, name):
    return pool.run("condor_config_val", "-address", pool.address, name, check=False).stdout


def wait_for_modes(pool, modes):
    wait_for(lambda: pool.value("HawkeyeMemModes") == modes, f"the modes to be {modes!r}")


def take_every_step(pool, run):
    assert run(pool, [])
    assert "HAWKEYE_MEM" in loaded(pool, "STARTD_CRON_JOBLIST")
    assert run(pool, [ENFORCE])
    assert loaded(pool, "HAWKEYE_MEM_ENFORCE") == "true\n"
    assert run(pool, [ENFORCE, EVICT])
    assert loaded(pool, "POLLING_INTERVAL") == "1\n"
    assert run(pool, [LEND, PAUSE])
    assert pool.answer("setup", "--dry-run")["needs_restart"]
    pool.restart_startd()
    assert not run(pool, [LEND, PAUSE])
    wait_for(lambda: "lend" in (pool.value("HawkeyeMemModes") or ""), "the node to lend")
    assert "HawkeyeMemPauseReason" in loaded(pool, "SUSPEND")
    assert pool.check()[0] == 0


def undo(pool, run):
    assert run(pool, [])
    assert not run(pool, [])
    wait_for_modes(pool, "")
    assert (pool.value("TotalMemory", collector=True), pool.check()[0]) == (lending.STOCK_MIB, 0)
    assert LOCAL_FILE.read_text() == "CONDOR_ADMIN = root@localhost\n"


def test_ansible(pool):
    take_every_step(pool, ansible)
    undo(pool, ansible)


def test_puppet_beside_a_module_that_purges(pool):
    take_every_step(pool, puppet)

    assert puppet(pool, None)
    assert list(CONFIG_FOLDER.iterdir()) == []
    pool.reconfigure()
    wait_for(lambda: pool.sampler() is None, "the purge to end the sampler")
    stays(lambda: pool.value("TotalMemory", collector=True) == lending.STOCK_MIB, "true sizes", for_s=4)
    undo(pool, puppet)
