"""The names that the manual promises for a node. Python's own names may change; these may not."""

import json

from hawkeye_mem.ad.attributes import PUBLIC
from hawkeye_mem.knobs import KNOB_NAMES

ATTRIBUTES = {
    "integer": """FreeMemoryMB AvailMemoryMB AvailMemPerSlot SwapTotalMB SwapUsedMB SlotRssMB SlotSwapMB
        JobsMemoryMB DesktopMemoryMB DesktopUserCount MemoryStateSince MemoryLentMB MemoryEvictions
        HawkeyeMemSampleTime""",
    "real": "SwapPressure MemoryStallPct DesktopLoadAvg",
    "boolean": "HasDesktop DesktopInUse MemoryStarved HasHawkeyeMem HawkeyeMemFresh",
    "string": "MemoryReason HawkeyeMemVersion",
}
KNOBS = "ENABLE INTERVAL RESERVE DESKTOP_RESERVE SETTLE COOLDOWN ENFORCE HOLD_FACTOR EVICT OVERCOMMIT"


def missing(words, found):
    return [word for word in words.split() if word not in found]


def test_the_attributes_and_their_types():
    for kind, names in ATTRIBUTES.items():
        assert missing(names, [each.name for each in PUBLIC if each.type == kind]) == []


def test_the_knobs():
    assert missing(KNOBS, [name.removeprefix("HAWKEYE_MEM_") for name in KNOB_NAMES]) == []


def test_the_keys_of_status(cli, captures):
    found = json.loads(cli("status", "--replay", captures / "docker-job", "--json")[1])
    assert missing("starved reason total_mib holders_mib slots measured published", found) == []
    slot_keys = "name state job memory_mib promise_mib use_mib swap_mib offer_mib"
    assert missing(slot_keys, found["slots"][1]) == []
    holders = ["jobs", "desktop", "tmpfs", "other programs", "huge pages", "kernel", "ZFS"]
    assert list(found["holders_mib"]) == holders
    assert missing(" ".join(ATTRIBUTES.values()) + " Slots", found["measured"]) == []
    assert found["published"] == {
        "offers_mib": {"slot1": 694, "slot1_1": 640},
        "starved": False,
        "reason": "934 MB available, starved below 100; most is held by jobs (600 MB, 600 in slot1_1)",
        "since_s": 1798366854,
        "version": "0.2.0",
        "lent_mib": 0,
        "evictions": 0,
        "unasked": False,
    }


def test_the_keys_of_simulate(cli, tmp_path):
    (tmp_path / "trace").write_text('{"request_mib": 100, "step_s": 2, "use_mib": [50]}')
    found = json.loads(cli("simulate", tmp_path / "trace", "--json")[1])
    assert missing("jobs never_fit memory_mib cores assumptions policies", found) == []
    assert missing("stock fixed-2x script script+recheck enforce evict overcommit", found["policies"]) == []
    figures = "throughput failed evicted wasted_share finished never_started most_evictions seconds"
    assert missing(figures, found["policies"]["stock"]) == []
