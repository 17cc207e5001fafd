"""When a job is paused in place of an eviction, when it goes on, and what the ad then says."""

import attr
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.base.policy import PAUSE, BrokenPolicy
from hawkeye_mem.commands.status import screen
from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.evictions import order
from hawkeye_mem.decisions.eviction.pauses import GOES_ON_WITHIN_S, SHORTEST_S
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.resident.state import StateFile
from hawkeye_mem.sample import JobFacts, Share, Turn
from tests.support import samples
from tests.support.pausing_node import (
    MIDDLE,
    OLD,
    ONCE,
    PAGED_OUT,
    PAUSING,
    SHORT,
    YOUNG,
    at,
    fates,
    job,
    report,
)
from tests.support.samples import EPOCH_S, busy, rooms, settings_with, slot_ad, use, value


def test_the_job_that_would_be_evicted_is_paused_and_no_other_starts():
    last = report(SHORT)
    assert fates(SHORT) == (["slot3"], [])
    assert (last.evictions.total, last.enforcing, set(rooms(last))) == (0, True, {0})
    assert set(
        rooms(report(SHORT, at(5, 1500, 2000, 2000, PAGED_OUT), at(99, 1500, 2000, 2000, PAGED_OUT)))
    ) == {0}


def test_what_running_jobs_have_in_swap_counts_as_theirs():
    assert fates(at(0, 1000)) == ([], [])
    assert fates(at(0, 1000, use(2000, swap_mib=900), 2000, 2000)) == (["slot3"], [])
    at_its_limit = attr.evolve(use(2000, swap_mib=900), limit_mib=2000)
    assert fates(at(0, 1000, at_its_limit, 2000, 2000)) == ([], [])


def test_a_paused_jobs_pages_count_as_free_before_the_kernel_has_taken_them():
    thrashing = {"swapped_in_mib": 900, "scanned_mib": 900}
    begun = at(0, 100, counters=dict.fromkeys(thrashing, 0))
    assert fates(begun, at(15, 20, counters=thrashing)) == (["slot3"], [])
    assert not report(SHORT, at(5, 20), at(70, 20)).starved


def test_swap_takes_a_fall_so_nothing_is_named_ahead_of_it():
    fall = [at(at_s, mib) for at_s, mib in enumerate((900, 800, 700))]
    assert fates(*fall) == ([], [])
    cannot_swap = attr.evolve(use(2000), may_swap=False)
    fall = [at(at_s, mib, cannot_swap, 2000, 2000) for at_s, mib in enumerate((900, 800, 700))]
    assert fates(*fall) == (["slot3"], [])


def test_the_sites_rank_holds_but_the_oldest_job_runs():
    def ranked(*ranks):
        return [job(slot, JobFacts(4000, evict_rank=rank)) for slot, rank in zip((OLD, MIDDLE, YOUNG), ranks)]

    assert fates(at(0, 100, slots=ranked(0, 1, 0))) == (["slot2"], [])
    assert fates(at(0, 100, slots=ranked(2, 0, 0))) == (["slot3"], [])
    calm = report(at(0, 9000, slots=ranked(2, 0, 0)))
    assert [each.slot.name for each in order(calm.situation)] == ["slot3", "slot2", "slot1"]


def test_the_oldest_job_goes_only_if_it_does_not_fit_alone():
    assert fates(at(0, 300, 2000, slots=[OLD])) == ([], [])
    assert fates(at(0, 100, 2000, slots=[OLD])) == ([], ["slot1"])
    once = [job(OLD, ONCE)]
    assert fates(at(0, 100, 2000, slots=once), at(99, 900, PAGED_OUT, slots=once)) == (["slot1"], [])


