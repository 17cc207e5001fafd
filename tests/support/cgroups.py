"""Cgroups as HTCondor, Slurm and Docker lay them out, for a fake machine."""

from tests.support.machines import ALICE, GIB

JOB_CGROUP = "/htcondor/_execute_slot1@host.slice"
PILOT = "/system.slice/slurmstepd.scope/job_7"
SERVICE = "/system.slice/condor.service"


def container_job(machine, number, cgroup, mib, mounts=True, client="docker"):
    machine.job(number, name=client).process(2000 + number, "payload", 1, ALICE, cgroup=cgroup)
    if mounts:
        scratch = f"/var/lib/condor/execute/dir_{1000 + 10 * number}"
        machine.write(
            f"/proc/{2000 + number}/mountinfo", f"9 1 8:1 {scratch} {scratch} rw - ext4 /dev/a rw\n"
        )
    return machine.cgroup(cgroup, limit=4 * GIB, anon=mib)


def pilot_with_workers(machine, held_mib):
    machine.startd(PILOT).job(1, 8000, PILOT).slot(2, 16 * GIB).knobs(HAWKEYE_MEM_RESERVE=0)
    for pid in range(2000, 2008):
        machine.process(pid, "worker", 1011, ALICE, anon=1000, cgroup=PILOT)
    return machine.cgroup(PILOT, limit=16_000, anon=held_mib)
