"""Whether a site's later files have undone a policy of ours."""

import re

import pytest

from hawkeye_mem.install import policy
from hawkeye_mem.install.configuration import configuration
from hawkeye_mem.install.policy import EVICT, HOLD, RECHECK, Loss, find_losses
from hawkeye_mem.knobs import read_settings
from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads, assignments


def shipped(site="a || b && c // mine"):
    """Our file's values, expanded over this value of the site's."""
    values = as_the_startd_reads(assignments(configuration(["hawkeye-mem"]).replace("\\\n", "")))

    def expanded(text):
        return re.sub(
            r"\$\((\w+)\)",
            lambda match: expanded(values[match[1].upper()]) if "Hawkeye" in match[1] else site,
            text,
        )

    return {extension.knob: expanded(values[extension.knob]) for extension in policy.EXTENSIONS}


def losses(**later):
    ours = shipped()
    config = {
        **ours,
        **{name: text.replace("OURS", ours.get(name, ours["START"])) for name, text in later.items()},
    }
    return {(loss.policy, loss.knob) for loss in find_losses(config, (RECHECK, HOLD, EVICT))}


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
    assert losses(**later) == set()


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
    assert losses(**{name: text, "NUM_SLOTS_TYPE_1": "1"}) == {(each, name) for each in policies}


def test_an_eviction_is_never_a_hold_with_the_sites_own_subcode():
    assert policy.carries_reason(shipped())
    assert not policy.carries_reason({**shipped(), "SLOT_TYPE_1_WANT_HOLD_SUBCODE": "7"})


def test_the_ad_names_the_file_without_its_folder():
    words = str(Loss(HOLD, "PREEMPT", "/home/ann/condor/condor_config.local"))
    assert words == "HAWKEYE_MEM_HOLD_FACTOR does not work: condor_config.local sets PREEMPT without it"


def test_a_local_name_wins_and_a_value_may_span_lines():
    dump = "SECOND.A = 3\nSTARTD.A = 2\nA = 1\nB = (x\n|| y == 1)\nC @=end\nx = 1\n@end\n"
    assert as_the_startd_reads(assignments(dump)) == {"A": "3", "B": "(x\n|| y == 1)", "C": "x = 1"}


@pytest.mark.parametrize("site", ["a && ", "a ||  // b", "(1 +", "f(a,", "a ? b :", "a =?= /* b */", "!"])
def test_a_site_value_that_ends_in_an_operator_is_named(site):
    assert "START is ignored: it ends in an operator" in read_settings(shipped(site)).mistakes


@pytest.mark.parametrize(
    "site", ["", "true", 'a == "b &&"', 'a == ""', "a // &&", "a /* b */", "a ?\n b\n : c", "a ?\n: b", "f()"]
)
def test_a_whole_or_empty_site_value_is_not(site):
    assert read_settings(shipped(site)).mistakes == ()
