"""Which slots the sampler asks the startd about, and when."""

import pytest

from hawkeye_mem.base.errors import Failure
from hawkeye_mem.probes.htcondor import startd
from hawkeye_mem.probes.htcondor.slot_list import SlotList
from hawkeye_mem.probes.htcondor.slots import SLOT_COLUMNS, slots_in
from hawkeye_mem.probes.htcondor.starters import Starter
from tests.support.slot_ads import ad


class Node:
    """A partitionable slot of 4,000 MB, and a startd that leaves out what is known."""

    def __init__(self):
        self.jobs, self.listed = {}, []  # each job's start and size, by its slot
        self.slot_list = SlotList(self.ask, patience_s=60)

    def ask(self, _first, _with_jobs, known):
        runs = {(slot.name, slot.job_start_s) for slot in known}
        self.listed = [name for name, (start_s, _) in self.jobs.items() if (name, start_s) not in runs]
        ads = [ad("slot1", "Partitionable", 4000 - sum(mib for _, mib in self.jobs.values()))]
        for name in self.listed:
            start_s, mib = self.jobs[name]
            ads.append(ad(name, "Dynamic", mib, Activity='"Busy"', JobStart=start_s))
        return ads

    def starters(self):
        return frozenset(Starter(start_s, start_s, name) for name, (start_s, _) in self.jobs.items())

    def totals_mib(self, steady_s, starters=None):
        return [slot.total_mib for slot in self.slot_list.current(starters or self.starters(), steady_s)]


def test_only_slots_with_a_new_job_are_asked_about_and_all_in_five_minutes():
    node = Node()
    node.jobs = {"slot1_1": (1, 100), "slot1_2": (2, 200), "slot1_3": (3, 300)}
    node.totals_mib(0)
    node.jobs = {"slot1_1": (1, 100), "slot1_2": (4, 900)}
    assert node.totals_mib(5) == [4000, 100, 900]
    assert node.listed == ["slot1_2"]
    node.jobs["slot1_3"] = (5, 300)
    assert node.totals_mib(300) == [4000, 100, 900, 300]
    assert node.listed == ["slot1_1", "slot1_2", "slot1_3"]


def test_a_large_node_is_asked_about_64_unchanged_slots_at_a_time_and_about_each_in_turn():
    node = Node()
    node.jobs = {f"slot1_{number}": (number, 10) for number in range(1, 257)}
    node.totals_mib(0)
    listed = []
    for steady_s in (300, 600, 900, 1200):
        assert node.totals_mib(steady_s) == [4000] + [10] * 256
        assert len(node.listed) == 64
        listed += node.listed
    assert set(listed) == set(node.jobs)


def test_a_slot_that_is_reused_after_the_look_at_the_starters_has_its_new_size():
    node = Node()
    node.jobs = {"slot1_1": (1, 100), "slot1_2": (2, 200)}
    node.totals_mib(0)
    del node.jobs["slot1_2"]
    starters = node.starters()
    node.jobs["slot1_1"] = (3, 900)
    assert node.totals_mib(5, starters) == [4000, 900]


def test_a_startd_that_has_answered_once_may_then_be_slow(tool, monkeypatch):
    monkeypatch.setattr(startd, "TIME_LIMIT_S", 0.01)
    row = "\t".join(ad("slot1", "Static", 700).get(name) or "undefined" for name in SLOT_COLUMNS)
    tool("condor_status", f"sleep 0.3; echo '{row}'")
    slow = startd.Startd(None, "<address>")
    with pytest.raises(Failure, match="no answer"):
        slow.ask(is_first=True)
    assert [slot.memory_mib for slot in slots_in(slow.ask())] == [700]
