"""Kinds of fault that users of other memory monitors have reported, each with its right answer."""

import pytest

from tests.support.machines import GIB, MIB_BYTES, OWNER, STARTD


def available(machine):
    return machine.figures()["AvailMemoryMB"]


def test_a_container_that_shows_the_hosts_available_memory(machine):
    assert available(machine.meminfo(MemTotal=4 * GIB, MemAvailable=9 * GIB, MemFree=GIB, Cached=GIB)) == GIB


@pytest.mark.parametrize("reported", [None, 0])
@pytest.mark.parametrize("total", [8 * GIB, 256 * GIB])
def test_a_missing_or_impossible_memavailable_is_estimated(machine, reported, total):
    assert available(machine.meminfo(MemTotal=total, MemAvailable=reported, MemFree=6 * GIB)) == 6 * GIB


def test_zero_beside_almost_nothing_is_real(machine):
    figures = machine.meminfo(MemAvailable=0, MemFree=20).figures()
    assert (figures["AvailMemoryMB"], figures["MemoryStarved"]) == (0, True)


def test_zero_beside_the_kernels_own_large_reserve_is_real(machine):
    machine.write("/proc/sys/vm/min_free_kbytes", str(2 * GIB * 1024))
    assert available(machine.meminfo(MemAvailable=0, MemFree=3 * GIB)) == 0


def test_tmpfs_is_not_cache(machine):
    figures = machine.meminfo(MemAvailable=None, MemFree=GIB, Cached=20 * GIB, Shmem=18 * GIB).figures()
    assert figures["AvailMemoryMB"] == 3 * GIB
    assert "held by tmpfs (18432 MB)" in figures["MemoryReason"]


def test_huge_pages_are_not_subtracted_twice(machine):
    figures = machine.meminfo(MemTotal=256 * GIB, Hugetlb=200 * GIB, MemAvailable=40 * GIB).figures()
    assert figures["AvailMemoryMB"] == 40 * GIB
    assert "held by huge pages" in figures["MemoryReason"]


def test_zfs_gives_back_all_but_its_floor(machine):
    rows = {"c_min": 8, "c_max": 64, "size": 60, "data_size": 50}
    arcstats = "".join(f"{name:<32}4    {gib * GIB * MIB_BYTES}\n" for name, gib in rows.items())
    machine.write("/proc/spl/kstat/zfs/arcstats", f"6 1 0x01 91 4368 0 0\nname type data\n{arcstats}")
    figures = machine.meminfo(MemTotal=128 * GIB, MemAvailable=4 * GIB).figures()
    assert (figures["AvailMemoryMB"], figures["MemoryStarved"]) == (56 * GIB, False)
    assert "held by ZFS (8192 MB)" in figures["MemoryReason"]


def test_a_glidein_is_bound_by_its_parents_limit(machine):
    machine.meminfo(MemTotal=512 * GIB, MemAvailable=400 * GIB).startd(cgroup="/batch/glidein")
    machine.cgroup("/batch", limit=8 * GIB, current=6 * GIB, anon=6 * GIB).cgroup("/batch/glidein", anon=10)
    figures = machine.slot(1).figures()
    assert figures["AvailMemoryMB"] == 2 * GIB
    assert figures["AvailMemPerSlot"] == 2 * GIB - 163  # 2% of the limit, not of the host
    assert "under the cgroup limit" in figures["MemoryReason"]


def test_a_cgroups_active_cache_can_be_reclaimed(machine):
    machine.write("/proc/self/cgroup", "0::/box\n")
    machine.cgroup("/box", limit=16 * GIB, current=15 * GIB, anon=2 * GIB, active_file=13 * GIB)
    assert available(machine) == 14 * GIB


def test_the_callers_limit_does_not_count_where_there_is_a_startd(machine):
    machine.write("/proc/self/cgroup", "0::/shell\n").cgroup("/shell", limit=GIB, anon=0).startd()
    assert available(machine) == 20 * GIB


def test_a_v1_parent_counts_its_total(machine):
    machine.write("/proc/self/cgroup", "4:memory:/job/step\n0::/\n")
    machine.write("/sys/fs/cgroup/memory/job/memory.limit_in_bytes", str(8 * GIB * MIB_BYTES))
    machine.write("/sys/fs/cgroup/memory/job/memory.stat", f"rss 0\ntotal_rss {5 * GIB * MIB_BYTES}\n")
    machine.write("/sys/fs/cgroup/memory/job/step/memory.limit_in_bytes", "9223372036854771712")
    assert available(machine) == 3 * GIB


def test_a_container_sees_its_own_cgroup_at_the_top_of_the_mount(machine):
    machine.write("/proc/self/cgroup", "0::/docker/abc\n").cgroup("", limit=4 * GIB, anon=GIB)
    machine.write("/proc/self/mountinfo", "1 2 0:3 /docker/abc /sys/fs/cgroup ro - cgroup2 cgroup rw\n")
    assert available(machine) == 3 * GIB


