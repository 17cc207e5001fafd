"""What a job is promised under HAWKEYE_MEM_OVERCOMMIT, and what the node then offers."""

import attr
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.naming import RoomFor
from hawkeye_mem.decisions.jobs.history import Work
from hawkeye_mem.decisions.jobs.tracks import Jobs, Track
from hawkeye_mem.decisions.room.admission import Terms, admit
from hawkeye_mem.decisions.room.lending import Lending, NotLent
from hawkeye_mem.decisions.room.set_aside import Demand
from hawkeye_mem.sample import Counters, JobFacts
from hawkeye_mem.settings import read_settings
from tests.support.lending_node import HORIZON_S, KNOBS, LENDING, RAM_MIB, node, raised, run, seen, steady
from tests.support.samples import (
    EPOCH_S,
    busy,
    partitionable,
    rooms,
    sample,
    settings_with,
    slot_ad,
    static,
    use,
    value,
)


def parent_ad(last, *requests_mib, new_jobs=0):
    """With these claims by now, and the Memory that the guard gives it. The last ones have new jobs."""
    parent = raised(*requests_mib)[0]
    set_aside_mib = value(slot_ad(last, parent, ChildMemory=list(requests_mib)), "HawkeyeMemSetAsideMB")
    memory_mib = max(0, RAM_MIB - min(sum(requests_mib), set_aside_mib))
    starts_s = [EPOCH_S - 600] * (len(requests_mib) - new_jobs) + [EPOCH_S] * new_jobs
    more = {"ChildEnteredCurrentActivity": starts_s, "ChildActivity": ["Busy"] * len(starts_s)}
    more["HawkeyeMemSlotLentMB"] = max(0, sum(requests_mib) - set_aside_mib)
    return slot_ad(last, parent, Memory=memory_mib, ChildMemory=list(requests_mib), **more)


def set_aside(*samples, past=None):
    return run(*samples, past=past).demands[1].set_aside_mib


def test_nothing_is_lent_until_the_node_has_watched_jobs_for_the_settling_time():
    assert run(*steady(115, 400)).lending.refusals == {"slot1_1": NotLent.NO_HISTORY}
    assert run(*steady(115, 400)).lending.ratio == 1
    assert set_aside(*steady(140, 400)) == 400
    assert run(*steady(140, 400)).lending.ratio == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("age_s", "used_mib", "expected_mib"),
    [
        pytest.param(0, 100, 2000, id="a new job: the ratio"),
        pytest.param(HORIZON_S, 100, 1000, id="half of that after 30 minutes"),
        pytest.param(HORIZON_S, 1500, 1500, id="never less than it uses"),
        pytest.param(HORIZON_S, use(500, swap_mib=1000), 1500, id="swap counts"),
    ],
)
def test_the_promise(age_s, used_mib, expected_mib):
    assert set_aside(node(0, used_mib), node(age_s, used_mib), past=seen(0.5)) == pytest.approx(
        expected_mib, abs=1
    )


def test_a_peak_outlasts_a_dip_and_then_fades():
    assert set_aside(node(0, 3000), node(5, 100), past=seen(0.1)) > 2700
    assert set_aside(node(0, 3000), *steady(300, 100, from_s=5), past=seen(0.1)) < 400


def test_a_failed_query_loses_no_peak():
    unknown = attr.evolve(node(5, 3000), slots=None, jobs=None)
    assert set_aside(node(0, 3000), unknown, node(6, 100), past=seen(0.1)) > 2700


def test_the_ratio_follows_the_last_half_hour():
    earlier = steady(2 * HORIZON_S, 400)
    later = steady(5 * HORIZON_S, 3600, from_s=2 * HORIZON_S + 5)
    assert run(*earlier, *later).lending.ratio == pytest.approx(0.86, abs=0.01)


