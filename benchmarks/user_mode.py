"""Run a benchmark in a guest of User-Mode Linux, from inside a root: user_mode.py MB MODULE [ARGUMENT ...]

It is a real kernel with cgroups of its own, but with one core and no PSI. It starts a job several times
sooner than an emulated guest does.
"""

import subprocess
import sys
from pathlib import Path

DISK = "/dev/ubda"  # empty, for swap
_DISK_BYTES = 2**30
_INIT = """\
#!/bin/sh
export PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 TEST_BED=guest
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tmpfs tmpfs /tmp
mount -t tmpfs tmpfs /var/tmp
echo +cpu +io +memory +pids > /sys/fs/cgroup/cgroup.subtree_control
hostname node1
ip link set lo up
cd /src
python3 -m benchmarks.{arguments} > /out/guest.txt 2>&1
echo $? > /out/exit-status
sync
systemctl --force --force poweroff
"""


def main(memory_mib, *arguments):
    init = Path("/init")
    init.write_text(_INIT.format(arguments=" ".join(arguments)))
    init.chmod(0o755)
    options = f"mem={memory_mib}M seccomp=on rootfstype=hostfs rw init={init} con=null con0=null,fd:1"
    with open("/disk", "wb") as disk:
        disk.truncate(_DISK_BYTES)
    options += " ubda=/disk"
    with open("/out/console.log", "wb") as console:
        subprocess.run(["./linux.uml", *options.split()], stdin=subprocess.DEVNULL, stdout=console)
    print(Path("/out/guest.txt").read_text())
    return int(Path("/out/exit-status").read_text())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
