"""Whose memory is whose."""

import os
import time

import psutil
import pytest

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads, assignments
from hawkeye_mem.probes.linux import LinuxProbes, desktop, jobs, trees
from tests.support.machines import ALICE, GIB, OWNER, STARTD

JOB_CGROUP = "/htcondor/_execute_slot1@host.slice"


def job_of(machine, slot="slot1"):
    return machine.report().sample.jobs[slot]


def test_the_live_figures_agree_with_psutil():
    memory, theirs = LinuxProbes(Files(), None, 4096, "htcondor").memory(), psutil.virtual_memory()
    assert memory.total_mib == theirs.total // 2**20
    assert memory.free_mib == pytest.approx(theirs.free / 2**20, abs=500)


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


def test_past_the_process_limits_figures_are_undefined_and_the_reason_says_so(machine, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_JOB_PROCESSES", 2)
    monkeypatch.setattr(trees, "MAX_JOB_PROCESSES", 2)
    monkeypatch.setattr(desktop, "MAX_PROCESSES", 5)
    machine.startd().job(1).process(7, "a", 1011).process(8, "b", 1011)
    figures = machine.figures()
    assert figures["Slots"]["slot1"]["SlotRssMB"] is figures["DesktopMemoryMB"] is None
    assert "slot1 has over 2 processes" in figures["MemoryReason"]
    assert "over 5 processes" in figures["MemoryReason"]
    assert figures["AvailMemoryMB"] == 20 * GIB


def test_the_desktop_is_ordinary_accounts_outside_htcondor(machine):
    machine.startd().job(1, anon=300).process(50, "browser", 1, OWNER, anon=700, shared=50)
    machine.process(51, "daemon", 1, 0, anon=90).process(52, "nobody", 1, 65534, anon=90)
    machine.process(53, "orphan", 1, ALICE, anon=90, cgroup=JOB_CGROUP)
    assert machine.figures()["DesktopMemoryMB"] == 750


def test_load_counts_short_lived_children_once(machine):
    machine.process(50, "make", 1, OWNER, cpu_s=5).process(51, "link", 50, OWNER, cpu_s=100).later(10)
    # The linker ran 2 s more and ended; compilers that were never seen took another 17 s.
    machine.end(51).process(50, "make", 1, OWNER, cpu_s=6, reaped_s=119)
    assert machine.figures()["DesktopLoadAvg"] == 2.0


def test_a_process_is_read_again_once_it_has_run_or_may_have_been_swapped_out(machine, monkeypatch):
    files, cpu_ns = Files(str(machine.root)), {}
    monkeypatch.setattr(files, "cpu_ns", lambda pid: cpu_ns.get(pid, 0))
    linux = LinuxProbes(files, None, 4096, "htcondor")

    def seen_mib(real_mib):
        machine.process(50, "editor", 1, OWNER, anon=real_mib)
        linux.counters(0, None)
        programs, _ = linux.programs()
        return sum(program.anonymous_kib for program in programs.values()) // 1024

    assert [seen_mib(100), seen_mib(200)] == [100, 100]
    cpu_ns[50] = 1
    assert seen_mib(300) == 300
    machine.vmstat(pswpout=20)
    assert seen_mib(280) == 280


def test_a_live_process_has_a_cpu_clock_and_a_captured_one_has_none(machine):
    assert Files().cpu_ns(os.getpid()) == pytest.approx(time.process_time_ns(), abs=10**8)
    assert Files().cpu_ns(2**23) is None
    assert Files(str(machine.root)).cpu_ns(os.getpid()) is None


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


def test_user_slices_spare_the_scan(machine):
    machine.process(50, "not read", 1, OWNER, anon=9999).cgroup("/user.slice/user-0.slice", anon=500)
    machine.cgroup("/user.slice/user-1001.slice", anon=700, shmem=900, file_mapped=50).later()
    figures = machine.cgroup(
        "/user.slice/user-1001.slice", anon=700, shmem=900, file_mapped=50, cpu_s=3
    ).figures()
    assert (figures["DesktopMemoryMB"], figures["DesktopLoadAvg"]) == (750, 1.5)


def test_a_startd_inside_a_user_slice_does_not_make_its_jobs_the_desktop(machine):
    home = "/user.slice/user-1001.slice"
    machine.startd(cgroup=home).job(1, cgroup=home, anon=300).cgroup(home, anon=300)
    assert machine.figures()["DesktopMemoryMB"] == 0


@pytest.mark.parametrize(
    ("session", "users"),
    [
        ({"TYPE": "x11", "REMOTE": 1}, 1),  # a remote desktop
        ({"TYPE": "tty", "SEAT": "seat0"}, 1),
        ({"TYPE": "tty", "SEAT": "seat0", "UID": 0}, 0),
        ({"TYPE": "x11", "SEAT": "seat0", "STATE": "closing"}, 0),
        ({"CLASS": "manager", "TYPE": "unspecified"}, 0),
    ],
)
def test_who_counts_as_a_desktop_user(machine, session, users):
    machine.session("1", **session).session("2", **session)
    os.mkfifo(machine.root / "run/systemd/sessions/1.ref")
    assert machine.figures()["DesktopUserCount"] == users


def test_without_logind_or_with_a_new_format_presence_is_unknown(machine):
    assert machine.figures()["DesktopInUse"] is None
    assert machine.write("/run/systemd/sessions/1", '{"uid": 1001}').figures()["DesktopUserCount"] is None


@pytest.mark.parametrize(
    ("target", "expected"), [("Graphical Interface", True), ("Multi-User System", False)]
)
def test_a_display_manager_counts_only_if_the_machine_boots_into_it(machine, target, expected):
    machine.write("/etc/systemd/system/display-manager.service", "[Unit]")
    machine.write("/etc/systemd/system/default.target", f"[Unit]\nDescription={target}\n")
    assert machine.figures()["HasDesktop"] is expected


def test_the_startds_own_value_of_a_knob_wins_and_case_is_ignored():
    dump = "# comment\nSTARTD.hawkeye_mem_settle = 3\nHAWKEYE_MEM_SETTLE = 9\nX @=end\n   b = 3\n@end\nY =\n"
    assert as_the_startd_reads(assignments(dump)) == {"HAWKEYE_MEM_SETTLE": "3", "X": "b = 3", "Y": ""}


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