def test_a_node_that_was_idle_for_long_starts_again_from_no_history():
    idle = [node(at_s) for at_s in range(2000, 12000, 500)]
    assert run(*steady(1800, 400), *idle).lending.ratio == 1


def test_runs_that_end_within_seconds_teach_nothing():
    crashes = [node(start_s + at_s, 10, started_s=start_s) for start_s in range(0, 900, 9) for at_s in (1, 6)]
    assert run(*crashes).lending.ratio == 1


@pytest.mark.parametrize(("kills", "ratio"), [(0, 300 / 1024), (1, 1)], ids=["it ends", "it is killed"])
def test_a_job_that_is_killed_teaches_its_request(kills, ratio):
    def counted(each, total):
        return attr.evolve(each, counters=attr.evolve(each.counters, oom_kills=total))

    watched = [counted(each, 7) for each in steady(300, 300, request_mib=1024)]
    ending = [counted(node(301, 300, request_mib=1024), 7 + kills), counted(node(303), 7 + kills)]
    assert run(*watched, *ending).lending.ratio == pytest.approx(ratio, abs=0.02)


def test_an_old_kill_is_not_put_down_to_a_job_that_ends_later():
    samples = [*steady(300, 400), node(305)]
    counted = (
        attr.evolve(each, counters=Counters(each.counters.steady_s, oom_kills=min(n, 1)))
        for n, each in enumerate(samples)
    )
    assert run(*counted).lending.ratio == pytest.approx(0.1)


def test_a_job_that_the_site_does_not_lend_from_keeps_its_request_and_teaches_nothing():
    def kept(now):
        return attr.evolve(
            now, slots=(now.slots[0], attr.evolve(now.slots[1], job=JobFacts(4000, may_lend=False)))
        )

    assert run(kept(node(0, 100)), past=seen(0.1)).lending.refusals == {"slot1_1": NotLent.NOT_ALLOWED}
    assert run(*map(kept, steady(300, 100))).lending.ratio == 1


def test_idle_jobs_do_not_make_new_ones_free():
    assert run(*steady(140, 0)).lending.ratio == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("used", "work", "reason"),
    [
        (None, Work(), NotLent.UNMEASURED),
        (attr.evolve(use(0), begun=False), Work(), NotLent.NOT_BEGUN),
        (4000, Work(), NotLent.NEEDS_IT),
        (100, Work(done_core_s=1e6, lost_core_s=2e5), NotLent.TOO_COSTLY),
    ],
)
def test_why_a_job_lends_nothing(used, work, reason):
    last = run(node(0, used), past=attr.evolve(seen(0.2), work=work))
    assert last.lending.refusals == {"slot1_1": reason}
    assert last.demands[1].set_aside_mib == 4000


def test_a_static_slot_lends_from_the_request_in_its_jobs_ad():
    slots = [busy(1, 9000, job=JobFacts(4000)), busy(2, 9000)]
    last = run(sample(6000, slots, 0, {"slot1": 400, "slot2": 400}), past=seen(0.25))
    assert last.lent_mib == 3000
    assert last.lending.refusals == {"slot2": NotLent.UNKNOWN_REQUEST}


@pytest.mark.parametrize(("lost_share", "lent_mib"), [(0.01, 3000), (0.0375, 1500)])
def test_loans_shrink_once_evictions_cost_too_much(lost_share, lent_mib):
    past = attr.evolve(seen(0.25), work=Work(1e9, lost_share * 1e9))
    assert run(node(0, 100), past=past).lent_mib == pytest.approx(lent_mib, abs=1)


def test_the_cost_of_evictions_fades_over_half_a_day():
    working = Jobs({"slot1": Track("1.0", 0, 10, 0, 0, 0)}, {})
    work = Work(done_core_s=432_000, lost_core_s=43_200)
    for _ in range(720):
        work = work.after(working, [], 0, 60, LENDING)
    assert work.lost_share == pytest.approx(0.1 / 2.718, rel=0.01)


