"""Whether a node that pauses can count on its swap."""

import attr
import pytest

from hawkeye_mem.decisions.decide import decide
from hawkeye_mem.decisions.past import Past
from hawkeye_mem.decisions.room.swap import DISTRUST_S, STUCK_S, Swap
from hawkeye_mem.resident.state import StateFile
from tests.support.lending_node import LENDING, node, run, seen
from tests.support.pausing_node import (
    MIDDLE,
    OLD,
    PAUSING,
    SHORT,
    at,
    fates,
    report,
    with_swap,
)
from tests.support.samples import (
    settings_with,
    slot_ad,
    use,
    value,
)


@pytest.mark.parametrize(
    ("size_mib", "zram_mib", "words"),
    [
        (0, 0, "no swap: add 16384 MB"),
        (0, 8000, "only swap is zram"),
        (2730, 0, "only 2730 MB of swap: add 13654"),
    ],
)
def test_without_swap_on_disk_the_node_evicts_and_says_what_to_add(size_mib, zram_mib, words):
    short = with_swap(SHORT, size_mib, size_mib, zram_mib=zram_mib)
    assert fates(short) == ([], ["slot3"])
    assert words in value(slot_ad(report(short), OLD), "HawkeyeMemLost")


def test_zram_and_a_cgroups_limit_are_taken_from_the_swap(machine):
    machine.meminfo(SwapTotal=6000, SwapFree=4500)
    devices = "/dev/zram0 partition 2048000 1024000 100\n/home/ada/swap file 4096000 512000 -2\n"
    memory = (
        machine.write("/proc/swaps", f"Filename Type Size Used Priority\n{devices}").report().sample.memory
    )
    assert (memory.disk_swap_mib, memory.disk_swap_free_mib, memory.zram_mib) == (4000, 3500, 2000)
    machine.startd("/pilot").cgroup("/pilot", swap=100).write(
        "/sys/fs/cgroup/pilot/memory.swap.max", f"{2**30}\n"
    )
    memory = machine.report().sample.memory
    assert (memory.disk_swap_mib, memory.disk_swap_free_mib) == (1024, 924)


def test_free_swap_bounds_how_much_more_is_lent():
    def lending(free_mib):
        now = with_swap(node(0, 100, 100, available_mib=6000), free_mib)
        last = run(now, past=seen(0.5), settings=settings_with(LENDING, pause=True))
        return last.lending.ratio, last.lending.cushion_mib

    assert lending(0) == (0.5, 3900)
    assert lending(2400 + 2400) == (pytest.approx(0.475), 1500)
    assert lending(2400 + 12000) == lending(10**6) == (pytest.approx(0.375), 0)


def test_a_few_locked_pages_are_no_obstacle():
    assert fates(at(0, 100, 2000, 2000, attr.evolve(use(2000), locked_mib=200))) == (["slot3"], [])


def test_the_forecast_stays_on_while_any_job_has_locked_pages():
    locked = attr.evolve(use(2000), locked_mib=2000)
    fall = [at(at_s, mib, locked, locked, locked) for at_s, mib in enumerate((900, 800, 700))]
    assert fates(*fall) == ([], ["slot3"])


def pressed(at_s, paused_mib=2000, available_mib=100, scanned_mib=None, swapped_out_mib=0):
    """The kernel looks for pages, by default at 50 MB/s. The node has 16,384 MB."""
    scanned_mib = 50 * at_s if scanned_mib is None else scanned_mib
    counters = {"scanned_mib": scanned_mib, "swapped_out_mib": swapped_out_mib}
    return at(at_s, available_mib, 2000, 2000, paused_mib, counters=counters)


GOES_ON_WAITING, IS_EVICTED = (["slot3"], []), ([], ["slot3"])
TWO_PASSES_MIB = 2 * 16384


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        pytest.param(pressed(4, scanned_mib=TWO_PASSES_MIB - 1), GOES_ON_WAITING, id="too soon to tell"),
        pytest.param(pressed(4, scanned_mib=TWO_PASSES_MIB, swapped_out_mib=1630), IS_EVICTED, id="few go"),
        pytest.param(pressed(4, scanned_mib=TWO_PASSES_MIB, swapped_out_mib=1650), GOES_ON_WAITING, id="go"),
        pytest.param(pressed(4, scanned_mib=TWO_PASSES_MIB, available_mib=200), GOES_ON_WAITING, id="cache"),
        pytest.param(
            attr.evolve(pressed(4, scanned_mib=TWO_PASSES_MIB), jobs=None), IS_EVICTED, id="jobs unmeasured"
        ),
    ],
)
def test_memory_must_come_back_after_a_pause(later, expected):
    assert fates(pressed(0), later) == expected


def scanning(*stretches):
    """Samples 5 s apart. Each stretch is (samples, MB scanned in each, MB swapped out in each)."""
    samples, scanned_mib, swapped_out_mib = [pressed(0)], 0, 0
    for count, more_scanned_mib, more_swapped_mib in stretches:
        for _ in range(count):
            scanned_mib += more_scanned_mib
            swapped_out_mib += more_swapped_mib
            paused_mib = 2000 - len(samples)
            samples.append(pressed(5 * len(samples), paused_mib, 100, scanned_mib, swapped_out_mib))
    return samples


def test_a_first_pass_over_ram_that_frees_nothing_is_no_failure():
    # As in a guest: the first pass swapped out 1% of what it scanned, and the later ones a tenth or more.
    assert fates(*scanning((1, 16384, 160), (10, 4000, 400))) == GOES_ON_WAITING


