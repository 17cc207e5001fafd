"""Whether a site's later files have undone a policy of ours."""

import re

import pytest

from hawkeye_mem.base.policy import (
    BY_KNOB,
    EVICT,
    HOLD,
    PAUSE,
    PAUSES_KNOB,
    RAISES_KNOB,
    RECHECK,
    BrokenPolicy,
)
from hawkeye_mem.install.configuration import Needs, pause, printed_file
from hawkeye_mem.probes.htcondor.site_policy import broken_lending, carries_reason, find_broken
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads, assignments


def shipped(site="a || b && c // mine"):
    """Our file's values, expanded over this value of the site's."""
    values = as_the_startd_reads(assignments(printed_file(["hawkeye-mem"]) + pause(Needs())))

    def expanded(text):
        return re.sub(
            r"\$\((\w+)\)",
            lambda match: expanded(values[match[1].upper()]) if "Hawkeye" in match[1] else site,
            text,
        )

    return {knob: expanded(values[knob]) for knob in BY_KNOB}


def broken_policies(**later):
    ours = shipped()
    config = {
        **ours,
        **{name: text.replace("OURS", ours.get(name, ours["START"])) for name, text in later.items()},
    }
    return {(broken.policy, broken.knob) for broken in find_broken(config, (RECHECK, HOLD, EVICT))}


@pytest.mark.parametrize(
    "later",
    [
        {},
        {"START": "(x || y) && OURS", "PREEMPT": "(OURS) || (x && y)", "WANT_SUSPEND": "x =!= true && OURS"},
        {
            "MAXJOBRETIREMENTTIME": "ifThenElse(x, -1, OURS)",
            "WANT_HOLD": 'OURS || x == "a && b" // not && this',
        },
        {"WANT_SUSPEND": "False", "MAXJOBRETIREMENTTIME": "0", "START": "false", "KILL": "x"},
        {"SLOT_TYPE_2_START": "true", "PREEMPT_VANILLA": ""},
        {"START": "true", "SLOT_REQUIREMENTS_CLAUSES": "Mine hawkeyememadmits"},
        {"START": "true", **{f"{kind}SLOT_REQUIREMENTS_CLAUSES": "HawkeyeMemAdmits" for kind in "PD"}},
    ],
)
def test_what_leaves_our_clauses_in_charge_is_no_loss(later):
    assert broken_policies(**later) == set()


@pytest.mark.parametrize(
    ("name", "text", "policies"),
    [
        ("START", "true", [RECHECK]),
        ("START", "OURS || Owner == 1", [RECHECK]),
        ("SLOT_TYPE_1_START", "true // not HawkeyeMemAdmits", [RECHECK]),
        ("PREEMPT", "x && (OURS || y)", [HOLD, EVICT]),
        ("PREEMPT_VANILLA", "false", [HOLD, EVICT]),
        ("SLOT_TYPE_1_MAXJOBRETIREMENTTIME", "3600", [HOLD, EVICT]),
        ("PREEMPT", "isString(MY.HawkeyeMemHoldReason) || (false)", [EVICT]),
    ],
)
def test_what_replaces_or_overrules_them_is(name, text, policies):
    assert broken_policies(**{name: text, "NUM_SLOTS_TYPE_1": "1"}) == {(each, name) for each in policies}


def test_an_eviction_is_never_a_hold_with_the_sites_own_subcode():
    assert carries_reason(shipped())
    assert not carries_reason({**shipped(), "SLOT_TYPE_1_WANT_HOLD_SUBCODE": "7"})


def test_the_ad_names_the_file_without_its_folder():
    words = str(BrokenPolicy(HOLD, "PREEMPT", "/home/ann/condor/condor_config.local"))
    assert words == "HAWKEYE_MEM_HOLD_FACTOR does not work: condor_config.local sets PREEMPT without it"


def test_a_local_name_wins_and_a_value_may_span_lines():
    dump = "SECOND.A = 3\nSTARTD.A = 2\nA = 1\nB = (x\n|| y == 1)\nC @=end\nx = 1\n@end\n"
    assert as_the_startd_reads(assignments(dump)) == {"A": "3", "B": "(x\n|| y == 1)", "C": "x = 1"}


def test_where_the_recheck_is_a_clause_the_list_that_lost_it_is_named():
    clauses = {"PSLOT_REQUIREMENTS_CLAUSES": "Mine", "DSLOT_REQUIREMENTS_CLAUSES": "HawkeyeMemAdmitsClaim"}
    found = broken_policies(START="true", CONDOR_VERSION="25.14.1", **clauses)
    assert found == {(RECHECK, "PSLOT_REQUIREMENTS_CLAUSES")}


@pytest.mark.parametrize(
    ("later", "words"),
    [
        ({}, None),
        ({"WANT_SUSPEND": "false"}, "sets WANT_SUSPEND without it"),
        ({"SUSPEND_VANILLA": "KeyboardIdle < 60"}, "sets SUSPEND_VANILLA without it"),
        ({"CONTINUE": "true"}, "sets CONTINUE without it"),
        ({"STARTD_CRON_HAWKEYE_MEM_MODE": "Periodic"}, "cannot remember"),
        ({PAUSES_KNOB: None}, "setup has not been run"),
    ],
)
def test_what_keeps_a_node_from_pausing_is_named(later, words):
    config = {name: text for name, text in {**shipped(), PAUSES_KNOB: "x", **later}.items() if text}
    found = find_broken(config, (EVICT, PAUSE))
    assert [(each.policy, words in str(each)) for each in found] == ([(PAUSE, True)] if words else [])


LENDING = {
    "HAWKEYEMEMFORMAT": "5",
    RAISES_KNOB: "x",
    "MEMORY": "[mb = (HawkeyeMemFactor ?: 4) * 1000].mb",
    "STARTD_CRON_JOBLIST": "HAWKEYEMEM_GUARD HAWKEYE_MEM",
}


@pytest.mark.parametrize(
    ("config", "is_on", "words"),
    [
        (LENDING, True, None),
        ({**LENDING, "HAWKEYEMEMFORMAT": "4"}, True, None),
        ({"HAWKEYEMEMFORMAT": "3"}, False, None),
        ({"HAWKEYEMEMFORMAT": "3"}, True, "old format 3"),
        ({"HAWKEYEMEMFORMAT": "3", "HAWKEYEMEMGUARDFORMAT": "1"}, False, "old format 3"),
        ({}, True, "old format 1"),
        ({**LENDING, "MEMORY": "1000"}, True, "sets MEMORY without it"),
        ({**LENDING, "STARTD_CRON_JOBLIST": "HAWKEYE_MEM"}, True, "the guard is missing"),
        ({"HAWKEYEMEMFORMAT": "5", "HAWKEYEMEMLOST": "x"}, False, "the guard is missing"),
    ],
)
def test_what_keeps_a_node_from_lending_is_named(config, is_on, words):
    assert [words in str(each) for each in broken_lending(config, is_on)] == ([True] if words else [])
