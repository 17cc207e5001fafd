"""A throw-away HTCondor pool on loopback, built from a dict, and the jobs in it."""

import functools
import json
import os
import re
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.project import PROJECT
from tests.support.waiting import IN_GUEST, wait_for

HOG = Path(__file__).with_name("hog.py")
HAWKEYE_MEM = shutil.which("hawkeye-mem", path=sysconfig.get_path("scripts")) or "hawkeye-mem"
AS_ROOT = os.geteuid() == 0
USER = os.environ.get("HAWKEYE_MEM_TEST_USER", "alice") if AS_ROOT else None  # HTCondor refuses root's jobs
IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5
OUR_FILE = "99-hawkeye-mem.conf"
# As the manual has it, for a site that does without `setup --access-point`.
RECORD_LINE = "SYSTEM_JOB_MACHINE_ATTRS = $(SYSTEM_JOB_MACHINE_ATTRS) AvailMemPerSlot MemoryStarved"
EVICT = {"HAWKEYE_MEM_EVICT": True, "STARTD.POLLING_INTERVAL": 1}
OVERCOMMIT = {"HAWKEYE_MEM_OVERCOMMIT": True, "STARTD.POLLING_INTERVAL": 1}

_BASE = """
LOCAL_CONFIG_DIR = $(LOCAL_DIR)/config.d
LOCAL_CONFIG_FILE =
RUN = $(LOCAL_DIR)/run
LOCK = $(LOCAL_DIR)/run
if version >= 23.10.0
    use SECURITY : recommended
else
    use SECURITY : recommended_v9_0
endif
SEC_PASSWORD_DIRECTORY = $(LOCAL_DIR)/run
SEC_TOKEN_SYSTEM_DIRECTORY = $(LOCAL_DIR)/tokens
SEC_TOKEN_POOL_SIGNING_KEY_FILE = $(LOCAL_DIR)/run/POOL
TRUST_DOMAIN_CAFILE = $(LOCAL_DIR)/run/ca.pem
TRUST_DOMAIN_CAKEY = $(LOCAL_DIR)/run/ca.key
COLLECTOR_BOOTSTRAP_SSL_CERTIFICATE = false
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
ALLOW_ADMINISTRATOR = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = false
ENABLE_IPV6 = false
UID_DOMAIN = test
TRUST_UID_DOMAIN = true
FILESYSTEM_DOMAIN = test
MOUNT_UNDER_SCRATCH =
SINGULARITY =
DOCKER =
JAVA =
ENABLE_URL_TRANSFERS = false
RUNBENCHMARKS = false
STARTD_DETECT_GPUS = false
CONDOR_FSYNC = false
UPDATE_OFFSET = 0
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 2
SCHEDD_MIN_INTERVAL = 1
SCHEDD_ENABLE_PER_USER_MATCH_LIMITS = false
JOB_DEFAULT_REQUESTDISK = 1024
"""


def partitionable(cores=8):
    return {
        "NUM_CPUS": cores,
        "NUM_SLOTS_TYPE_1": 1,
        "SLOT_TYPE_1": "100%",
        "SLOT_TYPE_1_PARTITIONABLE": True,
    }


def static(cores=8):
    layout = {"NUM_SLOTS_TYPE_1": cores, "SLOT_TYPE_1": "cpus=1", "SLOT_TYPE_1_PARTITIONABLE": False}
    return {"NUM_CPUS": cores, **layout}


@functools.cache
def shipped_configuration():
    return subprocess.run([HAWKEYE_MEM, "config"], capture_output=True, text=True, check=True).stdout


@functools.cache
def _installed_paths():
    names = ("RELEASE_DIR", "BIN", "SBIN", "LIB", "LIBEXEC")
    return dict(zip(names, subprocess.check_output(["condor_config_val", *names], text=True).splitlines()))


@functools.cache
def htcondor_version():
    text = subprocess.check_output(["condor_version"], text=True)
    return tuple(map(int, text.split()[1].split(".")))