@pytest.mark.parametrize(
    ("young", "used", "free_mib", "words"),
    [
        (job(YOUNG, JobFacts(4000, is_timed=True)), 2000, 16000, "its allowed run time"),
        (job(YOUNG, JobFacts(4000, parallel=True, evict_rank=1)), 2000, 16000, "a parallel job"),
        (attr.evolve(YOUNG, backfill=True), 2000, 16000, "a backfill job would"),
        (YOUNG, attr.evolve(use(2000), may_swap=False), 16000, "may not swap"),
        (YOUNG, 2000, 1700, "swap could not take its memory"),
        (job(YOUNG, JobFacts(4000, can_pause=False)), 2000, 16000, "can_pause = false"),
        (job(YOUNG, JobFacts(4000, gpus=1, evict_rank=1)), 2000, 16000, "a GPU"),
        (YOUNG, attr.evolve(use(2000), locked_mib=201), 16000, "locked in RAM"),
    ],
)
def test_where_a_pause_would_harm_the_job_is_evicted_and_told_why(young, used, free_mib, words):
    last = report(at(0, 100, 2000, 2000, used, slots=(OLD, MIDDLE, young), free_mib=free_mib))
    (victim,) = last.evictions.victims
    assert (victim.slot_name, last.evictions.paused) == ("slot3", {})
    assert words in victim.reason


def test_a_job_that_cannot_run_again_is_paused_whatever_its_clock_and_for_as_long_as_it_takes():
    slots = (OLD, job(YOUNG, attr.evolve(ONCE, is_timed=True)))
    later = at(10**6, 900, 2000, PAGED_OUT, slots=slots)
    assert fates(at(0, 100, slots=slots), later) == (["slot3"], [])


def test_when_swap_fills_a_paused_job_is_evicted():
    assert fates(SHORT, at(50, 50, 3000, 3000, PAGED_OUT, free_mib=1000)) == ([], ["slot3"])
    assert fates(SHORT, at(50, 50, 3000, 3000, PAGED_OUT)) == (["slot2", "slot3"], [])


def test_a_pause_ends_in_an_eviction_at_its_limit():
    waiting = [SHORT, at(7199, 900, 2000, 2000, PAGED_OUT)]
    assert fates(*waiting) == (["slot3"], [])
    (victim,) = report(*waiting, at(7200, 900, 2000, 2000, PAGED_OUT)).evictions.victims
    assert "HAWKEYE_MEM_PAUSE_LIMIT" in victim.reason


def test_jobs_go_on_oldest_first_and_one_that_fits_passes_one_that_does_not():
    both = at(0, 0, use(500, swap_mib=3100), 3000, 500)
    assert fates(both) == (["slot2", "slot3"], [])
    out = 3000, use(0, swap_mib=3000), use(0, swap_mib=500)
    assert fates(both, at(60, 1000, *out)) == (["slot2", "slot3"], [])
    assert fates(both, at(60, 3000, *out)) == (["slot2"], [])
    assert fates(both, at(60, 3700, *out)) == (["slot3"], [])
    assert fates(both, at(60, 4200, *out)) == ([], [])


def test_once_it_is_the_oldest_a_paused_job_runs():
    alone = at(5, 1000, PAGED_OUT, slots=[YOUNG])
    assert not report(SHORT, attr.evolve(alone, memory=at(5, 2300).memory)).evictions.paused


def test_the_end_of_a_job_cuts_no_pause_short():
    assert fates(SHORT, at(1, 5000, 1000, PAGED_OUT, slots=(OLD, YOUNG)))[0] == ["slot3"]


def test_of_paused_jobs_that_started_in_one_second_one_goes_on():
    twins = [busy(number, 4000, -300) for number in (2, 3)]
    later_twin_first = [job(twins[0], JobFacts(4000)), job(twins[1], JobFacts(4000, evict_rank=1))]
    slots = (OLD, *later_twin_first)
    both = at(0, 100, slots=slots), at(5, 0, use(2000, swap_mib=2000), 2000, 2000, slots=slots)
    assert fates(*both) == (["slot2", "slot3"], [])
    assert fates(*both, at(6, 2300, PAGED_OUT, PAGED_OUT, slots=later_twin_first)) == (["slot3"], [])


@given(st.lists(st.tuples(st.integers(-302, -300), st.integers(0, 2), st.booleans()), min_size=2, max_size=6))
def test_as_jobs_end_on_a_full_node_one_of_those_left_always_runs(jobs):
    slots = [
        job(attr.evolve(busy(number, 4000, start_s), backfill=backfill), JobFacts(4000, evict_rank=rank))
        for number, (start_s, rank, backfill) in enumerate(jobs, start=1)
    ]
    past, at_s = Past(), 0
    while slots:
        now = at(at_s := at_s + 5, 0, *[use(500, swap_mib=1500)] * len(slots), slots=slots)
        last, past = decide(now, past, PAUSING)
        running = [slot for slot in slots if slot.name not in last.evictions.paused]
        slots.remove(running[0])


