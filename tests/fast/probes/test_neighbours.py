"""Startds on one host find each other through their share files."""

import json
import time

import pytest

from hawkeye_mem.probes.files import Files
from hawkeye_mem.probes.neighbours import FILE_NAME, Neighbours
from hawkeye_mem.resident.sampler import Sampler
from hawkeye_mem.sample import Turn
from tests.support.machines import STARTD
from tests.support.neighbours import SHARE
from tests.support.samples import NO_RESERVE, partitionable, sample
from tests.support.scripted_node import ScriptedNode

OTHER = 200


@pytest.fixture
def host(machine):
    """Our startd, and another whose sampler works in /log."""
    machine.startd().process(OTHER, "condor_startd", parent=1).process(OTHER + 1, "hawkeye-mem", OTHER)
    (machine.root / "log").mkdir()
    (machine.root / f"proc/{OTHER + 1}/cwd").symlink_to("/log")
    return machine


def neighbours_of(host, pid, lifetime_s=60):
    return Neighbours(Files(str(host.root)), pid, f"{host.root}/log/{FILE_NAME}.{pid}", lifetime_s)


def test_each_reads_the_others_share_and_not_its_own(host):
    ours = neighbours_of(host, STARTD)
    ours.tell(SHARE._replace(set_aside_mib=7))
    neighbours_of(host, OTHER).tell(SHARE)
    assert ours.read(0) == (SHARE,)


def test_room_is_let_go_one_ad_late(host):
    ours, theirs, taken_mib = neighbours_of(host, STARTD), neighbours_of(host, OTHER), []
    for told_mib in (2000, 5, 5):
        theirs.tell(SHARE._replace(taken_mib=told_mib))
        taken_mib += [share.taken_mib for share in ours.read(0)]
    assert taken_mib == [2000, 2000, 5]


def test_a_share_outlives_its_sampler_but_not_its_startd_or_its_ad(host):
    ours = neighbours_of(host, STARTD)
    neighbours_of(host, OTHER).tell(SHARE)
    ours.read(0)
    host.end(OTHER + 1)
    assert ours.read(100) == (SHARE,)
    neighbours_of(host, OTHER, lifetime_s=0).tell(SHARE)
    assert ours.read(101) == ()
    neighbours_of(host, OTHER).tell(SHARE)
    host.end(OTHER)
    assert ours.read(200) == ()


@pytest.mark.parametrize("glidein", [OTHER, STARTD], ids=["in our job", "we are in its job"])
def test_a_glidein_and_the_startd_around_it_do_not_share(host, glidein):
    host.process(300, "condor_starter", parent=OTHER + STARTD - glidein).process(301, "condor_master", 300)
    host.process(glidein, "condor_startd", parent=301)
    neighbours_of(host, OTHER).tell(SHARE)
    assert neighbours_of(host, STARTD).read(0) == ()


@pytest.mark.parametrize(
    "text", ["", "[]", "{}", '[2, 200, 1e20, "RAM", 1, 1, 1, 1]', '[1, 200, "x"]', '[1, 200, 1e20, "RAM", 1]']
)
def test_a_file_that_is_damaged_or_newer_takes_no_room(host, text):
    host.write(f"/log/{FILE_NAME}", text)
    assert neighbours_of(host, STARTD).read(0) == ()


def test_two_that_start_together_do_not_both_offer_everything(host):
    host.process(STARTD + 1, "hawkeye-mem", STARTD)
    (host.root / f"proc/{STARTD + 1}/cwd").symlink_to("/log")
    slots = partitionable(1, 16_000)
    nodes = {pid: ScriptedNode(sample(12_000, slots)) for pid in (STARTD, OTHER)}
    samplers = [Sampler(node, NO_RESERVE, neighbours=neighbours_of(host, pid)) for pid, node in nodes.items()]
    rooms_mib = []
    for at_s in range(1, 30, 5):
        for node in nodes.values():
            node.now = sample(12_000, slots, at_s=at_s)
        rooms_mib.append([sampler.step().report.room_mib(slots[0]) for sampler in samplers])
    assert max(map(sum, rooms_mib)) == 12_000
    assert rooms_mib[-1] == [6000, 6000]


def test_a_share_in_format_1_is_read(host):
    text = json.dumps([1, OTHER, int(time.time()) + 60, "RAM", 9000, 100, 5000, 2000])
    host.write(f"/log/{FILE_NAME}", text)
    assert neighbours_of(host, STARTD).read(0) == (SHARE._replace(turn=Turn()),)


def test_a_short_share_is_read_after_a_long_one(host):
    other = neighbours_of(host, OTHER)
    other.tell(SHARE._replace(limit="/a/long/cgroup/path" * 30))
    other.tell(SHARE)
    assert neighbours_of(host, STARTD).read(0) == (SHARE,)
