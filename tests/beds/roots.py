"""Debian roots with real HTCondor daemons, built once and cached, and a way to run things in them."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.project import PROJECT

CACHE = Path(os.environ.get("HAWKEYE_MEM_BEDS", Path.home() / ".cache/hawkeye-mem-beds"))
OUT = Path(os.environ.get("HAWKEYE_MEM_BEDS_OUT", PROJECT / "build/beds"))
SUITES = {"23": "trixie", "25": "forky"}  # by HTCondor's major version
PACKAGES = (
    *("condor", "python3-attr", "python3-psutil", "python3-pip", "python3-venv", "rpm", "procps", "iproute2"),
    *("python3-pytest", "python3-pytest-xdist", "python3-prometheus-client", "prometheus-node-exporter"),
    *("linux-image-cloud-amd64", "systemd", "dbus", "libpam-systemd", "login", "mount"),
    *("openssh-server", "openssh-client", "time"),
)
# What does not depend on HTCondor's version is tested on one of them.
MORE_PACKAGES = {
    "23": (
        *("docker.io", "docker-cli", "busybox-static", "prometheus", "bash-completion"),
        *("ansible-core", "python3-apt", "puppet-agent"),
    ),
    "25": (),
}
V1_SUITE = "bookworm"  # later Debian kernels have no memory controller for cgroup v1
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def require(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    if missing or os.geteuid() != 0:
        sys.exit(f"This test bed needs root and {', '.join(programs)}. .ci/run lists their Debian packages.")


def root_of(version):
    """The root's path. A change to the package list builds a new one."""
    users = [f"useradd --create-home --uid {uid} {name}" for name, uid in (("alice", 1000), ("owner", 1001))]
    hooks = [f'--customize-hook=chroot "$1" {command}' for command in users]
    return _cached(SUITES[version], PACKAGES + MORE_PACKAGES[version], "--variant=apt", *hooks)


def v1_kernel():
    return max(_cached(V1_SUITE, ("linux-image-cloud-amd64",), "--variant=extract").glob("boot/vmlinuz-*"))


def user_mode_kernel():
    return _cached(SUITES["25"], ("user-mode-linux",), "--variant=extract") / "usr/bin/linux.uml"


def build_all():
    return [*map(root_of, SUITES), v1_kernel()]


def _cached(suite, packages, *options):
    root = CACHE / f"{suite}-{hashlib.sha256(repr(packages).encode()).hexdigest()[:8]}"
    if not root.exists():
        require("mmdebstrap")
        print(f"Building a Debian {suite} root in {root}", flush=True)
        unfinished = root.with_suffix(".part")
        shutil.rmtree(unfinished, ignore_errors=True)
        CACHE.mkdir(parents=True, exist_ok=True)
        check_dates = _output("apt-config", "dump", "--format", "%v", "Acquire::Check-Valid-Until") or "true"
        subprocess.run(
            [
                *("mmdebstrap", "--quiet", f"--include={','.join(packages)}", *options),
                f'--aptopt=Acquire::Check-Valid-Until "{check_dates}"',
                "--dpkgopt=force-unsafe-io",
                "--dpkgopt=path-exclude=/usr/lib/modules/*/kernel/*",  # the guest needs no module
                *(suite, unfinished, f"deb [signed-by={KEYRING}] {_mirror()} {suite} main"),
            ],
            env={**os.environ, "INITRD": "No"},
            check=True,
        )
        unfinished.rename(root)
    return root


def build_wheel(folder):
    """From a copy, so that no file left in build/ by an earlier run can end up in it."""
    source = folder / "wheel"
    shutil.rmtree(source, ignore_errors=True)
    shutil.copytree(PROJECT / "hawkeye_mem", source / "hawkeye_mem")
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(PROJECT / name, source)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", source, source], check=True
    )
    return next(source.glob("*.whl"))


def stage(version, folder, wheel):
    """Fill a folder with what goes on top of the root: the installed wheel, and the tests in /src."""
    shutil.rmtree(folder, ignore_errors=True)
    source = folder / "src"
    for name in ("tests", "benchmarks", "startd_cron", "monitoring", "dist"):
        if (PROJECT / name).exists():
            shutil.copytree(PROJECT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in (PROJECT / "pyproject.toml", PROJECT / "README.md", wheel):
        shutil.copy(path, source)
    subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
    quietly = "-q --root-user-action=ignore --no-warn-script-location"
    install = f"pip install {quietly} --no-deps --no-index --root /out /src/*.whl"
    subprocess.run(in_root(version, folder, folder, f"PIP_BREAK_SYSTEM_PACKAGES=1 {install}"), check=True)
    return folder


def in_root(version, staged, out, script, network=False):
    """The command that runs a script in a throw-away copy, with its own processes and only loopback."""
    require("unshare", "ip")
    out.mkdir(parents=True, exist_ok=True)
    namespaces = ("--mount", *(() if network else ("--net",)), "--pid", "--uts", "--fork", "--kill-child")
    enter = Path(__file__).with_name("enter-root.sh")
    return ["unshare", *namespaces, "sh", enter, root_of(version), staged, out, script]


def _mirror():
    """The one that this machine uses, unless DEBIAN_MIRROR names another."""
    own = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").split()
    if not own and "DEBIAN_MIRROR" not in os.environ:
        sys.exit("Set DEBIAN_MIRROR to a Debian mirror, or run apt-get update on a Debian machine.")
    return os.environ.get("DEBIAN_MIRROR") or own[0]


def _output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()
