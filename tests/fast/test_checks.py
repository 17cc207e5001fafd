"""The checks that no test pool can break. tests/pool/test_check.py breaks the others on real daemons."""

import attr
import pytest

from hawkeye_mem import __version__
from hawkeye_mem.install.checks import findings
from hawkeye_mem.install.facts import Facts, Level
from hawkeye_mem.install.sizes import Sizes, fixed_slots
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Published
from tests.support.samples import sample, static

STOCK = Sizes(
    ram_mib=8000,
    site_mib=8000,
    memory_mib=8000,
    reserved_mib=1000,
    fixed_slots=(),
    has_lasting_guard=False,
    was_removed=False,
    has_startd=True,
    running_mib=7000,
    is_guarded=True,
)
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
    startd_groups_starters="true",
    linux=True,
    has_cgroups=True,
    hides_processes=False,
    state_age_s=None,
    reads_files_itself=False,
)


def complaints(**changes):
    return [finding for finding in findings(attr.evolve(HEALTHY, **changes)) if finding.level is not Level.OK]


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
    assert [(each.level, words in each.text) for each in found] == ([(Level.WARNING, True)] if words else [])


def test_a_lagging_release_is_no_fault_where_the_sampler_can_refresh_the_ad():
    assert complaints(config={**HEALTHY.config, "CONDOR_VERSION": "25.7.2"}) == []


def test_a_sampler_of_another_version_is_a_warning():
    (finding,) = complaints(published=attr.evolve(HEALTHY.published, version="0.0.1"))
    assert (finding.level, "condor_reconfig" in finding.cure) == (Level.WARNING, True)


def test_windows_is_not_asked_for_what_only_linux_has():
    assert complaints(linux=False, has_cgroups=False, sample=sample(8000, [static(1)])) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"settings": Settings(evict=True)}, "an eviction waits up to 5 s"),
        ({"settings": Settings(overcommit=True, polling_s=1)}, "there is nothing to lend"),
        ({"published": attr.evolve(HEALTHY.published, fault="no space left")}, "no space left"),
    ],
)
def test_what_weakens_a_policy_is_a_warning(changes, words):
    (finding,) = complaints(**changes)
    assert (finding.level, words in finding.text) == (Level.WARNING, True)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"BASE_CGROUP": ""}, "none without cgroups"),
        ({"STARTD_ENVIRONMENT": '"_CONDOR_STARTD.CGROUP_ALL_DAEMONS=true"'}, "when the startd restarts"),
        ({"STARTER_ALWAYS_HOLD_ON_OOM": "true"}, "kills is held"),
        ({"STARTER_ALWAYS_HOLD_ON_OOM": "false"}, "over 90%"),
        pytest.param({}, "over 90%", id="before 24.0.2"),
    ],
)
def test_what_remains_of_the_backstop_is_named(config, words):
    config = {**HEALTHY.config, **config}
    found = complaints(settings=Settings(evict=True), config=config, startd_groups_starters="")
    (finding,) = (finding for finding in found if finding.text.startswith("backstop"))
    assert words in finding.text + finding.cure


@pytest.mark.parametrize(
    ("changes", "knob_is_on", "is_needed"),
    [
        pytest.param({}, True, False, id="never raised"),
        pytest.param({"running_mib": 31000}, False, True, id="the knob went first"),
        pytest.param({"site_mib": 24000, "has_startd": False, "running_mib": None}, True, True, id="by hand"),
        pytest.param({"site_mib": 24000, "running_mib": 23000}, False, False, id="the site's own overcommit"),
        pytest.param({"site_mib": 4000}, False, False, id="MEMORY was lowered, and nothing was ever lent"),
        pytest.param({"site_mib": 2000, "has_lasting_guard": True}, False, True, id="raised within RAM"),
        pytest.param({"has_lasting_guard": True}, False, False, id="restarted"),
        pytest.param({"has_lasting_guard": True, "running_mib": None}, False, True, id="no answer"),
    ],
)
def test_the_guard_stays_only_while_it_is_needed(changes, knob_is_on, is_needed):
    assert attr.evolve(STOCK, **changes).needs_guard(knob_is_on) is is_needed


@pytest.mark.parametrize(
    ("slot_type", "is_fixed"),
    [
        *(
            (text, True)
            for text in ("cpus=1, mem=2048", "RAM = 2G, disk=5%", "m=512", "cpus=1\nmemory=1.5 GB")
        ),
        *((text, False) for text in ("100%", "1/4", "cpus=2", "mem=25%", "ram=1/4, gpus=1", "memory=auto")),
    ],
)
def test_a_slot_type_with_memory_in_mb_cannot_be_raised(slot_type, is_fixed):
    config = {"NUM_SLOTS_TYPE_1": "2", "SLOT_TYPE_1": slot_type, "SLOT_TYPE_2": "mem=100"}
    assert fixed_slots(config) == (("SLOT_TYPE_1",) if is_fixed else ())


def test_slow_polling_is_no_fault_where_the_sampler_wakes_the_startd():
    waking = attr.evolve(HEALTHY.published, wakes=True)
    assert complaints(settings=Settings(evict=True), published=waking) == []