def test_new_claims_are_charged_at_the_ratio_beyond_the_cushion():
    last = run(node(0, 2000, available_mib=3000), past=seen(0.5))
    assert last.lending.cushion_mib == 2000
    assert rooms(last)[0] == 2000


def test_jobs_that_start_together_find_their_whole_requests():
    last = run(node(0, available_mib=20000), past=seen(0.1))
    parent = last.sample.slots[0]
    assert rooms(last) == [20000]
    assert last.room_mib(attr.evolve(parent, memory_mib=parent.memory_mib - 15000)) == 5000


def test_a_cushion_larger_than_the_spare_stops_new_claims_and_nothing_else():
    last = run(node(0, 100, 100, available_mib=4500), past=seen(0.25))
    assert rooms(last) == [0, 4000, 4000]
    assert last.evictions.victims == ()


def test_a_claims_next_job_needs_its_whole_request():
    last = run(node(0, 400, available_mib=3000), node(HORIZON_S, 400, available_mib=3000), past=seen(0.1))
    child = last.sample.slots[1]
    assert last.room_mib(child) == 3400
    assert value(slot_ad(last, child, EnteredCurrentState=EPOCH_S), "AvailMemPerSlot") == 3400
    assert value(slot_ad(last, child, EnteredCurrentState=EPOCH_S + 2000), "AvailMemPerSlot") == 4000


def test_a_claim_that_ends_gives_back_only_what_it_used():
    last = run(node(0, 400, available_mib=6000), past=seen(0.1))
    assert value(parent_ad(last), "AvailMemPerSlot") == last.room_mib(raised()[0]) == 6400


@pytest.mark.parametrize(("before_mib", "room_for"), [(600, RoomFor.LENDERS), (9000, RoomFor.PROGRAMS)])
def test_other_programs_are_blamed_only_for_more_than_the_starters_take(before_mib, room_for):
    samples = node(0, 2000, 2000, available_mib=before_mib), node(60, 2000, 2000, available_mib=300)
    settings = read_settings({**KNOBS, "HAWKEYE_MEM_RESERVE": "400"}, RAM_MIB)
    assert [
        victim.room_for for victim in run(*samples, past=seen(0.5), settings=settings).evictions.victims
    ] == [room_for]


def test_no_job_goes_for_a_loan_that_may_never_be_taken_back():
    samples = [node(at_s, 2000, 2000, available_mib=100) for at_s in (0, 5)]
    assert run(*samples, past=seen(0.5)).evictions.victims == ()


def test_the_cushion_is_at_most_a_sixth_of_the_node():
    assert run(node(0, 100, request_mib=12000), past=seen(0.1)).lending.cushion_mib == RAM_MIB / 6


def test_a_node_that_lends_defends_its_whole_reserve():
    settings = read_settings({**KNOBS, "HAWKEYE_MEM_RESERVE": "400"}, RAM_MIB)
    old = [node(at_s, 2000, 2000, available_mib=mib) for at_s, mib in ((0, 300), (2 * HORIZON_S, 300))]
    assert run(old[0], settings=settings).evictions.victims == ()
    (victim,) = run(old[0], past=seen(0.5), settings=settings).evictions.victims
    assert victim.cause is Cause.SHORTAGE


def test_reserved_memory_is_not_lent():
    settings = read_settings({**KNOBS, "RESERVED_MEMORY": "8000"}, RAM_MIB)
    assert rooms(run(node(0, available_mib=23000), settings=settings)) == [16000]
    last = run(node(0, 4000, 4000, available_mib=15000), settings=settings)
    assert rooms(last)[0] == 8000
    assert last.ceiling_mib == 16000