SMALL = [busy(number, 4000, -1000 + number) for number in range(2, 7)]


def growing(available_mib, first_mib, younger=SMALL):
    """The oldest job goes from 500 MB to this."""
    slots = (job(OLD, JobFacts(4000)), *younger)
    before = at(0, 3000, *[500] * 6, slots=slots)
    return before, at(5, available_mib, first_mib, *[500] * 5, slots=slots)


@pytest.mark.parametrize(
    ("available_mib", "first_mib", "paused"),
    [
        pytest.param(100, 500, ["slot6"], id="no growth"),
        pytest.param(100, 700, ["slot5", "slot6"], id="twice what is missing, with twice the growth"),
        pytest.param(100, 3900, ["slot6"], id="no job grows past its request"),
        pytest.param(300, 1500, [], id="not before the node is full"),
    ],
)
def test_the_youngest_are_paused_for_what_a_job_is_about_to_take(available_mib, first_mib, paused):
    assert fates(*growing(available_mib, first_mib)) == (paused, [])


def test_no_job_is_evicted_for_growth_that_may_never_come():
    timed = [job(slot, JobFacts(4000, is_timed=True)) for slot in SMALL[:3]]
    assert fates(*growing(100, 1500, [*timed, *SMALL[3:]])) == (["slot5", "slot6"], [])


def test_a_job_that_was_paused_as_it_grew_goes_on_only_with_room_to_grow():
    slots = (OLD, job(YOUNG, JobFacts(4000)))
    grew = at(0, 3000, 2000, 1500, slots=slots), at(5, 100, slots=slots)
    assert fates(*grew, at(900, 3000, 2000, PAGED_OUT, slots=slots))[0] == ["slot3"]
    assert fates(*grew, at(900, 3700, 2000, PAGED_OUT, slots=slots))[0] == []


@pytest.mark.parametrize(("out_mib_per_s", "paused"), [(0, []), (50, ["slot3"])])
def test_pages_that_move_both_ways_with_no_job_paused_are_thrashing(out_mib_per_s, paused):
    def paging(at_s):
        moved = {
            "swapped_in_mib": 50 * at_s,
            "swapped_out_mib": out_mib_per_s * at_s,
            "scanned_mib": 50 * at_s,
        }
        return at(at_s, 500, counters=moved)

    assert fates(paging(0), paging(5)) == (paused, [])


@given(st.lists(st.tuples(st.integers(0, 6000), st.lists(st.integers(20, 4000), min_size=3, max_size=3))))
def test_the_oldest_is_never_paused_and_no_job_is_both_paused_and_evicted(steps):
    for last in samples.reports(
        *(at(10 * n, mib, *used) for n, (mib, used) in enumerate(steps)), settings=PAUSING
    ):
        evicted = {victim.slot_name for victim in last.evictions.victims}
        assert not last.evictions.paused.keys() & {"slot1", *evicted}


def test_the_ad_names_the_very_job_and_lets_it_go_on_when_the_sample_expires():
    last = report(SHORT, at(20, 900, 2000, 2000, PAGED_OUT))

    def said(slot, **more):
        ad = slot_ad(last, slot, **more)
        return value(ad, "HawkeyeMemPauseReason") is not None, value(ad, "HawkeyeMemWasPaused")

    assert said(YOUNG) == (True, True)
    assert said(MIDDLE) == said(YOUNG, JobStart=EPOCH_S) == (False, False)
    assert said(YOUNG, age_s=60) == (False, True)
    ad = slot_ad(last, YOUNG)
    assert (value(ad, "MemoryPausedJobs"), value(ad, "MemoryPausedSince")) == (1, EPOCH_S)
    assert value(ad, "MemoryReason").startswith("1 job paused, the first when the machine had only 100 MB")
    assert "Paused    3.-300 in slot3, for 20 s: the machine had only 100 MB" in "\n".join(screen(last, None))


