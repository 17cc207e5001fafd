"""The desktop's memory and load, and who is logged in."""

import os

import pytest

from tests.support.cgroups import JOB_CGROUP
from tests.support.machines import ALICE, OWNER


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


# People


@pytest.mark.parametrize("told_by", ["login.defs", "logind", "nothing"])
def test_a_person_below_uid_1000(machine, told_by):
    if told_by == "login.defs":
        machine.write("/etc/login.defs", "# UID_MIN 1000\nUID_MIN\t\t\t  500\n")
    if told_by == "logind":
        machine.session("2", UID=640, SEAT="seat0", TYPE="x11")
    machine.process(50, "editor", 1, 640, anon=600)
    assert machine.figures()["DesktopMemoryMB"] == (0 if told_by == "nothing" else 600)


def test_a_desktop_in_a_system_unit_is_added_to_the_users_slices(machine):
    login = f"/user.slice/user-{ALICE}.slice"
    machine.cgroup(login, anon=100).process(
        50, "shell", 1, ALICE, anon=100, cgroup=f"{login}/session-1.scope"
    )
    machine.process(51, "Xvnc", 1, OWNER, anon=600, cgroup="/system.slice/vncserver@1.service")
    assert machine.figures()["DesktopMemoryMB"] == 700