@pytest.mark.parametrize(("mode", "expected"), [(2, GIB), (0, 20 * GIB), (1, 20 * GIB)])
def test_commit_room_counts_only_under_strict_overcommit(machine, mode, expected):
    machine.write("/proc/sys/vm/overcommit_memory", f"{mode}\n")
    assert available(machine.meminfo(CommitLimit=32 * GIB, Committed_AS=31 * GIB)) == expected


@pytest.mark.parametrize("psi", ["absent", "unreadable"])
@pytest.mark.parametrize("paging", [{"pswpin": 40, "pswpout": 40}, {"workingset_refault_file": 100}])
def test_thrashing_is_seen_without_psi(machine, psi, paging):
    if psi == "unreadable":
        (machine.root / "proc/pressure/memory").mkdir(parents=True)
    figures = machine.meminfo(MemAvailable=900).later().vmstat(pgscan_kswapd=200, **paging).figures()
    assert (figures["MemoryStallPct"], figures["MemoryStarved"]) == (None, True)


def test_full_but_quiet_swap_is_healthy(machine):
    figures = machine.meminfo(SwapTotal=512, SwapFree=0).vmstat(pswpout=512).later().figures()
    assert (figures["SwapUsedMB"], figures["SwapPressure"], figures["MemoryStarved"]) == (512, 0, False)


def test_zram_is_not_extra_ram(machine):
    machine.write("/proc/swaps", "Filename Type Size Used Priority\n/dev/zram0 partition 8388604 0 100\n")
    assert available(machine.meminfo(MemAvailable=GIB, SwapTotal=8 * GIB, SwapFree=8 * GIB)) == GIB


def test_unreclaimable_slab_makes_the_kernel_the_holder(machine):
    reason = machine.meminfo(SUnreclaim=12 * GIB, AnonPages=GIB).figures()["MemoryReason"]
    assert "held by kernel (12288 MB)" in reason


def test_hidepid_gives_undefined_or_the_cgroups_figure_and_never_zero(machine):
    machine.startd().job(1, anon=300).job(2, anon=300).cgroup("/htcondor/condor_x_slot2@host", anon=310)
    (machine.folder / "manifest").write_text(f"format 1\nstartd_pid {STARTD}\n")
    for folder in list((machine.root / "proc").glob("[0-9]*")):
        machine.end(folder.name)
    figures = machine.figures()
    assert [slot["SlotRssMB"] for slot in figures["Slots"].values()] == [None, 310]
    assert figures["JobsMemoryMB"] is figures["DesktopMemoryMB"] is None


@pytest.mark.parametrize("name", ["a) (b", b"caf\xc3", ") S 1 2 3", "condor_starter", ""])
def test_a_processs_name_has_no_effect(machine, name):
    machine.startd().job(1, name=name, anon=300).process(50, name, 1, OWNER, anon=70)
    figures = machine.figures()
    assert (figures["Slots"]["slot1"]["SlotRssMB"], figures["DesktopMemoryMB"]) == (300, 70)


@pytest.mark.parametrize("lost", ["stat", "status"])
def test_a_process_that_exits_mid_read_has_no_effect(machine, lost):
    machine.startd().job(1, anon=300).process(1012, "child", 1011, 1000, anon=5).process(50, "x", 1, OWNER)
    for pid in (1012, 50):
        machine.write(f"/proc/{pid}/{lost}", "")
    figures = machine.figures()
    assert (figures["Slots"]["slot1"]["SlotRssMB"], figures["DesktopMemoryMB"]) == (300, 0)


def test_a_reused_pid_is_another_process(machine):
    machine.startd().job(1, anon=300).process(50, "old", 1, OWNER, cpu_s=500).later()
    machine.process(50, "new", 1, OWNER, cpu_s=1, start=9999)
    machine.process(1010, "condor_starter", STARTD, start=9999, arguments=("-a", "slot2")).slot(2)
    figures = machine.figures()
    assert figures["DesktopLoadAvg"] == 0.5
    assert figures["Slots"]["slot2"]["SlotRssMB"] == 300


def test_one_seat_session_and_no_utmp_is_one_user(machine):
    figures = machine.session("2", SEAT="seat0", TYPE="wayland").figures()
    assert (figures["DesktopUserCount"], figures["HasDesktop"], figures["DesktopInUse"]) == (1, True, True)


def test_a_greeter_an_ssh_login_and_a_stale_utmp_entry_are_nobody(machine):
    machine.session("c1", CLASS="greeter", SEAT="seat0", TYPE="x11").session("5", TYPE="tty", REMOTE=1)
    figures = machine.write("/run/utmp", b"\7\0\0\0tty7\0owner\0:0".ljust(384, b"\0")).figures()
    assert (figures["DesktopUserCount"], figures["HasDesktop"], figures["DesktopInUse"]) == (0, True, False)


def test_a_counter_reset_is_no_spike(machine):
    figures = machine.vmstat(pswpin=9000).stalled(900).later().vmstat(pswpin=5).stalled(1).figures()
    assert figures["SwapPressure"] is figures["MemoryStallPct"] is None


def test_a_long_suspend_is_no_spike(machine):
    assert machine.later(seconds=8 * 3600).vmstat(pswpin=2000).figures()["SwapPressure"] == 0.01
