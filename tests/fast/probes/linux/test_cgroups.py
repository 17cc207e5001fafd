"""Limits that are not the machine's own, and figures that must be cross-checked."""

import itertools

import pytest

from hawkeye_mem.captures.recording import record
from hawkeye_mem.captures.replay import replay
from hawkeye_mem.captures.scrubbing import RecordingFiles
from hawkeye_mem.commands.once import report_of
from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.linux import LinuxProbes
from tests.support.cgroups import PILOT, SERVICE, container_job, pilot_with_workers
from tests.support.machines import ALICE, GIB, MIB_BYTES, STARTD, FakeMachine

V2_MOUNT = "1 2 0:3 {} {} rw - cgroup2 cgroup2 rw\n"


def available(machine):
    return machine.figures()["AvailMemoryMB"]


def v1(machine, cgroup, mount_top="/", **files_mib):
    machine.write("/proc/self/cgroup", f"4:memory:{cgroup}\n")
    machine.write(
        "/proc/self/mountinfo", f"1 2 0:3 {mount_top} /sys/fs/cgroup/memory rw - cgroup x rw,memory\n"
    )
    folder = "/sys/fs/cgroup/memory" + cgroup.removeprefix(mount_top.rstrip("/"))
    stat = {name: files_mib.pop(name) for name in list(files_mib) if not name.endswith("_in_bytes")}
    machine.write(f"{folder}/memory.stat", "".join(f"{k} {mib * MIB_BYTES}\n" for k, mib in stat.items()))
    for name, mib in files_mib.items():
        machine.write(f"{folder}/memory.{name.replace('kmem_', 'kmem.')}", str(mib * MIB_BYTES))
    return folder


# Finding the limit


@pytest.mark.parametrize("base", [f"{SERVICE}/htcondor", "/system.slice/htcondor", "/htcondor"])
def test_a_limit_on_the_jobs_parent_counts_before_any_job_runs(machine, base):
    assert available(machine.startd(f"{SERVICE}/leaf").cgroup(base, limit=8 * GIB, anon=7 * GIB)) == GIB


def test_a_parent_of_any_name_is_found_from_a_job_and_the_jobs_own_limit_is_not_the_nodes(machine):
    job = "/batch/x_slot1@host"
    machine.startd(SERVICE).job(1, cgroup=job).cgroup(job, limit=GIB, anon=GIB)
    assert available(machine.cgroup("/batch", limit=4 * GIB, anon=GIB).later()) == 3 * GIB


# As HTCondor 25 nests them, with the job's limit on the outer one.
JOBS_SLICE = "/system.slice/htcondor/x_slot1@host.slice"

JOBS_SCOPE = f"{JOBS_SLICE}/x_slot1@host.scope"


def full_job_in(machine, outer, inner):
    machine.cgroup(outer, limit=GIB, anon=GIB).cgroup(inner, anon=GIB)
    machine.write(f"/sys/fs/cgroup{inner}/cgroup.procs", "1011")
    return machine.startd(SERVICE).job(1, cgroup=inner)


@pytest.mark.parametrize("readings_before_the_move", range(4))
def test_a_job_that_enters_its_cgroup_while_we_look_never_limits_the_node(machine, readings_before_the_move):
    readings = itertools.count()

    class Moving(Files):
        def read(self, path):
            is_early = path == "/proc/1011/cgroup" and next(readings) < readings_before_the_move
            return f"0::{SERVICE}\n" if is_early else super().read(path)

    linux = LinuxProbes(
        Moving(str(full_job_in(machine, JOBS_SLICE, JOBS_SCOPE).root)), STARTD, 4096, "htcondor"
    )
    for _ in range(3):
        linux.starters()
        linux.jobs(())
        assert linux.memory().cgroup_limit_mib is None


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        pytest.param(
            "/htcondor/job_7.slice", "/htcondor/job_7.slice/job_7.scope", id="not named after the slot"
        ),
        pytest.param(
            "/STARTER_slot1@host.slice", "/STARTER_slot1@host.slice/htcondor/x_slot1@host", id="backstop"
        ),
    ],
)
def test_no_limit_that_only_one_job_is_under_is_the_nodes(machine, outer, inner):
    full_job_in(machine, outer, inner).process(
        1010, "condor_starter", STARTD, arguments=("-a", "slot1"), cgroup=outer
    )
    figures = machine.later().figures()
    assert (figures["AvailMemoryMB"], figures["JobsMemoryMB"]) == (20 * GIB, GIB)


def test_the_hosts_own_pool_does_not_limit_a_glidein(machine):
    machine.startd(f"{PILOT}/step").process(STARTD, "condor_startd", uid=ALICE, cgroup=f"{PILOT}/step")
    assert available(machine.cgroup("/htcondor", limit=GIB, anon=GIB)) == 20 * GIB