@pytest.mark.parametrize(
    ("requests_mib", "memory_mib"),
    [
        pytest.param([4000, 4000], RAM_MIB - 2000, id="the stock size, less what is set aside"),
        pytest.param([4000, 4000, 3000], RAM_MIB - 5000, id="a new claim counts at once"),
        pytest.param([4000], RAM_MIB - 2000, id="a claim that ends takes its loan with it"),
        pytest.param([], RAM_MIB, id="empty"),
    ],
)
def test_the_memory_that_a_slot_shows(requests_mib, memory_mib):
    last = run(node(0, 100, 100), past=seen(0.25))
    assert value(parent_ad(last, *requests_mib), "Memory") == memory_mib
    assert value(parent_ad(last, *requests_mib), "AvailMemPerSlot") == last.room_mib(raised(*requests_mib)[0])


def test_claims_never_pass_what_the_startd_really_has():
    last = run(node(0, *[10] * 23, available_mib=23000), past=seen(0.05))
    assert rooms(last)[0] == 4 * RAM_MIB - 23 * 4000


def test_a_stale_sample_sets_nothing_aside_so_the_guard_counts_whole_requests():
    last = run(node(0, 100), past=seen(0.25))
    assert value(slot_ad(last, last.sample.slots[0], age_s=60), "HawkeyeMemSetAsideMB") is None


def test_a_node_that_is_starved_still_tells_the_guard_that_it_lends():
    settings = read_settings({**KNOBS, "HAWKEYE_MEM_RESERVE": "400"}, RAM_MIB)
    last = run(node(0, 100, available_mib=100), past=seen(0.25), settings=settings)
    assert last.starved
    assert value(slot_ad(last, last.sample.slots[1]), "HawkeyeMemSetAsideMB") == 0


@pytest.mark.parametrize(
    ("stock_mib", "modes"),
    [(RAM_MIB, "enforce evict restart"), (2 * RAM_MIB, "enforce evict lend restart")],
    ids=["RAM", "the site's own overcommit"],
)
def test_until_the_restart_a_node_says_that_it_needs_one(stock_mib, modes):
    slots = partitionable(1, stock_mib)
    last = run(sample(9000, slots, total_mib=RAM_MIB), settings=settings_with(LENDING, raises_memory=True))
    assert value(slot_ad(last, slots[0]), "HawkeyeMemModes") == modes


def with_pilots(now):
    pilots = [attr.evolve(slot, job=attr.evolve(slot.job, can_run_again=False)) for slot in now.slots[1:]]
    return attr.evolve(now, slots=(now.slots[0], *pilots))


def test_a_job_that_cannot_run_again_lends_nothing_and_teaches_nothing():
    assert run(with_pilots(node(0, 100)), past=seen(0.1)).lending.refusals == {"slot1_1": NotLent.RUNS_ONCE}
    assert run(*map(with_pilots, steady(300, 100))).lending.ratio == 1


@given(st.lists(st.integers(1, 9000), max_size=20), st.floats(0.05, 1), st.data())
def test_the_requests_of_such_jobs_never_pass_real_ram(requests_mib, ratio, data):
    started_mib = []
    for request_mib in requests_mib:
        parent, *pilots = raised(*started_mib, job=JobFacts(1, can_run_again=False))
        used = {slot.name: data.draw(st.integers(0, slot.memory_mib)) for slot in pilots}
        last = run(
            sample(RAM_MIB - sum(used.values()), [parent, *pilots], 0, used, RAM_MIB), past=seen(ratio)
        )
        if request_mib <= value(parent_ad(last, *started_mib), "AvailMemPerSlot"):
            started_mib.append(request_mib)
    assert sum(started_mib) <= RAM_MIB