@pytest.mark.parametrize(
    "settings", [settings_with(), settings_with(PAUSING, broken_policies=(BrokenPolicy(PAUSE, "SUSPEND"),))]
)
def test_the_next_sampler_knows_the_pause_and_ends_it_if_the_knob_has_gone(tmp_path, settings):
    state, later = StateFile(str(tmp_path / "state"), "7"), at(5, 900, 2000, 2000, PAGED_OUT)
    first, past = decide(SHORT, Past(), PAUSING)
    state.save(past, 0)
    assert decide(later, state.restore(Past(), 5), PAUSING)[0].longest_pause == first.longest_pause
    ad = slot_ad(decide(later, state.restore(Past(), 5), settings)[0], YOUNG)
    assert (value(ad, "HawkeyeMemPauseReason"), value(ad, "HawkeyeMemWasPaused")) == (None, True)


@pytest.mark.parametrize(
    ("swap_mib", "limit_mib", "was_banned", "is_held"),
    [
        (200, 4000, True, True),
        (100, 4000, True, False),
        (200, 4000, False, False),
        (200, None, True, False),
        (200, 8000, True, False),
    ],
)
def test_swap_is_no_way_round_a_limit_that_the_site_had(swap_mib, limit_mib, was_banned, is_held):
    used = attr.evolve(use(3900, swap_mib), limit_mib=limit_mib)
    settings = settings_with(PAUSING, lifts_swap_ban=was_banned)
    reason = value(
        slot_ad(report(at(0, 9000, used, slots=[OLD]), settings=settings), OLD), "HawkeyeMemHoldReason"
    )
    assert ("4100 MB of RAM and swap, over its limit of 4000 MB" in (reason or "")) == is_held


def roomy(at_s, young=YOUNG):
    return at(at_s, 5000, 1000, 1000, PAGED_OUT, slots=(OLD, MIDDLE, young))


def test_a_pause_lasts_at_least_ten_seconds():
    assert fates(SHORT, roomy(SHORTEST_S - 1))[0] == ["slot3"]
    assert fates(SHORT, roomy(SHORTEST_S))[0] == []


def test_a_job_goes_on_only_with_two_notable_changes_to_spare():
    def is_paused(available_mib):
        return fates(SHORT, at(60, available_mib, 2000, 2000, PAGED_OUT))[0] == ["slot3"]

    assert (is_paused(2000 + 400 + 2 * 81 - 1), is_paused(2000 + 400 + 2 * 81)) == (True, False)


SUSPENDED = attr.evolve(YOUNG, is_suspended=True)
DUE_S = SHORTEST_S + GOES_ON_WITHIN_S + 1


@pytest.mark.parametrize(
    ("later", "evicted", "is_remembered"),
    [
        pytest.param(roomy(DUE_S - 1, SUSPENDED), [], True, id="the startd has time left"),
        pytest.param(roomy(DUE_S, SUSPENDED), ["slot3"], False, id="it stays suspended"),
        pytest.param(roomy(DUE_S), [], False, id="it runs"),
        pytest.param(
            roomy(DUE_S, attr.evolve(SUSPENDED, site_suspends=True)), [], False, id="the site's doing"
        ),
        pytest.param(attr.evolve(roomy(DUE_S, SUSPENDED), slots_age_s=1), [], True, id="an old answer"),
    ],
)
def test_a_job_that_was_resumed_must_be_seen_to_run(later, evicted, is_remembered):
    last = report(SHORT, roomy(SHORTEST_S), later)
    assert [victim.slot_name for victim in last.evictions.victims] == evicted
    assert (bool(last.evictions.pauses), last.broken_policies) == (is_remembered, ())
    assert all("did not let it go on" in victim.reason for victim in last.evictions.victims)


def test_a_frozen_job_that_cannot_run_again_is_reported_and_not_evicted():
    frozen = job(SUSPENDED, ONCE)
    last = report(at(0, 100, slots=(OLD, job(YOUNG, ONCE))), roomy(SHORTEST_S, frozen), roomy(DUE_S, frozen))
    assert last.evictions.victims == ()
    assert "slot3 was resumed, and stays suspended" in last.broken_policies[0]


@pytest.mark.parametrize("change", [{"is_suspended": True}, {"holds_data": True}, {"backfill": True}])
def test_the_oldest_job_that_runs_is_the_one_that_we_keep_running(change):
    first_to_go = job(MIDDLE, JobFacts(4000, evict_rank=1))
    assert fates(at(0, 100, 0, 2000, 2000, slots=(OLD, first_to_go, YOUNG)))[0] == ["slot2"]
    assert fates(at(0, 100, 0, 2000, 2000, slots=(attr.evolve(OLD, **change), first_to_go, YOUNG)))[0] == [
        "slot3"
    ]


