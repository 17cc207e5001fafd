"""The checks that no test pool can break. tests/pool/test_check.py breaks the others on real daemons."""

import attr
import pytest

from hawkeye_mem import __version__
from hawkeye_mem.install.checks import findings
from hawkeye_mem.install.facts import Facts, Level
from hawkeye_mem.knobs import Settings
from hawkeye_mem.sample import Published
from tests.support.samples import sample, static

HEALTHY = Facts(
    config={
        "STARTD_CRON_JOBLIST": "gpus, hawkeye_mem",
        "BASE_CGROUP": "htcondor",
        "CONDOR_VERSION": "25.14.1",
    },
    settings=Settings(),
    sample=sample(8000, [static(1, has_recheck=True)], counters={"stalled_s": 0}),
    published=Published({"slot1": 1000}, False, "", 0, __version__),
    obstacle=None,
    startd_joblist="HAWKEYE_MEM",
    linux=True,
    has_cgroups=True,
    hides_processes=False,
    other_startds=[],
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
    found = complaints(config={**HEALTHY.config, "CONDOR_VERSION": version})
    assert [(each.level, words in each.text) for each in found] == ([(Level.WARNING, True)] if words else [])


def test_a_sampler_of_another_version_is_a_warning():
    (finding,) = complaints(published=attr.evolve(HEALTHY.published, version="0.0.1"))
    assert (finding.level, "condor_reconfig" in finding.cure) == (Level.WARNING, True)


def test_windows_is_not_asked_for_what_only_linux_has():
    assert complaints(linux=False, has_cgroups=False, sample=sample(8000, [static(1)])) == []


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"settings": Settings(evict=True)}, "an eviction waits up to 5 s"),
        ({"settings": Settings(overcommit=True, polling_s=1)}, "MEMORY leaves nothing to lend"),
        ({"other_startds": [812]}, "the room is offered twice"),
    ],
)
def test_what_weakens_a_policy_is_a_warning(changes, words):
    (finding,) = complaints(**changes)
    assert (finding.level, words in finding.text) == (Level.WARNING, True)
