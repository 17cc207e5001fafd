"""A QEMU guest on one of the roots: systemd, cgroup v2, swap, PSI and the OOM killer, and no network.

One NVMe controller carries four disks: the root, a tar file going in, a tar file coming out, and swap.
"""

import subprocess
import tarfile
import tempfile
from pathlib import Path

from tests.beds.roots import require, root_of

GIB = 1024**3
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
_INIT = """\
tar -xf /dev/nvme0n2 -C / --keep-directory-symlink
echo node1 > /etc/hostname
echo 127.0.0.1 node1 localhost > /etc/hosts
exec /usr/lib/systemd/systemd --unit=job.service
"""
_JOB = """\
mkdir -p /out
mkswap -q /dev/nvme0n4
cd /src
{{ {script}; echo $? > /out/exit-status; }} 2>&1 | cat > /dev/ttyS1
tar -cf /dev/nvme0n3 -C /out .
sync
echo b > /proc/sysrq-trigger
"""


def run_in_guest(version, staged, out, script, output, memory_mib=2048, time_limit_s=1800):
    """Run a script as root, writing to the file `output`. /out comes back in `out`. Gives its exit status."""
    require("qemu-system-x86_64", "mke2fs")
    root = root_of(version)
    out.mkdir(parents=True, exist_ok=True)
    (out / "exit-status").unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="hawkeye-mem-guest-", dir="/var/tmp") as name:
        scratch = Path(name)
        _pack(scratch / "in", staged, script)
        for disk, size in (("out", GIB), ("swap", 2 * GIB)):
            with open(scratch / disk, "wb") as file:
                file.truncate(size)
        disks = [f"{_image_of(root)},snapshot=on", scratch / "in", scratch / "out", scratch / "swap"]
        boot = (
            "console=ttyS0 quiet panic=-1 root=/dev/nvme0n1 rootwait rw mitigations=off "
            "systemd.firstboot=off systemd.show_status=true systemd.mask=systemd-hwdb-update.service "
            "systemd.mask=ldconfig.service systemd.mask=systemd-udev-trigger.service "
            'init=/bin/sh -- -c "mount -t devtmpfs dev /dev; tar -xf /dev/nvme0n2 init.sh; . /init.sh"'
        )
        command = [
            *("timeout", "--foreground", str(time_limit_s), "qemu-system-x86_64"),
            # Emulated, so that it runs anywhere, inside another virtual machine included.
            *("-accel", "tcg", "-smp", "2", "-m", str(memory_mib)),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-serial", f"file:{out / 'console.log'}", "-serial", "stdio"),
            *("-kernel", max(root.glob("boot/vmlinuz-*")), "-append", boot),
            *("-device", "nvme,serial=disks"),
        ]
        for index, disk in enumerate(disks, start=1):
            command += ["-drive", f"id=disk{index},if=none,format=raw,cache=unsafe,file={disk}"]
            command += ["-device", f"nvme-ns,drive=disk{index},nsid={index}"]
        subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
        subprocess.run(["tar", "-xf", scratch / "out", "-C", out, "--no-same-owner"])
    status = out / "exit-status"
    return int(status.read_text()) if status.exists() else 1


def _pack(path, staged, script):
    files = {
        "init.sh": _INIT,
        "job.sh": _JOB.format(script=script),
        "etc/systemd/system/job.service": _UNIT,
    }
    with tarfile.open(path, "w") as archive:
        for name, text in files.items():
            path.with_name("member").write_text(text)
            archive.add(path.with_name("member"), name)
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