def test_when_its_user_suspends_the_oldest_job_the_next_one_goes_on():
    slots = (attr.evolve(OLD, is_suspended=True), SUSPENDED)
    assert fates(at(0, 100, slots=(OLD, YOUNG)), at(5, 100, slots=slots)) == ([], [])


def test_the_pages_of_a_job_that_someone_else_has_suspended_count_as_leaving():
    slots = (OLD, attr.evolve(MIDDLE, is_suspended=True), YOUNG)
    assert fates(at(0, 100, slots=slots)) == ([], [])
    locked = attr.evolve(use(2000), locked_mib=2000)
    assert fates(at(0, 100, 2000, locked, 2000, slots=slots)) == (["slot3"], [])


def test_a_reading_that_came_too_late_changes_no_pause():
    paged_out = at(20, 900, 2000, 2000, PAGED_OUT)
    for available_mib in (100, 2400):
        blocked = attr.evolve(at(25, available_mib), jobs=None)
        assert "slot3" in fates(SHORT, paged_out, blocked)[0]
        assert fates(SHORT, paged_out, blocked)[1] == []


def test_a_paused_job_is_evicted_before_the_pause_ends_its_allowed_time():
    timed = job(YOUNG, JobFacts(4000, is_timed=True))
    (victim,) = report(
        SHORT, at(20, 900, 2000, 2000, PAGED_OUT, slots=(OLD, MIDDLE, timed))
    ).evictions.victims
    assert "allowed run time was about to end" in victim.reason


def test_the_time_that_a_job_was_paused_is_no_lost_work():
    def unsaved_s(paused_s):
        last = report(SHORT, at(paused_s, 100))
        assert list(last.evictions.paused) == [YOUNG.name]
        return last.situation.tracks[YOUNG.name].unsaved_s(paused_s)

    assert unsaved_s(1) == unsaved_s(3) == 300


def test_a_docker_job_could_always_swap_and_is_not_held_for_it():
    used = attr.evolve(use(3900, 200), limit_mib=4000, in_engine=True)
    last = report(at(0, 9000, used, slots=[OLD]), settings=settings_with(PAUSING, lifts_swap_ban=True))
    assert value(slot_ad(last, OLD), "HawkeyeMemHoldReason") is None


BOTH_WAYS = ("swapped_in_mib", "swapped_out_mib", "scanned_mib")


def thrashing(at_s, *used, counters=BOTH_WAYS):
    return at(at_s, 500, *used, counters=dict.fromkeys(counters, 50 * at_s))


def test_files_that_are_read_again_and_again_are_thrashing_too():
    rereading = ("reread_mib", "scanned_mib")
    assert fates(thrashing(0, counters=rereading), thrashing(5, counters=rereading)) == (["slot3"], [])


def test_thrashing_pauses_no_second_job_before_the_first_pause_has_had_its_effect():
    first = thrashing(0), thrashing(5)
    assert fates(*first, thrashing(10, 2000, 2000, PAGED_OUT))[0] == ["slot3"]
    assert fates(*first, thrashing(20, 2000, 2000, use(200, swap_mib=1800)))[0] == ["slot3"]
    assert fates(*first, thrashing(20, 2000, 2000, PAGED_OUT))[0] == ["slot2", "slot3"]


def test_no_job_starts_during_a_pause_however_much_room_there_is():
    assert set(rooms(report(SHORT, at(5, 12000, 2000, 2000, PAGED_OUT)))) == {0}


def test_a_paused_job_is_not_named_again():
    last = report(SHORT, at(5, 100, use(2000, swap_mib=900), 2000, use(500, swap_mib=1500)))
    named = {
        name: (each.victim.cause, each.victim.named_steady_s) for name, each in last.evictions.paused.items()
    }
    assert named == {"slot3": (Cause.SHORTAGE, 0), "slot2": (Cause.SHORTAGE, 5)}


def test_the_reason_for_a_pause_counts_the_jobs_swap():
    assert report(at(0, 100, 2000, 2000, use(2000, swap_mib=300))).longest_pause.used_mib == 2300


