"""Which memory belongs to which job."""

import pytest

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux import LinuxProbes
from tests.support.cgroups import JOB_CGROUP, PILOT, SERVICE, container_job, pilot_with_workers
from tests.support.machines import ALICE, GIB, STARTD


def job_of(machine, slot="slot1"):
    return machine.report().sample.jobs[slot]


def test_a_job_is_its_whole_cgroup_without_cache_and_not_the_shared_base(machine):
    machine.startd().job(1, cgroup=f"{JOB_CGROUP}/_execute_slot1@host.scope/pilot", anon=999)
    machine.cgroup("/htcondor", anon=5000).cgroup(
        JOB_CGROUP, anon=100, shmem=20, file=700, swap=50, swapcached=10
    )
    use = job_of(machine)
    assert (use.rss_mib, use.swap_mib, use.certain_with_swap_mib) == (120, 40, 160)


def test_without_a_cgroup_the_sum_is_shown_and_the_largest_process_is_trusted(machine):
    machine.startd().job(1, anon=300, swap=10).process(7, "worker", 1011, ALICE, anon=280, shared=10, swap=40)
    use = job_of(machine)
    assert (use.rss_mib, use.swap_mib, use.certain_mib, use.certain_with_swap_mib) == (590, 50, 300, 330)


def test_a_glideins_jobs_do_not_get_the_outer_slots_cgroup(machine):
    machine.startd(cgroup=JOB_CGROUP).job(1, cgroup=JOB_CGROUP, anon=300).cgroup(JOB_CGROUP, anon=4000)
    machine.write("/proc/1010/cgroup", f"0::{JOB_CGROUP}\n")
    assert job_of(machine).rss_mib == 300


@pytest.mark.parametrize(("members", "expected"), [("1011", 120), ("1011\n55", 300)])
def test_a_cgroup_of_another_name_counts_only_if_the_job_has_it_to_itself(machine, members, expected):
    machine.startd().job(1, cgroup="/htcondor/job_7", anon=300).cgroup("/htcondor/job_7", anon=120)
    assert job_of(machine.write("/sys/fs/cgroup/htcondor/job_7/cgroup.procs", members)).rss_mib == expected


def test_children_files_spare_the_scan_and_cover_every_thread(machine):
    machine.startd().job(1, anon=300).process(7, "worker", parent=0, uid=ALICE, anon=50)
    for path, children in {
        f"{STARTD}/task/{STARTD}": 1010,
        "1010/task/1010": 1011,
        "1011/task/1015": 7,
    }.items():
        machine.write(f"/proc/{path}/children", f"{children} ")
    assert job_of(machine).rss_mib == 350


def test_a_job_that_imitates_a_starter_or_a_startd_is_still_that_job(machine):
    machine.startd().job(1, name="condor_startd", anon=300).slot(2)
    machine.process(7, "condor_starter", 1011, ALICE, anon=20, arguments=("condor_starter", "-a", "slot2"))
    assert {name: use.rss_mib for name, use in machine.report().sample.jobs.items()} == {"slot1": 320}


def test_a_docker_job_is_unknown_and_is_not_the_desktop(machine):
    machine.startd().job(1, name="docker", anon=20)
    machine.process(7, "payload", 1, ALICE, anon=900, cgroup="/system.slice/docker-1f2e.scope")
    figures = machine.figures()
    assert (figures["Slots"]["slot1"]["SlotRssMB"], figures["DesktopMemoryMB"]) == (None, 0)


def test_a_cgroup_is_found_for_a_job_that_moves_there_late_or_follows_a_transfer(machine):
    machine.startd().job(1, anon=300).cgroup(JOB_CGROUP, anon=120)

    def exact(linux):
        linux.starters()
        return linux.jobs(())["slot1"].exact

    patient, late = (LinuxProbes(Files(str(machine.root)), STARTD, 4096, "htcondor") for _ in range(2))
    assert not any(exact(linux) for linux in (patient, patient, patient, late))
    machine.process(1011, "job", 1010, ALICE, cgroup=JOB_CGROUP)
    assert exact(late)
    machine.end(1011).process(1012, "job", 1010, ALICE, cgroup=JOB_CGROUP)
    assert exact(patient)


