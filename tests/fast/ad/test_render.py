"""The ad, as HTCondor's own parser and evaluator read it."""

import attr
import classad2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.ad.attributes import HELPERS, PUBLIC
from hawkeye_mem.ad.literals import literal, plain
from hawkeye_mem.ad.render import ad_text, plain_values
from hawkeye_mem.sample import MAX_SLOTS, Desktop, Logins
from hawkeye_mem.settings import read_settings
from tests.support.samples import (
    EPOCH_S,
    NO_RESERVE,
    busy,
    partitionable,
    report,
    sample,
    settings_with,
    slot_ad,
    static,
    use,
    value,
)

HOLDING = settings_with(NO_RESERVE, hold_factor=2)
TIMELESS = {"MemoryReason", "HasHawkeyeMem", "HawkeyeMemVersion", "HawkeyeMemSampleTime", "HawkeyeMemFresh"}


@given(st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.text('\\"\n ;]'))
def test_every_value_round_trips(original):
    ad = classad2.parseOne(f"A = {literal(original)}\nB = 1\n", classad2.Parser.Old)
    assert set(ad) == {"A", "B"}
    assert value(ad, "A") == plain(original)
    assert type(value(ad, "A")) is type(plain(original))


@st.composite
def samples(draw):
    slots = []
    for number in range(1, draw(st.integers(1, 4)) + 1):
        children_mib = draw(st.lists(st.integers(1, 900), max_size=3))
        choices = [[static(number)], [busy(number, started_s=-9)], partitionable(number, 3000, *children_mib)]
        slots += draw(st.sampled_from(choices))
    uses = st.none() | st.builds(use, st.integers(0, 2000), st.integers(0, 99))
    used = {slot.name: draw(uses) for slot in slots if slot.running}
    return sample(draw(st.integers(0, 9000)), slots, used=used, problems=(draw(st.text(max_size=30)),))


@given(samples())
def test_each_slot_reads_from_the_ad_what_the_json_says(now):
    last = report(now, settings=settings_with(hold_factor=2))
    expected = plain_values(last)
    for slot in now.slots:
        ad = slot_ad(last, slot)
        wanted = {**expected, **expected["Slots"][slot.name]}
        assert {a.name: value(ad, a.name) for a in PUBLIC} == {a.name: wanted[a.name] for a in PUBLIC}
        assert (value(ad, "HawkeyeMemHoldReason") is not None) == bool(last.over_limit_mib(slot))


@given(samples())
def test_every_measured_attribute_expires(now):
    last = report(now, settings=HOLDING)
    for slot in now.slots:
        assert value(slot_ad(last, slot, age_s=59), "HawkeyeMemFresh") is True
        stale = slot_ad(last, slot, age_s=60)
        assert {a.name for a in PUBLIC if value(stale, a.name) is not None} == TIMELESS
        assert value(stale, "HawkeyeMemHoldReason") is None
        assert value(stale, "MemoryReason") == "no sample for 60 s: the sampler is not running"


@given(samples(), st.booleans(), st.sampled_from([None, "refused"]))
def test_only_a_helper_that_nothing_reads_is_left_out(now, has_slots, unasked):
    """The startd's policy would go on reading its old value."""
    now = attr.evolve(now, unasked=unasked) if has_slots else attr.evolve(now, slots=None)
    text = ad_text(report(now, settings=settings_with(HOLDING, evict=True)))
    lines = dict(line.split(" = ", 1) for line in text.splitlines())
    left_out = {attribute.name for attribute in PUBLIC + HELPERS} - set(lines)
    may_be = {"HawkeyeMemWithheldMB", "HawkeyeMemOverMB", "HawkeyeMemUsesMB"}
    may_be |= {"HawkeyeMemTakenMB", "HawkeyeMemNewJobsMB", "HawkeyeMemSiteSuspends"}
    if lines["HawkeyeMemEvictReason"] == "undefined":
        may_be |= {"HawkeyeMemVacateS", "HawkeyeMemGivesReason"}
    assert left_out <= may_be
    assert [name for name in left_out if name in text] == []


def test_a_disabled_sampler_clears_every_name_but_the_one_that_lets_a_paused_job_go_on():
    text = ad_text(report(sample(900, [static(1)]), settings=settings_with(enable=False)))
    names = {line.split()[0] for line in text.splitlines()}
    assert names ^ {each.name for each in PUBLIC + HELPERS} == {"HawkeyeMemWasPaused"}


