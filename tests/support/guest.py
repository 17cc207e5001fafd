"""What a scenario can do to a guest: give it swap, run its owner's programs, log people in."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from tests.support.pool import HOG, marks_in
from tests.support.waiting import wait_for

SWAP_FILE = Path("/swap")


def run(*command):
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True).stdout


@contextlib.contextmanager
def swap(size_mib=2048):
    if size_mib:
        run("mkswap", "--quiet", "--file", "--size", f"{size_mib}M", SWAP_FILE)
        run("swapon", SWAP_FILE)
    try:
        yield
    finally:
        if size_mib:
            run("swapoff", SWAP_FILE)
            SWAP_FILE.unlink()


def vmstat(name):
    return int(dict(map(str.split, Path("/proc/vmstat").read_text().splitlines()))[name])


def record(name, value):
    """Keep a measured figure, in figures.jsonl among the guest's output."""
    with open("/out/figures.jsonl", "a") as file:
        print(json.dumps({name: value}), file=file)


class Program:
    """hog.py as one of the owner's programs, in the cgroup where logind would put it."""

    LAUNCHER = ("systemd-run", "--quiet", "--scope", "--uid=owner", "--slice=user-1001.slice")

    def __init__(self, steps):
        folder = Path(tempfile.mkdtemp(dir="/var/tmp"))
        folder.chmod(0o777)
        self._notes = folder / "notes"
        command = [*self.LAUNCHER, "choom", "-n", "0", "--", HOG, f"note:{self._notes}", *steps.split()]
        self.process = subprocess.Popen(command, cwd=folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def reached(self, word):
        """When it passed the step mark:WORD."""
        return wait_for(lambda: dict(marks_in(self._notes)).get(word), f"the program to reach {word}", 180)


@contextlib.contextmanager
def owner_leaving(mib):
    """The owner's programs take all but this much."""
    with Program(f"leave:{mib} mark:ready sleep:3600") as program:
        program.reached("ready")
        yield program


@contextlib.contextmanager
def seat_session(user, session_class):
    """A graphical session on seat0, opened through PAM as a display manager does it."""
    unit = f"session-of-{user}"
    properties = ("PAMName=login", "TTYPath=/dev/tty7", "StandardInput=tty")
    variables = (
        "XDG_SEAT=seat0",
        "XDG_VTNR=7",
        "XDG_SESSION_TYPE=wayland",
        f"XDG_SESSION_CLASS={session_class}",
    )
    options = [f"-p{text}" for text in properties] + [f"-E{text}" for text in variables]
    run("systemd-run", "--quiet", "--collect", f"--unit={unit}", f"--uid={user}", *options, "sleep", "3600")
    try:
        wait_for(lambda: "seat0" in run("loginctl", "list-sessions"), "logind to list the session")
        yield
    finally:
        run("systemctl", "stop", unit)


@contextlib.contextmanager
def ssh_session(user):
    with tempfile.TemporaryDirectory() as folder:
        key = f"{folder}/key"
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
        run("install", "-D", "-m644", f"{key}.pub", f"/home/{user}/.ssh/authorized_keys")
        Path("/run/sshd").mkdir(exist_ok=True)
        server = subprocess.Popen(["/usr/sbin/sshd", "-D", "-h", key, "-oListenAddress=127.0.0.1"])
        options = ("-oStrictHostKeyChecking=no", "-oConnectionAttempts=30", "-i", key)
        client = subprocess.Popen(["ssh", *options, f"{user}@127.0.0.1", "cat"], stdin=subprocess.PIPE)
        try:
            wait_for(
                lambda: any("SERVICE=sshd" in text for text in _session_files()), "logind to list the login"
            )
            yield
        finally:
            client.communicate(timeout=60)
            server.terminate()
            server.wait()


def _session_files():
    return [path.read_text() for path in Path("/run/systemd/sessions").iterdir() if "." not in path.name]