@given(st.integers(-500, 20000), st.lists(st.integers(1, 4000), max_size=6), st.floats(0.05, 1), st.data())
def test_with_loans_every_offer_is_there_and_new_claims_fit_at_the_ratio(room_mib, requests_mib, ratio, data):
    parent, *children = partitionable(1, 90000, *requests_mib)
    demands = [Demand(parent)]
    for child in children:
        lent_mib = data.draw(st.integers(0, child.memory_mib))
        demands.append(Demand(child, child.memory_mib - lent_mib, data.draw(st.integers(0, 4000)), lent_mib))
    dealt = admit(room_mib, demands, Terms({}, True, Lending({}, {}, ratio)))
    for demand in demands:
        assert dealt.room_mib(demand.slot) <= max(0, room_mib + demand.used_mib)
    owed_mib = sum(max(0, demand.set_aside_mib - demand.used_mib) for demand in demands)
    assert int(ratio * dealt.room_mib(parent)) <= max(0, room_mib - owed_mib)


@pytest.mark.parametrize(("claims", "unlent_mib"), [(5, None), (6, 0)])
def test_while_the_claims_pass_the_stock_size_a_job_that_might_lend_nothing_needs_a_new_one(
    claims, unlent_mib
):
    last = run(node(0, 100, available_mib=23000), past=seen(0.25))
    ad = slot_ad(last, last.sample.slots[1], others={"slot1": {"ChildMemory": [4000] * claims}})
    assert value(ad, "HawkeyeMemUnlentMB") == unlent_mib


def test_a_request_that_could_outgrow_the_slot_gets_no_lent_memory():
    last = run(node(0, 100, request_mib=13000, available_mib=23000), past=seen(0.1))
    assert value(parent_ad(last, 13000), "AvailMemPerSlot") > 13000
    assert value(parent_ad(last, 13000), "HawkeyeMemUnlentMB") == RAM_MIB - 13000
    assert value(parent_ad(last, 13000, 9000), "HawkeyeMemUnlentMB") == RAM_MIB / 4


@given(st.integers(0, 3), st.integers(1, 12), st.lists(st.integers(1, 9000), max_size=20), st.data())
def test_new_claims_fit_in_the_stock_size_beside_the_jobs_that_lend_nothing(
    pilots, lenders, requests_mib, data
):
    now = node(0, *[100] * (pilots + lenders), available_mib=22000)
    slots = (*with_pilots(now).slots[: 1 + pilots], *now.slots[1 + pilots :])
    last = run(attr.evolve(now, slots=slots), past=seen(0.05))
    # Some lenders end before the next sample, and new claims take their place.
    left, started_mib = pilots + data.draw(st.integers(0, lenders)), []
    for request_mib in requests_mib:
        ad = parent_ad(last, *[4000] * left, *started_mib, new_jobs=len(started_mib))
        if request_mib <= value(ad, "AvailMemPerSlot"):
            started_mib.append(request_mib)
    assert pilots * 4000 + sum(started_mib) <= RAM_MIB


def test_a_job_that_has_followed_another_on_its_claim_counts_as_new():
    last = run(node(0, *[100] * 5, available_mib=23000), past=seen(0.05))
    found = [value(parent_ad(last, *[4000] * 5, new_jobs=count), "AvailMemPerSlot") for count in (3, 5)]
    assert found == [RAM_MIB - 3 * 4000, RAM_MIB - 5 * 4000]


def test_such_jobs_keep_to_the_stock_size_of_their_own_slot():
    (parent, pilot, lender), half_mib = raised(9000, 2000), RAM_MIB // 2
    slots = [
        attr.evolve(parent, total_mib=half_mib, memory_mib=half_mib - 11000),
        attr.evolve(pilot, job=JobFacts(9000, can_run_again=False)),
        attr.evolve(lender, job=JobFacts(2000)),
        static(2, half_mib),
    ]
    last = run(sample(23000, slots, 0, {"slot1_1": 100, "slot1_2": 0}, RAM_MIB), past=seen(0.05))
    assert last.rooms.by_slot_id[1].loan_mib <= half_mib - 9000


def test_lending_never_gives_less_room_than_enforcing():
    now = node(0, 3000, available_mib=2000)
    assert rooms(run(now, past=seen(0.9)))[0] == rooms(run(now))[0] == 1000
