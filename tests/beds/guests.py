"""A QEMU guest on one of the roots: systemd, cgroup v2, swap, PSI and the OOM killer, and no network.

It has one disk, since the kernel numbers several in no fixed order. Files go in and out as tar files on it.
"""

import re
import subprocess
import tarfile
import tempfile
from pathlib import Path

from tests.beds.roots import require, root_of, v1_kernel

MEMORY_MIB, TIME_LIMIT_S = 2048, 2400
_UNIT = """\
[Unit]
Requires=dbus.service systemd-logind.service systemd-user-sessions.service
After=dbus.service systemd-logind.service systemd-user-sessions.service
[Service]
OOMScoreAdjust=-1000
OOMPolicy=continue
Environment=HOME=/root LANG=C.UTF-8 TEST_BED=guest
ExecStart=/bin/bash /job.sh
"""
_JOB = """\
mkdir -p /out
cd /src
{{ {script}; echo $? > /out/exit-status; }} 2>&1 | cat > /dev/ttyS1
tar -cf /out.tar -C /out .
sync
echo b > /proc/sysrq-trigger
"""
# On a busy host, an emulated kernel now and then dies in its first seconds, before any test has run.
_BOOT_PANIC = re.compile(r"\[ +[0-9]\.[0-9]+\] Kernel panic")
_SLOW_UNITS = ("ldconfig", "systemd-hwdb-update", "systemd-udev-trigger", "systemd-firstboot")
_CGROUP_V1 = "systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1"
_BOOT = " ".join(
    [
        "console=ttyS0 quiet panic=-1 root=/dev/nvme0n1 rootwait rw mitigations=off",
        *(f"systemd.mask={unit}.service" for unit in _SLOW_UNITS),
        'init=/bin/sh -- -c "tar -xf /in.tar; exec /usr/lib/systemd/systemd --unit=job.service"',
    ]
)


def run_in_guest(version, staged, out, script, output, kind=None):
    """Run a script as root, writing to the file `output`. /out comes back in `out`.

    `kind` is "numa" for two NUMA nodes, or "v1" for cgroup v1 on an older kernel.
    """
    require("qemu-system-x86_64", "mke2fs", "debugfs")
    root = root_of(version)
    out.mkdir(parents=True, exist_ok=True)
    status = out / "exit-status"
    status.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="guest-", dir=root.parent) as name:
        scratch = Path(name)

        def run(*command, check=True):
            subprocess.run(command, cwd=scratch, check=check, capture_output=True)

        _pack(scratch, staged, script)
        run("cp", "--sparse=always", "--reflink=auto", _image_of(root), "disk")
        run("debugfs", "-w", "-R", "write in.tar in.tar", "disk")
        qemu = [
            *("timeout", "--foreground", str(TIME_LIMIT_S), "qemu-system-x86_64"),
            # Emulated, so that it runs anywhere, inside another virtual machine included.
            *("-accel", "tcg", "-smp", "2", "-m", str(MEMORY_MIB)),
            "-mem-prealloc",  # a host can take seconds over pages that a scenario touches for the first time
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-serial", f"file:{out / 'console.log'}", "-serial", "stdio"),
            *_machine(kind, root),
            *("-drive", "id=disk,if=none,format=raw,cache=unsafe,file=disk"),
            *("-device", "nvme,serial=disk,drive=disk"),
        ]
        for _attempt in range(3):
            subprocess.run(qemu, cwd=scratch, stdin=subprocess.DEVNULL, stdout=output, stderr=output)
            if not _BOOT_PANIC.search((out / "console.log").read_text(errors="replace")):
                break
        run("debugfs", "-c", "-R", "dump out.tar out.tar", "disk")
        run("tar", "-xf", "out.tar", "-C", out, "--no-same-owner", check=False)
    return int(status.read_text()) if status.exists() else 1


def _machine(kind, root):
    if kind == "v1":
        return ["-kernel", v1_kernel(), "-append", f"{_CGROUP_V1} {_BOOT}"]
    options = ["-kernel", max(root.glob("boot/vmlinuz-*")), "-append", _BOOT]
    for node in (0, 1) if kind == "numa" else ():
        options += ["-object", f"memory-backend-ram,id=ram{node},size={MEMORY_MIB // 2}M,prealloc=on"]
        options += ["-numa", f"node,nodeid={node},cpus={node},memdev=ram{node}"]
    return options


def _pack(scratch, staged, script):
    files = {
        "job.sh": _JOB.format(script=script),
        "etc/systemd/system/job.service": _UNIT,
        "etc/hostname": "node1\n",
        "etc/hosts": "127.0.0.1 node1 localhost\n",
    }
    with tarfile.open(scratch / "in.tar", "w") as archive:
        for name, text in files.items():
            (scratch / "member").write_text(text)
            archive.add(scratch / "member", name)
        for entry in staged.iterdir():
            archive.add(entry, entry.name)


def _image_of(root):
    image = root.with_suffix(".img")
    if not image.exists():
        with tempfile.NamedTemporaryFile(dir=root.parent, delete=False) as unfinished:
            make = ["mke2fs", "-qF", "-t", "ext4", "-O", "^has_journal", "-d", root, unfinished.name, "6G"]
            subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
        Path(unfinished.name).rename(image)
    return image