def paused_as_the_oldest_grows(second=500, fifth=500, **fields):
    """The youngest job is paused and in swap. Then the oldest job takes 200 MB of what that has freed."""
    slots = [job(slot, JobFacts(4000)) for slot in (OLD, *SMALL)]
    paged_out = use(0, swap_mib=500)
    short = at(0, 100, *[500] * 6, slots=slots)
    later = at(5, 300, 700, second, 500, 500, fifth, paged_out, slots=slots)
    return fates(short, attr.evolve(later, **fields))


def test_while_a_job_is_paused_more_are_paused_ahead_of_growth():
    assert paused_as_the_oldest_grows() == (["slot4", "slot5", "slot6"], [])


def test_none_is_paused_ahead_where_a_job_cannot_swap_or_another_startd_goes_first():
    assert paused_as_the_oldest_grows(second=attr.evolve(use(500), may_swap=False)) == (["slot6"], [])
    first_in_turn = Share("RAM", 300, 0, 0, 0, Turn(place=2**40, frees_mib=600))
    assert paused_as_the_oldest_grows(neighbours=(first_in_turn,)) == (["slot6"], [])


def test_a_pause_also_saves_what_its_job_would_bring_back_or_take():
    assert paused_as_the_oldest_grows(fifth=use(500, swap_mib=50)) == (["slot4", "slot5", "slot6"], [])
    assert paused_as_the_oldest_grows(fifth=600) == (["slot5", "slot6"], [])


def test_a_paused_job_is_not_expected_to_grow():
    slots = (OLD, MIDDLE, job(YOUNG, JobFacts(4000)))
    grew = at(0, 3000, 2000, 2000, 500, slots=slots), at(5, 100, 2000, 2000, 1500, slots=slots)
    assert fates(*grew) == (["slot3"], [])


def test_none_is_paused_ahead_while_an_evicted_job_is_going():
    slots = (job(OLD, JobFacts(4000)), *SMALL[:4], job(SMALL[4], JobFacts(4000, can_pause=False)))
    short = at(0, 100, use(500, swap_mib=700), *[500] * 5, slots=slots)
    grown = at(1, 100, use(700, swap_mib=700), *[500] * 5, slots=slots)
    assert fates(short, grown) == fates(short) == (["slot5"], ["slot6"])


def test_the_oldest_job_stays_if_it_fits_once_the_evicted_job_has_gone():
    locked = attr.evolve(use(500), locked_mib=500)
    fall = [at(at_s, mib, 2000, locked, slots=(OLD, YOUNG)) for at_s, mib in enumerate((1300, 900, 500, 100))]
    assert fates(*fall[:-1]) == fates(*fall) == ([], ["slot3"])


def test_the_next_job_in_a_paused_jobs_slot_is_not_paused():
    assert fates(SHORT, at(5, 900, 2000, 2000, 100, slots=(OLD, MIDDLE, busy(3, 4000, 2)))) == ([], [])


def test_the_times_of_a_pause_count_from_its_start():
    short = at(10_000, 100)
    assert fates(short, roomy(10_000 + SHORTEST_S - 1)) == (["slot3"], [])


def test_an_oldest_job_that_cannot_run_again_goes_on_once_it_fits_alone():
    once = [job(OLD, ONCE)]
    short = at(0, 100, 2000, slots=once)
    assert report(short, at(5, 2300, PAGED_OUT, slots=once)).longest_pause.named_steady_s == 0
    assert fates(short, at(5, 2400, PAGED_OUT, slots=once)) == ([], [])


def test_the_pages_that_running_jobs_bring_back_make_room_in_swap():
    nearly_full = at(5, 100, use(1000, swap_mib=1000), 2000, 2000, free_mib=1638 + 500)
    assert report(SHORT, nearly_full).situation.with_halted({"slot3"}).leaving_mib == 500 + 1000


@pytest.mark.parametrize(("request_mib", "paused"), [(4000, ["slot2", "slot3"]), (1000, ["slot2"])])
def test_only_a_job_with_a_smaller_request_passes_one_that_waits(request_mib, paused):
    slots = (OLD, job(MIDDLE, JobFacts(4000)), job(YOUNG, JobFacts(request_mib)))
    both = at(0, 0, use(500, swap_mib=3100), 3000, 500, slots=slots)
    later = at(60, 3000, 3000, use(0, swap_mib=3000), use(0, swap_mib=500), slots=slots)
    assert fates(both, later) == (paused, [])
