"""When the sampler samples early, pushes to the collector and writes to its log."""

import attr
import pytest

from hawkeye_mem.base.capped_log import MAX_BYTES
from hawkeye_mem.base.units import Size
from hawkeye_mem.decisions.health.starvation import UNCURED_S, Starvation
from hawkeye_mem.resident import log as statelog
from hawkeye_mem.resident.changes import worth_sampling
from hawkeye_mem.resident.log import StateLog
from hawkeye_mem.resident.sampler import Sampler
from hawkeye_mem.sample import JobFacts, Logins, Published
from hawkeye_mem.settings import Settings
from tests.support.samples import EPOCH_S, busy, partitionable, report, sample, settings_with, static
from tests.support.scripted_node import ScriptedNode

SLOTS = partitionable(1, 16000)


def pushes(*samples, log=None, published=None):
    node = ScriptedNode(samples[0], published)
    sampler, found = Sampler(node, Settings(), log), []
    for index, each in enumerate(samples):
        counters = attr.evolve(each.counters, steady_s=5 * index)
        node.now = attr.evolve(each, time_s=each.time_s + 5 * index, counters=counters)
        found.append(sampler.step().text().endswith("update:true\n"))
    return found


def test_a_steady_node_pushes_only_its_first_ad():
    drifting = [sample(8000 + drift, SLOTS) for drift in (0, 20, -20, 90, -90, 0) * 20]
    assert pushes(*drifting) == [True] + [False] * 119


def test_small_steps_add_up_to_a_push():
    assert pushes(*(sample(8000 - 150 * step, SLOTS) for step in range(5))) == [
        True,
        False,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "changed",
    [
        sample(7000, SLOTS),
        sample(9000, SLOTS),
        sample(8000, SLOTS, logins=Logins(True, 0)),
        sample(8000, SLOTS, problems=("the startd is silent",)),
        sample(8000, SLOTS, at_s=600),
        sample(8000, SLOTS, at_s=-600),
    ],
    ids=["less room", "more room", "logins", "a problem", "after a suspend", "after a step back"],
)
def test_a_change_that_could_alter_a_match_is_pushed_once(changed):
    assert pushes(sample(8000, SLOTS), changed, changed) == [True, True, False]


@pytest.mark.parametrize(("free_cpus", "is_pushed"), [(1, True), (0, False)])
def test_the_room_of_a_slot_is_pushed_only_while_it_has_a_core(free_cpus, is_pushed):
    slots = partitionable(1, 16000, cpus=free_cpus)
    assert pushes(sample(8000, slots), sample(7400, slots)) == [True, is_pushed]


def test_reaching_a_static_slots_whole_memory_is_pushed_however_small_the_step():
    reserve_mib = Settings().knobs.reserve_mib(16384)
    assert pushes(*(sample(reserve_mib + mib, [static(1)]) for mib in (990, 995, 1000))) == [
        True,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("available_mib", "early"), [(8000, False), (7950, False), (7900, True), (8100, True)]
)
def test_half_a_percent_of_ram_brings_the_sample_forward(available_mib, early):
    node = ScriptedNode(sample(8000, SLOTS))
    sampler = Sampler(node, Settings())
    sampler.step().text()
    node.now = sample(available_mib, SLOTS)
    assert sampler.glance(1, EPOCH_S + 1) is early


def test_only_changes_of_verdict_are_logged(tmp_path):
    samples = [sample(8000)] * 2 + [sample(100), sample(90)] + [sample(8000)] * 20
    pushes(*samples, log=StateLog(str(tmp_path), ""))
    closing, opening = (tmp_path / statelog.FILE_NAME).read_text().splitlines()
    assert " starved: only 100 MB available, below 163" in closing
    assert " open: 8000 MB available" in opening


def test_a_restart_does_not_cut_the_cool_down_short(tmp_path):
    starved = Published({"slot1": 0}, True, "thrashing", EPOCH_S - 30)
    found = pushes(*[sample(8000, SLOTS)] * 14, log=StateLog(str(tmp_path), ""), published=starved)
    assert found.index(True, 1) * 5 == UNCURED_S
    assert (tmp_path / statelog.FILE_NAME).read_text().count("\n") == 1


def test_the_log_stays_under_its_cap_and_keeps_whole_newest_lines(tmp_path):
    log = StateLog(str(tmp_path), "")
    for number in range(3000):
        log.write(Starvation(True, EPOCH_S, f"{'x' * 100} {number}"))
    text = (tmp_path / statelog.FILE_NAME).read_text()
    assert MAX_BYTES / 3 < len(text) <= MAX_BYTES
    numbers = [int(line.split()[-1]) for line in text.splitlines() if line.startswith("2027-")]
    assert numbers == list(range(3000 - text.count("\n"), 3000))


def test_a_log_that_cannot_be_written_stops_nothing(tmp_path):
    assert pushes(sample(8000), sample(100), log=StateLog(str(tmp_path / "absent"), "")) == [True, True]


def test_while_memory_keeps_moving_only_a_larger_move_brings_the_sample_forward():
    node = ScriptedNode(sample(8000, SLOTS))
    sampler = Sampler(node, Settings())
    sampler.step(early=True)
    node.now = sample(7500, SLOTS)
    assert not sampler.glance(1, EPOCH_S + 1)
    node.now = sample(7200, SLOTS)
    assert sampler.glance(2, EPOCH_S + 2)


@pytest.mark.parametrize(("slot_count", "printed"), [(256, 9), (257, 3)])
def test_a_large_idle_startd_gets_every_fourth_ad_and_any_news_at_once(slot_count, printed):
    slots = [static(number, 10) for number in range(1, slot_count + 1)]
    node = ScriptedNode(sample(8000, slots))
    sampler = Sampler(node, Settings())
    assert sum(bool(sampler.step().text()) for _ in range(9)) == printed
    node.now = sample(100, slots)
    assert "MemoryStarved = HawkeyeMemFresh ? true" in sampler.step().text()


def test_among_many_free_slots_the_drift_of_the_last_one_is_not_pushed():
    slots = [static(number, 128) for number in range(1, 301)]
    assert pushes(*(sample(mib, slots) for mib in (8000, 7900, 8050, 7400))) == [True, False, False, True]


def test_a_second_early_sample_goes_by_the_room_above_the_reserve():
    def is_worth_it(reserve_mib):
        last = report(sample(15000), settings=settings_with(reserve=Size(mib=reserve_mib)))
        return worth_sampling(last, sample(14000).memory, moving=True)

    assert (is_worth_it(300), is_worth_it(13000)) == (False, True)


def test_a_victim_is_chosen_by_the_jobs_newest_ads():
    def short(checkpoint_s):
        old = busy(1, started_s=-9000, job=JobFacts(1000, checkpoint_s=checkpoint_s))
        return sample(10, [old, busy(2, started_s=-300)], used={"slot1": 500, "slot2": 500})

    class Outdated(ScriptedNode):
        def expire_slots(self):
            self.now = short(checkpoint_s=EPOCH_S - 5)
            return True

    report = Sampler(Outdated(short(None)), settings_with(evict=True)).step().report
    assert [victim.slot_name for victim in report.evictions.victims] == ["slot1"]
    assert report.evictions.total == 1