class Pool:
    """`site` is read before the shipped file, and `late` after it. `join` makes it a node of that pool."""

    def __init__(
        self, site, late=None, plugin=True, join=None, name=None, asks_collector=False, shares_host=False
    ):
        self._asks_collector = asks_collector  # where the startd would refuse
        self.folder = Path(tempfile.mkdtemp(prefix="pool-", dir="/var/tmp"))
        self.folder.chmod(0o755)
        self.port = join.port if join else free_port()
        self.name = name
        self.environment = {**os.environ, "CONDOR_CONFIG": str(self.folder / "condor_config")}
        self._files = {}
        for part in ("config.d", "log", "spool", "execute", "run", "jobs"):
            (self.folder / part).mkdir()
            if AS_ROOT:
                shutil.chown(self.folder / part, USER if part == "jobs" else "condor")
        if (
            not shares_host
        ):  # test pools stand for separate machines, so their samplers must not hear each other
            (self.folder / "log/HawkeyeMemShare").mkdir()
        base = {
            **_installed_paths(),
            "LOCAL_DIR": self.folder,
            "COLLECTOR_HOST": f"127.0.0.1:{self.port}",
            "SHARED_PORT_PORT": 0 if join else self.port,
            "DAEMON_LIST": "MASTER STARTD" if join else "MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD",
            **({"NETWORK_HOSTNAME": name} if name else {}),
            # Outside a guest, the machine's cgroups are not ours to touch.
            **({} if IN_GUEST else {"BASE_CGROUP": ""}),
        }
        (self.folder / "condor_config").write_text(_as_config(base) + _BASE)
        self._write("50-site.conf", site)
        self._write("zz-late.conf", late or {})
        self.set_plugin(plugin)

    def launcher(self):
        """In a guest, as HTCondor's own service does it."""
        unit = ("--slice=system.slice", "-pDelegate=yes", "-pOOMPolicy=continue")
        return ["systemd-run", "--quiet", "--scope", *unit, "choom", "-n", "0", "--"] if IN_GUEST else []

    def __enter__(self):
        self.master = subprocess.Popen(
            [*self.launcher(), "condor_master", "-f"], env=self.environment, cwd=self.folder
        )
        try:
            wait_for(self.slots, "the startd to answer", 180)
        except BaseException:
            self.__exit__(AssertionError)
            raise
        return self

    def __exit__(self, *_):
        family = psutil.Process(self.master.pid).children(recursive=True)
        self.master.kill()
        self.master.wait()
        for process in family:
            try:
                process.kill()
            except psutil.NoSuchProcess:
                continue
        wait_for(lambda: not any(map(_holds_memory, family)), "the next test to have the memory")
        if "TEST_BED" in os.environ:
            test = os.environ.get("PYTEST_CURRENT_TEST", "pool").rpartition(":")[2].split()[0][:80]
            shutil.copytree(self.folder / "log", f"/out/{test}-{self.folder.name}", ignore=_not_logs)
        shutil.rmtree(self.folder, ignore_errors=True)

    # Configuration

    def set_plugin(self, installed):
        path = self.folder / "config.d" / OUR_FILE
        path.write_text(shipped_configuration()) if installed else path.unlink(missing_ok=True)

    def install(self):
        """As the README has it: the package's file, and `setup`. Returns what that says."""
        self.copy_in(PROJECT / "startd_cron" / OUR_FILE, OUR_FILE)
        return " ".join(self.hawkeye_mem("setup", user=None).stdout.split())

    def copy_in(self, source, name):
        """A file of a package's."""
        text = source.read_text().replace("/usr/bin/hawkeye-mem", HAWKEYE_MEM)
        (self.folder / "config.d" / name).write_text(text)

    def set_local_file(self, text):
        """condor_config.local, which is read after all of config.d."""
        path = self.folder / "condor_config.local"
        path.write_text(text)
        self._write("50-site.conf", {"LOCAL_CONFIG_FILE": path})
        return path

    def set_up(self, *arguments):
        """`hawkeye-mem setup`, as the account that owns the files."""
        return self.hawkeye_mem("setup", *arguments, user=None, check=False)

    def reconfigure(self, late=None, **site):
        """A value of None takes the setting out again."""
        self.reconfigure_files(late, **site)
        self.run("condor_reconfig")

    def reconfigure_files(self, late=None, **site):
        self._write("50-site.conf", site)
        self._write("zz-late.conf", late or {})

    def reconfigure_and_wait(self, late=None, **site):
        """Return once a new sampler has reported."""
        old = self.sampler()
        self.reconfigure(late, **site)
        new = wait_for(lambda: (sampler := self.sampler()) != old and sampler, "a new sampler")
        started_s = int(new.create_time())
        wait_for(lambda: (self.value("HawkeyeMemSampleTime") or 0) >= started_s, "its first sample")

    def restart_startd(self, how="-fast"):
        old = self.daemon("condor_startd")
        self.run("condor_restart", how, "-daemon", "startd")
        wait_for(lambda: self.daemon("condor_startd") not in (old, None) and self.slots(), "a new startd")

    def _write(self, name, settings):
        self._files[name] = {**self._files.get(name, {}), **settings}
        (self.folder / "config.d" / name).write_text(_as_config(self._files[name]))

    # Looking

    def run(self, *command, user=None, check=True, environment=None, within_s=120):
        result = subprocess.run(
            [str(word) for word in command],
            env={**self.environment, **(environment or {})},
            cwd=self.folder / "jobs",
            user=user,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=within_s,
        )
        assert not check or result.returncode == 0, f"{command}: {result.stdout}{result.stderr}"
        return result

    def hawkeye_mem(self, *arguments, check=True, user=USER):
        return self.run(HAWKEYE_MEM, *arguments, user=user, check=check)

    def check(self, *wrapper):
        """The exit status, and the findings by their first words, each on one line with its cure."""
        result = self.run(*wrapper, HAWKEYE_MEM, "check", check=False)
        lines = re.sub(r"\n +", " ", result.stdout).splitlines()
        found = (re.fullmatch(r"(ok|warning|FAILED) +([\w ]+): (.*)", line) for line in lines)
        return result.returncode, {match[2]: (match[1], match[3]) for match in found if match}

    def answer(self, *arguments):
        return json.loads(self.hawkeye_mem(*arguments, "--format", "json").stdout)

    @property
    def address(self):
        """The startd's."""
        return (self.folder / "log/.startd_address").read_text().splitlines()[0]

    def slots(self, *names, collector=False):
        """Evaluated attributes by slot name: the startd's own, or the collector's copy."""
        if not (self.folder / "log/.startd_address").exists():
            return {}
        source = [] if collector or self._asks_collector else ["-direct", self.address]
        rows = self._table("condor_status", source, ("Name", *names))
        return {row["Name"] if self.name and collector else row["Name"].split("@")[0]: row for row in rows}

    def value(self, name, slot="slot1", collector=False):
        return self.slots(name, collector=collector).get(slot, {}).get(name)

    def wait_until_advertised(self):
        wait_for(lambda: self.value("HawkeyeMemFresh"), "a first sample")
        wait_for(
            lambda: any(
                row["HawkeyeMemFresh"] and (not self.name or name.endswith(f"@{self.name}"))
                for name, row in self.slots("HawkeyeMemFresh", collector=True).items()
            ),
            "the collector to have it",
        )
        return self

    def wait_for_sample(self, after_s=0):
        """Return once the startd has a sample that was taken this long from now, or later."""
        due_s = time.time() + after_s
        wait_for(lambda: (self.value("HawkeyeMemSampleTime") or 0) > due_s, "a new sample")

    def daemon(self, name):
        return next((child for child in psutil.Process(self.master.pid).children() if _is(child, name)), None)

    def sampler(self):
        startd = self.daemon("condor_startd")
        return next(
            (child for child in startd.children() if _is(child, "hawkeye-mem") or _is(child, "python3")), None
        )

    def log(self, name):
        path = self.folder / "log" / name
        return path.read_text(errors="replace") if path.exists() else ""

    # Jobs

    def submit(self, steps, example=None, count=1, **commands):
        """Queue hog.py with these steps, from an example file or as a job that knows nothing of us."""
        wait_for((self.folder / "spool/.schedd_address").exists, "the schedd")
        notes = Path(tempfile.mkdtemp(dir=self.folder / "jobs"))
        notes.chmod(0o777)
        commands = {
            "executable": HOG,
            "arguments": f"note:{notes}/$(Process) {steps}",
            "environment": "PATH=/usr/bin:/bin",
            "should_transfer_files": "NO",
            **({} if example else {"request_memory": 100}),
            **commands,
        }
        description = PROJECT / "startd_cron" / example if example else notes.with_suffix(".sub")
        if not example:
            description.write_text("queue $(count)\n")
        appended = [word for pair in commands.items() for word in ("-append", "{} = {}".format(*pair))]
        result = self.run("condor_submit", "-terse", f"count={count}", description, *appended, user=USER)
        return Jobs(self, int(result.stdout.split(".")[0]), notes)

    def remove_jobs(self):
        self.run("condor_rm", "-all", user=USER, check=False)
        wait_for(
            lambda: all(
                row["State"] not in ("Claimed", "Preempting") for row in self.slots("State").values()
            ),
            "the claims to end",
        )

    def _table(self, tool, arguments, names):
        output = self.run(tool, *arguments, "-af:tV", *names, check=False).stdout
        return [dict(zip(names, map(_value, line.split("\t")))) for line in output.splitlines()]


