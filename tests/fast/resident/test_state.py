"""What survives a restart of the sampler, and when a starved node reopens."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.resident.log import FILE_NAME, StateLog
from hawkeye_mem.resident.sampler import Sampler
from hawkeye_mem.resident.state import StateFile
from hawkeye_mem.sample import JobFacts, Published
from hawkeye_mem.settings import read_settings
from tests.support.project import PROJECT
from tests.support.samples import EPOCH_S, busy, reports, sample, static
from tests.support.scripted_node import ScriptedNode

DEFAULTS = read_settings({})
LENDING = read_settings({"HAWKEYE_MEM_OVERCOMMIT": "true"})
STORED = PROJECT / "tests/stored"
FORMAT_1, STARTD = (STORED / "state-1.json").read_text(), "18 <127.0.0.1:9618>"


@pytest.fixture
def restarting(tmp_path):
    """Each sample gets a sampler of its own, as if a reconfig came between every two."""

    def run(*samples, knobs=DEFAULTS, startd="run 1"):
        found, published = [], None
        for each in samples:
            state = StateFile(str(tmp_path / "state"), startd)
            sampler = Sampler(ScriptedNode(each, published), knobs, StateLog(str(tmp_path), ""), state)
            found.append(sampler.step().report)
            sampler.save()
            published = Published(
                {}, found[-1].starved, found[-1].reason, found[-1].health.starvation.since_s
            )
        return found

    return run


def starved_at(*available_by_time, knobs=DEFAULTS):
    found = reports(*(sample(mib, at_s=at_s) for at_s, mib in available_by_time), settings=knobs)
    return [each.starved for each in found]


def test_a_node_reopens_within_seconds_once_the_memory_is_back_and_in_a_minute_if_barely():
    assert starved_at((0, 100), (2, 5000), (5, 5000)) == [True, True, False]
    assert starved_at((0, 100), (5, 200), (55, 200), (60, 200)) == [True, True, True, False]


def test_repeats_back_off_and_a_quiet_time_forgets_them():
    twice = [(0, 100), (5, 5000), (10, 100), (15, 5000), (20, 5000)]
    assert starved_at(*twice, (25, 100), (40, 5000), (45, 5000))[3:] == [True, False, True, True, False]
    assert starved_at(*twice, (200, 100), (205, 5000))[-1] is False


def test_a_site_keeps_the_cool_down_that_it_set():
    knobs = read_settings({"HAWKEYE_MEM_COOLDOWN": "60"})
    assert starved_at((0, 100), (55, 5000), (60, 5000), knobs=knobs) == [True, True, False]


def test_restarts_keep_the_cause_and_the_node_reopens_on_time(restarting):
    knobs = read_settings({"HAWKEYE_MEM_COOLDOWN": "60"})
    found = restarting(sample(100), *(sample(8000, at_s=at_s) for at_s in (20, 40, 59, 60)), knobs=knobs)
    assert [each.starved for each in found] == [True] * 4 + [False]
    assert "after: only 100 MB available" in found[3].reason
    assert found[3].health.starvation.since_s == EPOCH_S


def test_restarts_keep_the_peak_of_a_static_job_that_has_passed_its_request(restarting):
    slots = [busy(1, job=JobFacts(128)), static(2)]
    samples = [sample(8000, slots, at_s, {"slot1": mib}) for at_s, mib in ((1, 400), (1201, 50))]
    assert restarting(*samples)[-1].demands[0].set_aside_mib == 400


def test_a_restart_loses_no_peak_and_no_loan(tmp_path):
    def sampler(now):
        return Sampler(now, LENDING, state=StateFile(str(tmp_path / "state"), "run 1"))

    slots = [busy(1, job=JobFacts(1000)), static(2)]
    node = ScriptedNode(sample(8000, slots, 1, {"slot1": 400}))
    first = sampler(node)
    for at_s in range(1, 300, 5):
        node.now = sample(8000, slots, at_s, {"slot1": 400})
        lent_mib = first.step().report.lent_mib
    first.save()
    node.now = sample(8000, slots, 301, {"slot1": 50})
    assert sampler(node).step().report.lent_mib == lent_mib == 600


def test_an_eviction_is_counted_and_logged_once_across_restarts(restarting, tmp_path):
    short = [sample(100, [busy(1, started_s=-9)], at_s, {"slot1": 500}) for at_s in (0, 2)]
    assert [each.evictions.total for each in restarting(*short, knobs=LENDING)] == [1, 1]
    assert (tmp_path / FILE_NAME).read_text().count(
        " evicted: job 1.-9 in slot1: the machine had only 100"
    ) == 1
    assert restarting(sample(8000, [static(1)], 9), knobs=LENDING, startd="run 2")[0].evictions.total == 0


def test_switching_eviction_off_ends_the_enforcement_that_followed_one(restarting):
    short = sample(100, [busy(1, started_s=-9)], 0, {"slot1": 500})
    assert restarting(short, knobs=read_settings({"HAWKEYE_MEM_EVICT": "on"}))[0].enforcing
    assert not restarting(sample(300, [static(1)], 9))[0].enforcing


@pytest.mark.parametrize("number", [1, 2, 3, 4])
def test_each_format_opens_whole(tmp_path, number):
    past = StateFile(str(STORED / f"state-{number}.json"), STARTD).restore(Past(), 505)
    StateFile(str(tmp_path / "state"), STARTD).save(past, 500)
    assert json.loads((tmp_path / "state").read_text()) == json.loads((STORED / "state-4.json").read_text())


def test_a_new_startd_takes_only_the_losses():
    past = StateFile(str(STORED / "state-2.json"), "another").restore(Past(), 505)
    assert past == Past(work=past.work) != Past()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.integers(0, len(FORMAT_1)),
    st.integers(0, 9),
    st.sampled_from(["", "-", "null", "1e999", "9" * 30, "[", '"', "0"]),
)
def test_a_damaged_file_costs_only_the_learning(tmp_path, at, length, damage):
    (tmp_path / "state").write_text(FORMAT_1[:at] + damage + FORMAT_1[at + length :])
    past = StateFile(str(tmp_path / "state"), STARTD).restore(Past(), 505)
    for at_s in (505, 1200):
        slots = [busy(1, job=JobFacts(1000)), static(2)]
        last, past = decide(sample(8000, slots, at_s, {"slot1": 100}), past, LENDING)
    assert (last.starved, last.room_mib(static(2))) == (False, 1000)


def test_a_state_that_cannot_be_written_is_a_fault_until_it_can_and_stops_nothing(tmp_path):
    node = ScriptedNode(sample(100))
    sampler = Sampler(node, DEFAULTS, state=StateFile(str(tmp_path / "folder/state"), "run"))
    assert sampler.step().report.starved
    assert sampler.step().report.faults == ("$(LOG)/state cannot be written: No such file or directory",)
    (tmp_path / "folder").mkdir()
    sampler.save()
    assert sampler.step().report.faults == ()


def test_a_pause_and_a_cause_of_format_3_are_read(tmp_path):
    state = json.loads((STORED / "state-3.json").read_text())
    victim = {**state["victims"][0], "cause": "headroom"}
    pause = {**victim, "room_for": None, "chosen_since": "", "times": 2, "resumed_steady_s": None}
    (tmp_path / "state").write_text(json.dumps({**state, "victims": [victim], "pauses": [pause]}))
    evictions = StateFile(str(tmp_path / "state"), STARTD).restore(Past(), 505).evictions
    assert [each.slot_name for each in evictions.victims] == list(evictions.paused) == [victim["slot_name"]]


def test_restarts_do_not_put_off_the_hour_after_which_a_large_program_is_the_system(restarting):
    found = restarting(*(sample(4000, [static(1)], at_s) for at_s in (0, 3000, 3600)))
    assert [each.ceiling_mib > 4000 for each in found] == [True, True, False]