def test_with_no_startd_every_value_is_plain():
    text = ad_text(report(sample(900)))
    assert "MY." not in text
    assert value(classad2.parseOne(text), "AvailMemPerSlot") == 900


def test_a_slot_whose_name_is_no_plain_word_keeps_its_table():
    slots = [attr.evolve(busy(number, started_s=-9), name=f"big-gpu{number}") for number in (1, 2)]
    last = report(sample(900, slots, used={"big-gpu1": 10, "big-gpu2": 20}))
    assert "SlotEval" not in ad_text(last)
    assert value(slot_ad(last, slots[1]), "SlotRssMB") == 20


def test_a_slot_born_since_the_sample_has_an_offer_and_no_size():
    last = report(sample(3000, partitionable(1, 8000, 500), used={"slot1_1": 400}))
    parent, _, born = partitionable(1, 8000, 500, 1000)
    born = attr.evolve(born, job_start_s=EPOCH_S + 1)
    assert [value(slot_ad(last, slot), "AvailMemPerSlot") for slot in (parent, born)] == [1900, 1000]
    assert value(slot_ad(last, born), "SlotRssMB") is None
    assert value(slot_ad(last, attr.evolve(born, job_start_s=0)), "SlotRssMB") is None


@pytest.mark.parametrize("last_slots", [partitionable(3, 8000), [static(3, 2000)]])
@pytest.mark.parametrize("unknown_id", [2, 4])
def test_a_slot_that_the_sample_lacks_has_no_offer(last_slots, unknown_id):
    last = report(sample(3000, [static(1), *last_slots]))
    assert value(slot_ad(last, static(unknown_id)), "AvailMemPerSlot") is None


@pytest.mark.parametrize("slots", [partitionable(1, 8000, 100), [busy(1, 100, started_s=-9)]])
def test_a_hold_is_for_the_job_that_was_sampled(slots):
    slot = slots[-1]
    last = report(sample(3000, slots, used={slot.name: use(100, swap_mib=101)}), settings=HOLDING)
    assert value(slot_ad(last, slot), "HawkeyeMemHoldReason") == (
        "hawkeye-mem: the job used 201 MB of RAM and swap, over its limit of 200 MB (2 times its slot's "
        "100 MB). Raise request_memory to at least 201, or make the job use less."
    )
    for successor in ({"JobStart": EPOCH_S}, {"Activity": "Idle"}, {"Memory": 101}):
        assert value(slot_ad(last, slot, **successor), "HawkeyeMemHoldReason") is None


@pytest.mark.parametrize(
    ("keyboard_slots", "idle_s", "load_cores", "in_use"),
    [
        ("1024*1024", 901, 0.1, False),
        ("1024*1024", 900, 0.1, True),
        ("1024*1024", 901, 0.3, True),
        ("1024*1024", 901, None, True),
        ("1024*1024", None, 0.1, True),
        ("1", 901, 0.1, True),
        ("0", 901, 0.1, True),
    ],
)
def test_only_a_real_keyboard_can_show_that_a_user_is_away(keyboard_slots, idle_s, load_cores, in_use):
    slot = static(2, keyboard_idle_s=idle_s)
    now = sample(900, [slot], logins=Logins(True, 1), desktop=Desktop(0, 0, load_cores))
    last = report(now, settings=read_settings({"SLOTS_CONNECTED_TO_KEYBOARD": keyboard_slots}))
    assert value(slot_ad(last, slot), "DesktopInUse") is plain_values(last)["DesktopInUse"] is in_use


def test_a_release_that_delays_cron_output_is_named_only_where_we_cannot_cure_it(machine):
    last = machine.startd().slot(1).knobs(CONDOR_VERSION="25.0.9").report()
    assert "the sampler is not running" in value(slot_ad(last, static(1), age_s=60), "MemoryReason")
    last = attr.evolve(last, sample=attr.evolve(last.sample, unasked="refused"))
    assert "HTCondor 25.0.9" in value(slot_ad(last, static(1), age_s=60), "MemoryReason")


def test_the_longest_line_at_the_slot_limit_fits_the_startds_buffer():
    slots = [busy(number, 10**6, started_s=-9) for number in range(1, MAX_SLOTS + 1)]
    used = {slot.name: None if slot.slot_id % 2 else 10**6 - slot.slot_id for slot in slots}
    assert max(map(len, ad_text(report(sample(900, slots, used=used))).splitlines())) < 64 * 1024