def test_a_v1_limit_above_the_mounted_part(machine):
    v1(machine, "/pod/box", mount_top="/pod/box", hierarchical_memory_limit=8 * GIB, total_rss=5 * GIB)
    assert available(machine) == 3 * GIB


@pytest.mark.parametrize("other_top", ["/../..", "/elsewhere"])
def test_the_mount_that_holds_our_cgroup_is_used(machine, other_top):
    machine.write(
        "/proc/self/mountinfo", V2_MOUNT.format(other_top, "/host") + V2_MOUNT.format("/", r"/a\040b")
    )
    machine.write("/a b/memory.max", str(4 * GIB * MIB_BYTES))
    assert available(machine.write("/a b/memory.stat", f"anon {GIB * MIB_BYTES}\n")) == 3 * GIB


@pytest.mark.parametrize(("allowed", "expected"), [("0", 3 * GIB), ("0,2", 6 * GIB), ("0-3", 20 * GIB)])
def test_only_the_allowed_numa_nodes_count(machine, allowed, expected):
    machine.write("/sys/devices/system/node/has_memory", "0-2\n")
    for node in range(3):
        kib = {"MemTotal": 10 * GIB, "MemFree": GIB, "Inactive(file)": 2 * GIB}
        lines = "".join(f"Node {node} {name}: {mib * 1024} kB\n" for name, mib in kib.items())
        machine.write(f"/sys/devices/system/node/node{node}/meminfo", lines)
    assert available(machine.write("/proc/self/status", f"Mems_allowed_list:\t{allowed}\n")) == expected


# Judging inside the limit


def full_pilot(machine, stalled_s=0, hits=None, pages=0):
    machine.startd(f"{PILOT}/step").cgroup(PILOT, limit=16 * GIB)
    folder = f"/sys/fs/cgroup{PILOT}"
    stat = f"anon {15 * GIB * MIB_BYTES}\npgscan {pages}\nworkingset_refault_file {pages}\n"
    machine.write(f"{folder}/memory.stat", stat)
    if hits is not None:
        machine.write(f"{folder}/memory.events.local", f"high 0\nmax {hits}\noom 0\n")
    return machine.write(f"{folder}/memory.pressure", f"some avg10=0 total={stalled_s * 10**6}\n")


@pytest.mark.parametrize(("hits", "starved"), [(900, True), (0, False)], ids=["its own limit", "one job's"])
def test_a_pilot_is_starved_by_thrashing_at(machine, hits, starved):
    full_pilot(full_pilot(machine, hits=0).later(), stalled_s=1, hits=hits, pages=100_000)
    assert machine.figures()["MemoryStarved"] is starved


def test_another_tenants_thrashing_leaves_a_full_pilot_open(machine):
    full_pilot(machine).stalled(0).later().stalled(2).vmstat(pgscan_kswapd=900, workingset_refault_file=900)
    figures = machine.figures()
    assert (figures["MemoryStarved"], figures["MemoryStallPct"]) == (False, 0)


def test_a_v1_pilot_that_thrashes(machine):
    folder = v1(machine, "/job", limit_in_bytes=8 * GIB, total_rss=7700, total_pgmajfault=0)
    machine.write(f"{folder}/memory.failcnt", "0").later().write(f"{folder}/memory.failcnt", "5000")
    machine.write(f"{folder}/memory.stat", f"total_rss {7700 * MIB_BYTES}\ntotal_pgmajfault 50000\n")
    assert "thrashing: re-reading" in machine.figures()["MemoryReason"]


def test_the_hosts_zfs_cache_is_no_credit_in_a_container(machine):
    machine.write("/proc/spl/kstat/zfs/arcstats", f"size 4 {6 * GIB * MIB_BYTES}\nc_min 4 0\n")
    assert available(machine.meminfo(MemTotal=8 * GIB, MemFree=50, MemAvailable=50, AnonPages=8100)) == 50


# What is really available


@pytest.mark.parametrize(
    ("reclaimable", "unreclaimable", "low", "high"), [(7000, 100, 5900, 6144), (0, 7000, 0, 200)]
)
def test_v1_kernel_memory_is_room_as_far_as_it_is_cache(machine, reclaimable, unreclaimable, low, high):
    v1(machine, "/job", limit_in_bytes=8192, usage_in_bytes=8100, kmem_usage_in_bytes=6052, total_rss=2048)
    assert low <= available(machine.meminfo(SReclaimable=reclaimable, SUnreclaim=unreclaimable)) <= high


@pytest.mark.parametrize("reported", [190 * GIB, 120 * GIB])
def test_a_leaking_counter_gives_way_to_fields_that_add_up(machine, reported):
    lists = {"Inactive(file)": reported, "Active(anon)": 27 * GIB}
    sizes = {"MemTotal": 128 * GIB, "MemFree": GIB, "Cached": 100 * GIB, "AnonPages": 27 * GIB}
    assert available(machine.meminfo(MemAvailable=reported, **sizes, **lists)) == 101 * GIB


