"""The manual's install lines, as they stand, on a Debian root that has only HTCondor."""

import re
import shutil
import ssl
import subprocess

from tests.beds.roots import in_root
from tests.support.project import PROJECT

# What the root has for the other tests, and a new machine lacks.
UNDO_THE_BED = (
    "apt-get purge -qq --autoremove python3-venv python3-pip python3-attr python3-psutil > /dev/null"
)
ONE_MACHINE_POOL = """\
use ROLE : Personal
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
BASE_CGROUP =
RUNBENCHMARKS = false
NEGOTIATOR_INTERVAL = 3
UPDATE_INTERVAL = 3
DAGMAN_USER_LOG_SCAN_INTERVAL = 1
"""
SUCCESS = "Normal termination (return value 0)"
RUN_A_JOB = """\
ip link set lo up
install -d -o condor /run/condor /run/lock/condor
condor_master
until hawkeye-mem check > /out/check.txt; do sleep 2; done
cd /home/alice
runuser -u alice -- condor_submit /src/startd_cron/needs-room.sub -a 'arguments = 1' -a 'log = job.log'
condor_wait job.log
cp job.log /out
hawkeye-mem setup --access-point --ask-for-all
for command in status pool why advise report; do runuser -u alice -- hawkeye-mem $command; done
"""
LEND_AND_RUN_MORE = """\
hawkeye-mem setup --access-point
echo 'HAWKEYE_MEM_OVERCOMMIT = true' > /etc/condor/config.d/60-knobs.conf
hawkeye-mem setup
hawkeye-mem restart
until condor_status -af HawkeyeMemModes | grep -w lend; do sleep 1; done
printf '%s\\n' 'executable = /bin/true' 'log = /home/alice/lending.log' queue > true.sub
printf '%s\\n' 'JOB A true.sub' 'JOB B true.sub' 'JOB C true.sub' 'PARENT A CHILD B C' > three.dag
runuser -u alice -- condor_submit true.sub -a 'request_memory = TARGET.Memory'
condor_wait lending.log
runuser -u alice -- condor_submit_dag three.dag
condor_wait three.dag.dagman.log
cp lending.log /out
"""


def install_and_run(tmp_path, page, steps):
    """Follow the page's install lines and then the steps. Returns the folder that the steps know as /out."""
    lines = re.search(r"```\n(apt-get .*?hawkeye-mem setup\n)```", (PROJECT / page).read_text(), re.DOTALL)[1]
    staged, out = tmp_path / "staged", tmp_path / "out"
    for name in ("hawkeye_mem", "startd_cron", "packaging", "monitoring", "docs"):
        shutil.copytree(PROJECT / name, staged / "src" / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE", "Makefile"):
        shutil.copy(PROJECT / name, staged / "src")
    (staged / "etc/condor/config.d").mkdir(parents=True)
    (staged / "etc/condor/config.d/50-pool.conf").write_text(ONE_MACHINE_POOL)
    (staged / "run-a-job").write_text(steps)
    # The root reaches the package indexes as this machine does.
    shutil.copy("/etc/resolv.conf", staged / "etc")
    shutil.copy(ssl.get_default_verify_paths().cafile, staged / "certificates")
    subprocess.run(["chmod", "-R", "a+rX", staged], check=True)

    script = f"set -e; export PIP_CERT=/certificates; {UNDO_THE_BED}; apt-get update -qq\n{lines}"
    script += "timeout 300 unshare --net sh -e /run-a-job"
    subprocess.run(in_root("23", staged, out, script, network=True), check=True, timeout=600)
    assert "hawkeye-mem is working" in (out / "check.txt").read_text()
    assert SUCCESS in (out / "job.log").read_text()
    return out


def test_the_pip_install_runs_a_job_that_asks_for_room(tmp_path):
    install_and_run(tmp_path, "docs/admins.md", RUN_A_JOB)


def test_the_readmes_install_also_lends_and_runs_a_dag_and_a_whole_node_job(tmp_path):
    out = install_and_run(tmp_path, "README.md", RUN_A_JOB + LEND_AND_RUN_MORE)
    assert (out / "lending.log").read_text().count(SUCCESS) == 4
