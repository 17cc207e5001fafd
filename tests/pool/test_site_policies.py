"""A job that does not name us gets the same answers from a site's policy, with us as without."""

import random
import re
import shutil

import pytest

from hawkeye_mem.probes.htcondor.tools import as_the_startd_reads, assignments
from tests.support.pool import Pool

classad2 = pytest.importorskip("classad2")
pytest.importorskip("htcondor2")  # with it, a bare name falls back to the job's ad, as in a daemon

KNOBS = (
    *("START", "IS_OWNER", "PREEMPT", "SUSPEND", "CONTINUE", "KILL", "WANT_SUSPEND", "WANT_VACATE"),
    *("WANT_HOLD", "WANT_HOLD_REASON", "WANT_HOLD_SUBCODE", "MAXJOBRETIREMENTTIME"),
)
FORMS = (*KNOBS, "PREEMPT_VANILLA", "SLOT_TYPE_1_START", "SLOT_TYPE_1_WANT_HOLD")
ARGUMENTS = {"PREEMPT_IF": "(RULE)", "WANT_HOLD_IF": "(RULE, 7, why not)"}
ODD = [
    "PREEMPT = false // never\nSTART = true // open\nMAXJOBRETIREMENTTIME = 60 * 60 // an hour",
    "START = KeyboardIdle > 900 || LoadAvg < 1 ? TARGET.RequestCpus == 1 : false\nPREEMPT = START =!= true",
    "START @=end\n  KeyboardIdle > 900 // idle\n  || LoadAvg < 1 \n@end\nSUSPEND = !($(START))",
    'START = NoSuchAttribute\nPREEMPT = error\nWANT_HOLD = 1\nWANT_HOLD_REASON = "see http://x/{a},)"',
    "START = false\nIS_OWNER = START =?= false\nKILL = TARGET.ImageSize > 1000 /* big */",
    "PREEMPT_VANILLA = $(RULE) // mine\nSLOT_TYPE_1_START = $(START) && $(RULE)",
    "SLOT_TYPE_1_WANT_HOLD = $(RULE)\nWANT_HOLD = $(NOT_SET)",
    "PREEMPT = 0\nKILL = 0.5\nWANT_SUSPEND = Nothing\nWANT_HOLD_SUBCODE = -3\nMAXJOBRETIREMENTTIME = -1",
    "STARTD.START = $(RULE)\nSTARTD.PREEMPT = $(PREEMPT) || LoadAvg > 2",
]
NOW_S = 1_800_000_000


@pytest.fixture(scope="module")
def pool():
    pool = Pool(
        {"RULE": "(TARGET.ImageSize > 1000)", "NUM_SLOTS_TYPE_1": 1, "HAWKEYE_MEM_EVICT": True}, plugin=False
    )
    yield pool
    shutil.rmtree(pool.folder)


def policy_of(pool):
    names = "|".join((*FORMS, "HawkeyeMemAdmits", "CPUBusy", "MEMORY_EXCEEDED"))
    dump = pool.run(
        "condor_config_val", "-subsystem", "STARTD", "-dump", "-expand", rf"^(STARTD\.)?({names})$"
    )
    return {name: text for name, text in as_the_startd_reads(assignments(dump.stdout)).items() if text}


def answers(policy, seed):
    seeded = random.Random(seed)

    def one_of(**choices):
        return {name: seeded.choice(values) for name, values in choices.items()}

    ages_s = (NOW_S - 5, NOW_S - 700, NOW_S - 200_000)
    slot = classad2.ClassAd(
        one_of(
            State=("Unclaimed", "Claimed", "Owner"),
            Activity=("Idle", "Busy", "Suspended"),
            **dict.fromkeys(
                ("KeyboardIdle", "ConsoleIdle", "CpuBusyTime", "TotalJobRunTime"), (0, 5000, 200_000)
            ),
            **dict.fromkeys(("LoadAvg", "CondorLoadAvg", "CpusUsage"), (0.0, 0.4, 3.0)),
            **dict.fromkeys(("EnteredCurrentState", "EnteredCurrentActivity", "JobStart"), ages_s),
            **dict.fromkeys(("Memory", "Disk"), (100, 4000)),
            Cpus=(1,),
            # What a sampler says of a node with no room, of one with room, and of none.
            AvailMemPerSlot=(0, 4000, classad2.Value.Undefined),
        )
    )
    job = classad2.ClassAd(
        one_of(
            **dict.fromkeys(("ImageSize", "MemoryUsage", "DiskUsage", "RequestMemory"), (50, 900_000)),
            RequestCpus=(1, 4),
            JobUniverse=(5, 11),
            Requirements=(True, False),
        )
    )
    for name, text in policy.items():
        slot[name] = classad2.ExprTree(text.replace("time()", str(NOW_S)) + "\n")
    slot["HasHawkeyeMem"], slot["HawkeyeMemEnforce"] = True, False
    found = {name: slot.lookup(name).simplify(slot, job).eval() for name in FORMS if name in slot}
    # HTCondor takes a missing knob for these.
    absent = {"WANT_HOLD": False, "WANT_HOLD_REASON": None, "WANT_HOLD_SUBCODE": 0, "MAXJOBRETIREMENTTIME": 0}
    return {name: repr(as_htcondor_reads(name, value)) for name, value in {**absent, **found}.items()}


def as_htcondor_reads(name, value):
    """A reason that is no text is none, and a number in a condition is true unless it is 0."""
    if name == "WANT_HOLD_REASON":
        return value if isinstance(value, str) else None
    is_condition = name not in ("WANT_HOLD_SUBCODE", "MAXJOBRETIREMENTTIME")
    return bool(value) if is_condition and type(value) in (int, float) else value


def sites(pool):
    listed = re.findall(r"^  (\w+)$", pool.run("condor_config_val", "use", "POLICY").stdout, re.MULTILINE)
    assert len(listed) >= 16
    return [*(f"use POLICY : {name}{ARGUMENTS.get(name, '')}" for name in listed), *ODD]


def test_every_template_and_odd_value_gives_the_same_answers(pool):
    kinds = set()
    for site in sites(pool):
        pool.set_local_file(site + "\n")
        without = policy_of(pool)
        result = pool.set_up()
        assert result.returncode == 0, (site, result.stderr)
        with_us = policy_of(pool)
        assert "HawkeyeMemEvictReason" in with_us["PREEMPT"], site
        for seed in range(40):
            expected = answers(without, seed)
            assert answers(with_us, seed) == expected, (site, seed)
            kinds |= set(expected.items())
        pool.set_up("--remove")
    assert {
        (name, text) for name in ("START", "PREEMPT", "SUSPEND", "WANT_HOLD") for text in ("True", "False")
    } <= kinds