@pytest.mark.parametrize(
    ("scanned", "stalled_s", "starved"), [(4000, 1.6, True), (4000, 1, False), (100, 1.6, False)]
)
def test_stalls_beside_room(machine, scanned, stalled_s, starved):
    machine.write("/proc/pressure/memory", "some x total=0\nfull x total=0\n").later()
    machine.write("/proc/pressure/memory", f"some x total=2000000\nfull x total={int(stalled_s * 1e6)}\n")
    assert (
        machine.vmstat(pgscan_kswapd=scanned, workingset_refault_file=900).figures()["MemoryStarved"]
        is starved
    )


def test_memory_in_no_field_is_blamed_on_nobody(machine):
    machine.meminfo(MemFree=100, MemAvailable=100, AnonPages=4000).startd().job(1, anon=4000)
    reason = machine.figures()["MemoryReason"]
    assert "28668 MB is unaccounted for" in reason
    assert "held by" not in reason


# A job's memory


@pytest.mark.parametrize(
    "build",
    [
        lambda machine: container_job(machine.startd(SERVICE), 1, "/system.slice/docker-a.scope", 600),
        lambda machine: pilot_with_workers(machine, 8000),
    ],
)
def test_a_capture_gives_the_same_figures(machine, tmp_path, build):
    figures = build(machine).figures()
    copy = FakeMachine(tmp_path / "copy")
    record(copy.folder, RecordingFiles(str(machine.root)), STARTD, None, {}, 4096, lambda: None)
    for name in ("slots.ads", "knobs"):
        (copy.folder / name).write_text((machine.folder / name).read_text())
    assert copy.figures()["Slots"] == figures["Slots"]


@pytest.mark.parametrize(
    ("name", "starved", "words"),
    [
        ("docker-job", False, "most is held by jobs (600 MB, 600 in slot1_1)"),
        ("one-numa-node", False, "772 MB available under the cpuset's NUMA nodes"),
        ("pilot-v1-thrashing", True, "re-reading 51 MB/s of dropped cache"),
        ("pilot-v2-thrashing", True, "stalled 25% of the time"),
    ],
)
def test_what_was_recorded_on_real_kernels(captures, name, starved, words):
    report = report_of(replay(str(captures / name)))
    assert (report.starved, words in report.reason) == (starved, True)


@pytest.mark.parametrize(
    "counted",
    [
        pytest.param({"pswpin": 0, "pswpout": 0, "zswpin": 1, "zswpout": 1}, id="zswap"),
        pytest.param({"pswpin": 0, "pswpout": 0, "swpin_zero": 1, "swpout_zero": 1}, id="pages of zeros"),
        pytest.param({"pswpin": 1, "pswpout": 1, "workingset_refault_anon": 1}, id="disk"),
        pytest.param({"zswpin": 0, "zswpout": 0, "workingset_refault_anon": 1}, id="before Linux 6.13"),
    ],
)
def test_each_way_of_swapping_under_a_limit_is_counted_once(machine, counted):
    def swapped(mib):
        lines = "".join(f"{name} {share * mib * 256}\n" for name, share in counted.items())
        stat = f"anon {15 * GIB * MIB_BYTES}\npgscan {mib * 256}\n{lines}"
        return machine.write(f"/sys/fs/cgroup{PILOT}/memory.stat", stat)

    machine.startd(PILOT).cgroup(PILOT, limit=16 * GIB)
    swapped(0).later()
    inside = swapped(200).report().sample.counters.inside
    assert (inside.swapped_in_mib, inside.swapped_out_mib) == (200, 200)
    assert machine.figures()["SwapPressure"] == 1


@pytest.mark.parametrize("stat", ["", "anon 40"])
def test_a_limit_whose_use_cannot_be_read_leaves_the_room_unknown(machine, stat):
    machine.startd(cgroup="/pilot").slot(1).cgroup("/pilot", limit=4 * GIB, anon=3 * GIB)
    assert machine.figures()["AvailMemoryMB"] == GIB
    figures = machine.write("/sys/fs/cgroup/pilot/memory.stat", stat).figures()
    assert (figures["AvailMemoryMB"], figures["AvailMemPerSlot"], figures["MemoryStarved"]) == (None,) * 3


def test_a_reserve_over_the_cgroups_limit_is_a_bad_knob(machine):
    machine.startd(cgroup="/pilot").slot(1).cgroup("/pilot", limit=4 * GIB, anon=0)
    figures = machine.knobs(HAWKEYE_MEM_RESERVE="8G").figures()
    assert figures["AvailMemPerSlot"] == 4 * GIB - 81
    assert "HAWKEYE_MEM_RESERVE = 8G is ignored: this machine has only 4096 MB" in figures["MemoryReason"]
