"""The checks that no test pool can break. tests/pool/test_check.py breaks the others on real daemons."""

import attr
import pytest

from hawkeye_mem import __version__
from hawkeye_mem.base.policy import EVICT, JOBLIST, LEND, SET_COMMAND, VARIABLE, BrokenPolicy
from hawkeye_mem.install.checks import findings
from hawkeye_mem.install.facts import Facts, Severity
from hawkeye_mem.install.sizes import Sizes
from hawkeye_mem.install.slot_types import SlotType
from hawkeye_mem.sample import Published
from hawkeye_mem.settings import UNREAD, Settings
from tests.support.samples import sample, settings_with, static

STOCK = Sizes(
    ram_mib=8000,
    stock_mib=7000,
    layout=[SlotType("1", "1", is_partitionable=True)],
    raises=False,
    has_guard=False,
    has_startd=True,
    is_raised=False,
)
LENDING = attr.evolve(STOCK, raises=True, has_guard=True, is_raised=True, is_guarded=True)
LENDS = settings_with(overcommit=True, polling_s=1)
HEALTHY = Facts(
    config={
        "STARTD_CRON_JOBLIST": "gpus, hawkeye_mem",
        "BASE_CGROUP": "htcondor",
        "CONDOR_VERSION": "25.14.1",
    },
    settings=Settings(),
    sizes=STOCK,
    sample=sample(8000, [static(1, has_recheck=True)], counters={"stalled_s": 0}),
    published=Published({"slot1": 1000}, False, "", 0, __version__),
    obstacle=None,
    startd_joblist="HAWKEYE_MEM",
    obstacles_to_raising=[],
    guard_fits_slots=True,
    linux=True,
    has_cgroups=True,
    hides_processes=False,
    state_age_s=None,
    reads_files_itself=False,
)


def complaints(**changes):
    return [
        finding for finding in findings(attr.evolve(HEALTHY, **changes)) if finding.level is not Severity.OK
    ]


def test_a_healthy_node_has_no_complaint():
    assert complaints() == []


@pytest.mark.parametrize(
    ("version", "words"),
    [
        *((version, "HTCONDOR-3526") for version in ("23.9.6", "24.0.17", "24.12.17", "25.0.7", "25.6.1")),
        *((version, "HTCONDOR-3709") for version in ("24.0.18", "24.12.20", "25.0.10", "25.7.2", "25.10.1")),
        ("23.0.28", "older than any that was tested"),
        *((version, None) for version in ("24.0.21", "24.12.21", "25.0.11", "25.11.0", "26.0.0")),
    ],
)
def test_releases_with_cron_faults_are_named(version, words):
    unasked = attr.evolve(HEALTHY.published, unasked=True)
    _query, *found = complaints(config={**HEALTHY.config, "CONDOR_VERSION": version}, published=unasked)
    assert [(each.level, words in each.text) for each in found] == (
        [(Severity.WARNING, True)] if words else []
    )


def test_a_lagging_release_is_no_fault_where_the_sampler_can_refresh_the_ad():
    assert complaints(config={**HEALTHY.config, "CONDOR_VERSION": "25.7.2"}) == []


def test_a_sampler_of_another_version_is_a_warning():
    (finding,) = complaints(published=attr.evolve(HEALTHY.published, version="0.0.1"))
    assert (finding.level, "condor_reconfig" in finding.cure) == (Severity.WARNING, True)


def test_windows_is_not_asked_for_what_only_linux_has():
    assert complaints(linux=False, has_cgroups=False, sample=sample(8000, [static(1)])) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"settings": settings_with(evict=True)}, "an eviction waits up to 5 s"),
        ({"settings": LENDS}, "MEMORY is not raised"),
        ({"sizes": attr.evolve(LENDING, raises=False)}, "lending is off"),
        ({"sizes": attr.evolve(STOCK, stock_mib=16000)}, "nothing watches it"),
        ({"has_read_files": False}, "have changed since the running startd read them"),
        ({"published": attr.evolve(HEALTHY.published, fault="no space left")}, "no space left"),
    ],
)
def test_what_weakens_a_policy_is_a_warning(changes, words):
    (finding,) = complaints(**changes)
    assert (finding.level, words in finding.text) == (Severity.WARNING, True)


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"sizes": LENDING}, id="raised and guarded"),
        pytest.param({"sizes": attr.evolve(STOCK, layout=[SlotType("1", "8", False)])}, id="static slots"),
    ],
)
def test_a_node_that_lends_has_no_complaint(changes):
    assert complaints(settings=LENDS, **changes) == []


def test_twice_ram_with_eviction_is_a_fair_choice():
    evicts = settings_with(evict=True, polling_s=1)
    assert complaints(settings=evicts, sizes=attr.evolve(STOCK, stock_mib=16000)) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sizes": attr.evolve(LENDING, is_guarded=False)}, "guard: it is not in force"),
        ({"sizes": attr.evolve(LENDING, has_guard=False, raises=False)}, "guard: its file is missing"),
        ({"guard_fits_slots": False}, "guard: it was written for other slot types"),
        ({"obstacles_to_raising": ["START reads $(MEMORY)"]}, "START reads $(MEMORY)"),
    ],
)
def test_a_raised_memory_that_shows_through_fails(changes, words):
    found = complaints(**{"settings": LENDS, "sizes": LENDING, **changes})
    (failure,) = (finding for finding in found if finding.level is Severity.FAILED)
    assert words in failure.text + failure.cure


def test_slow_polling_is_no_fault_where_the_sampler_wakes_the_startd():
    waking = attr.evolve(HEALTHY.published, wakes=True)
    assert complaints(settings=settings_with(evict=True), published=waking) == []


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param({"published": attr.evolve(HEALTHY.published, fault=f"{UNREAD}: no")}, id="the sampler"),
        pytest.param({"settings": settings_with(unread=f"{UNREAD}: no")}, id="this command"),
    ],
)
def test_knobs_that_cannot_be_read_fail(changes):
    (finding,) = complaints(**changes)
    assert (finding.level, UNREAD in finding.text) == (Severity.FAILED, True)


def broken_by(*fields):
    return {"settings": settings_with(LENDS, broken_policies=(BrokenPolicy(*fields),)), "sizes": LENDING}


@pytest.mark.parametrize(
    ("changes", "setter", "cure"),
    [
        ({"startd_joblist": "A", "joblist_origin": VARIABLE}, f"_condor_{JOBLIST}", "without the variable"),
        (broken_by(LEND, "MEMORY", VARIABLE), "_condor_MEMORY", "without the variable"),
        (broken_by(EVICT, "PREEMPT", SET_COMMAND), "condor_config_val -set", "-unset"),
    ],
)
def test_what_is_set_after_every_file_is_named_with_its_own_cure(changes, setter, cure):
    (finding,) = complaints(**changes)
    assert (finding.level, setter in finding.text, cure in finding.cure) == (Severity.FAILED, True, True)