class Jobs:
    """One cluster. Each job keeps its own notes, which are quicker and more exact than the queue."""

    def __init__(self, pool, cluster, notes):
        self.pool, self.cluster, self._notes = pool, cluster, notes

    def notes(self):
        """Each job's marks, by its process number."""
        return {int(path.name): marks_in(path) for path in self._notes.iterdir()}

    def times(self, word):
        return sorted(at_s for marks in self.notes().values() for each, at_s in marks if each == word)

    def started(self):
        return len(self.times("start"))

    def finished(self):
        return len(self.times("end"))

    def most_at_once(self):
        starts, ends = self.times("start"), self.times("end")
        return max((i + 1 - sum(end <= start for end in ends) for i, start in enumerate(starts)), default=0)

    def queue(self, *names):
        return self.pool._table("condor_q", [self.cluster], ("JobStatus", *names))

    def is_running(self):
        """The cluster's only job is still in its first run."""
        return self.started() == 1 and self.queue() == [{"JobStatus": RUNNING}]

    def held(self):
        ads = self.queue("HoldReason", "HoldReasonCode", "HoldReasonSubCode", "EnteredCurrentStatus")
        return [ad for ad in ads if ad["JobStatus"] == HELD]

    def slot(self):
        """The name of the slot that runs the first job."""

        def find():
            slots = self.pool.slots("JobId").items()
            return next((name for name, row in slots if row["JobId"] == f"{self.cluster}.0"), None)

        return wait_for(find, "the job to have a slot")

    def remove(self):
        self.pool.run("condor_rm", self.cluster, user=USER, check=False)


def marks_in(path):
    """What hog.py has noted: pairs of a word and a time."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [(word, float(at)) for word, at in map(str.split, lines)]


def _as_config(settings):
    return "".join(f"{name} = {value}\n" for name, value in settings.items() if value is not None)


def _value(text):
    try:
        return None if text == "undefined" else json.loads(text)
    except ValueError:
        return text  # such as `error`


def _is(process, name):
    try:
        return process.name() == name and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _holds_memory(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _not_logs(_folder, names):
    return [name for name in names if "Log" not in name]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