@pytest.mark.parametrize(
    ("parents_peak_mib", "name", "flags", "certain_mib"),
    [
        pytest.param(10, "fit", 0x40, 1000, id="forked, and then each takes its own"),
        pytest.param(10, "other", 0, 1000, id="programs of their own"),
        pytest.param(110, "fit", 0x40, 110, id="forked from a parent that had as much"),
        pytest.param(10, "other", 0x40, 110, id="adopted from a parent that has ended"),
    ],
)
def test_without_a_cgroup_what_no_worker_can_have_inherited_is_certain(
    machine, parents_peak_mib, name, flags, certain_mib
):
    machine.startd().job(1, name="fit", anon=5, peak=parents_peak_mib)
    for pid in range(2002, 2012):
        machine.process(pid, name, parent=1011, anon=110, flags=flags)
    assert job_of(machine).certain_mib == certain_mib


def room(machine, slot="slot2"):
    return machine.figures()["Slots"][slot]["AvailMemPerSlot"]


def test_lazily_freed_pages_are_not_both_used_and_available(machine):
    job = "/htcondor/x_slot1@host"
    machine.startd().job(1, 8000, job).slot(2, 32 * GIB).knobs(HAWKEYE_MEM_RESERVE=0)
    written = room(machine.cgroup(job, anon=8000, file=100, inactive_file=100))
    assert written - room(machine.cgroup(job, anon=8000, file=100, inactive_file=6100)) == 6000


# A job's memory


@pytest.mark.parametrize(
    ("client", "cgroup"),
    [
        ("docker", "/system.slice/docker-{}.scope"),
        ("docker", "/docker/{}"),
        ("podman", "/machine.slice/libpod-{}.scope"),
    ],
)
def test_each_container_goes_to_its_own_job(machine, client, cgroup):
    container_job(machine.startd(SERVICE), 1, cgroup.format("b"), 600, client=client)
    container_job(machine, 2, cgroup.format("a"), 300, client=client)
    machine.process(3000, "database", 1, cgroup=cgroup.format("c")).cgroup(cgroup.format("c"), anon=999)
    figures = machine.figures()
    assert [slot["SlotRssMB"] for slot in figures["Slots"].values()] == [600, 300]
    assert figures["DesktopMemoryMB"] == 0


def test_containers_that_cannot_be_told_apart_are_undefined(machine):
    container_job(machine.startd(SERVICE), 1, "/docker/a", 600, mounts=False)
    assert machine.figures()["JobsMemoryMB"] == 600
    assert container_job(machine, 2, "/docker/b", 300, mounts=False).figures()["JobsMemoryMB"] is None


@pytest.mark.parametrize("held_mib", [8000, 1000], ids=["private pages", "shared pages"])
def test_a_jobs_workers_are_credited_with_what_they_really_hold(machine, held_mib):
    assert room(pilot_with_workers(machine, held_mib)) == 8000


def test_another_programs_memory_does_not_prove_the_workers_pages_private(machine):
    pilot_with_workers(machine, 8000).process(3000, "other", 1, ALICE, anon=7000, cgroup=PILOT)
    assert room(machine) == 1000


def test_an_orphan_stays_its_jobs(machine):
    machine.startd().job(1).process(2000, "worker", 1011, ALICE, anon=600).later()
    assert machine.process(2000, "worker", 1, ALICE, anon=700).figures()["JobsMemoryMB"] == 700


@pytest.mark.parametrize(("session", "jobs_mib"), [(1011, 600), (2000, 0)])
def test_an_orphan_in_a_pilot_goes_by_its_session_and_is_never_the_desktop(machine, session, jobs_mib):
    machine.startd(PILOT).job(1, cgroup=PILOT).cgroup(PILOT, limit=16 * GIB, anon=600)
    figures = machine.process(2000, "worker", 1, ALICE, anon=600, cgroup=PILOT, session=session).figures()
    assert (figures["JobsMemoryMB"], figures["DesktopMemoryMB"]) == (jobs_mib, 0)


def test_a_starter_that_only_moves_files_has_not_begun_its_job(machine):
    machine.startd().job(1, name="condor_starter").process(1012, "curl_plugin", 1011, ALICE).job(2)
    assert {name: job.begun for name, job in machine.report().sample.jobs.items()} == {
        "slot1": False,
        "slot2": True,
    }