@pytest.mark.parametrize(("count", "expected"), [(32, GOES_ON_WAITING), (33, IS_EVICTED)])
def test_futile_passes_add_up_however_long_they_take(count, expected):
    assert fates(*scanning((count, 1000, 10))) == expected


def test_passes_that_went_well_do_not_hide_the_futile_ones_after_them():
    assert fates(*scanning((1, TWO_PASSES_MIB, 10_000), (1, TWO_PASSES_MIB, 0))) == IS_EVICTED


def test_what_was_scanned_before_the_node_ran_short_does_not_count():
    before = pressed(4, available_mib=200, scanned_mib=TWO_PASSES_MIB)
    assert report(pressed(0), before, pressed(8, scanned_mib=TWO_PASSES_MIB + 1000)).situation.swap.is_enough


@pytest.mark.parametrize(("until_s", "evicted"), [(STUCK_S, []), (STUCK_S + 1, ["slot3"])])
def test_a_paused_job_whose_pages_stay_while_only_other_jobs_page_is_evicted(until_s, evicted):
    assert fates(*(pressed(at_s, swapped_out_mib=20 * at_s) for at_s in range(until_s + 1)))[1] == evicted


def test_a_paused_job_that_cannot_be_measured_is_not_taken_for_stuck():
    unmeasured = (attr.evolve(pressed(at_s), jobs=None) for at_s in range(1, 2 * STUCK_S, 5))
    assert fates(pressed(0), *unmeasured) == GOES_ON_WAITING


def test_a_paused_job_with_next_to_nothing_in_ram_is_not_stuck():
    assert "slot3" in fates(pressed(0), pressed(4, paused_mib=80, scanned_mib=TWO_PASSES_MIB))[0]


def test_after_that_the_node_evicts_for_half_an_hour():
    stuck = [pressed(0), pressed(4, scanned_mib=TWO_PASSES_MIB)]
    for after_s, expected in ((DISTRUST_S - 10, ([], ["slot2"])), (DISTRUST_S + 10, (["slot2"], []))):
        assert fates(*stuck, at(after_s, 100, slots=(OLD, MIDDLE))) == expected


def test_a_restarted_sampler_leaves_a_job_that_pages_out_well_alone(tmp_path):
    state = StateFile(str(tmp_path / "state"), "7")
    state.save(decide(SHORT, Past(), PAUSING)[1], 0)
    past = state.restore(Past(), 5)
    for at_s in range(5, 300, 5):
        last, past = decide(pressed(at_s, paused_mib=2000 - at_s), past, PAUSING)
    assert (list(last.evictions.paused), last.evictions.total) == (["slot3"], 0)


def test_where_the_kernel_avoids_swap_the_node_evicts_and_says_so(machine):
    machine.meminfo(SwapTotal=32768, SwapFree=32768)
    assert not machine.write("/proc/sys/vm/swappiness", "1\n").report().sample.memory.avoids_swap
    assert machine.write("/proc/sys/vm/swappiness", "0\n").report().sample.memory.avoids_swap
    short = with_swap(SHORT, avoids_swap=True)
    assert (fates(short), report(short).situation.swap) == (([], ["slot3"]), Swap())
    assert "vm.swappiness is 0" in report(short).broken_policies[0]


def test_with_a_sixth_of_ram_in_swap_the_node_pauses():
    assert fates(with_swap(SHORT, 2731, 2731)) == (["slot3"], [])


def test_the_cushion_is_the_most_that_any_job_could_take_less_the_swap_that_all_may_use():
    def cushion_mib(*used):
        now = with_swap(node(0, *used), 2400 + 1000)
        return run(now, past=seen(0.5), settings=settings_with(LENDING, pause=True)).lending.cushion_mib

    assert (cushion_mib(100, 3000), cushion_mib(100, attr.evolve(use(3000), may_swap=False))) == (
        2900,
        3900,
    )


def test_swap_counts_only_on_a_node_that_pauses_and_takes_growth_only_up_to_the_reserve():
    assert report(at(0, 9000), settings=settings_with(evict=True)).situation.swap == Swap()
    assert report(at(0, 100, free_mib=1700), settings=PAUSING).situation.swap == Swap(
        is_usable=True, room_mib=62
    )
    assert report(at(0, 9000), settings=PAUSING).broken_policies == ()
    assert "needs condor_status" in report(attr.evolve(at(0, 9000), unasked="no"), settings=PAUSING).reason


def test_jobs_that_grew_while_they_could_not_be_measured_are_paused_and_not_evicted():
    last = report(at(0, 9000, 90, 90, 90), attr.evolve(at(5, 0), jobs=None))
    assert (sorted(last.evictions.paused), last.evictions.victims) == (["slot2", "slot3"], ())
    assert not last.situation.outside_grew


def test_a_pause_has_not_failed_while_there_is_cache_or_its_job_has_left_ram():
    for later in (
        pressed(4, available_mib=200, scanned_mib=TWO_PASSES_MIB),
        pressed(4, paused_mib=80, scanned_mib=TWO_PASSES_MIB),
    ):
        assert report(pressed(0), later).situation.swap.is_enough


def test_what_went_to_swap_before_the_pause_does_not_count():
    scans = (
        pressed(at_s, scanned_mib=mib, swapped_out_mib=50_000) for at_s, mib in ((0, 0), (4, TWO_PASSES_MIB))
    )
    assert fates(*scans) == IS_EVICTED


def test_full_swap_takes_no_growth_however_much_ram_is_available():
    assert not report(at(0, 9000, free_mib=1000)).situation.swap.takes_growth
