#!/bin/sh
# Usage, in new namespaces: enter-root.sh ROOT STAGED OUT SCRIPT
# Runs SCRIPT in STAGED laid over ROOT. Only what it writes to /out lasts.
set -eu
scratch=$(dirname "$1")/scratch
mkdir -p "$scratch"
mount -t tmpfs scratch "$scratch"
cd "$scratch"
mkdir changes overlay-work merged
mount -t overlay overlay -o "lowerdir=$2:$1,upperdir=changes,workdir=overlay-work" merged
mkdir -p merged/out merged/run/systemd/sessions
mount --bind "$3" merged/out
mount --rbind /dev merged/dev
mount -t proc proc merged/proc
ip link show lo | grep -q UP || ip link set lo up
hostname node1
printf '127.0.0.1 node1 localhost\n' > merged/etc/hosts
# The shell stays, as process 1, to reap orphans.
exec chroot merged env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin HOME=/root LANG=C.UTF-8 TEST_BED=root \
    bash -c "cd /src && { $4; }; exit"
