"""The names that the manual promises for a node. Python's own names may change; these may not."""

import json
import re

from hawkeye_mem.ad.attributes import HELPERS, PUBLIC
from hawkeye_mem.knobs import KNOB_NAMES, KNOBS
from tests.support.project import PROJECT
from tests.support.public import TYPES

REFERENCE = (PROJECT / "docs/reference.md").read_text()
ENDINGS = "ENABLE INTERVAL RESERVE DESKTOP_RESERVE SETTLE COOLDOWN ENFORCE HOLD_FACTOR EVICT OVERCOMMIT"


def missing(words, found):
    return [word for word in words.split() if word not in found]


def test_the_attributes():
    assert set(TYPES) == {each.name for each in PUBLIC}


def test_the_reference_has_each_attribute_with_its_type_and_whether_it_expires():
    rows = re.findall(r"^\| `(\w+)` \| (integer|real|boolean|string|list)(, expires)? \|", REFERENCE, re.M)
    assert [(name, bool(expires)) for name, _, expires in rows] == [
        (a.name, a.expires) for a in PUBLIC + HELPERS
    ]
    assert {name: kind for name, kind, _ in rows if name in TYPES} == TYPES


def test_the_reference_has_each_knob_with_its_default():
    rows = re.findall(r"^\| `(HAWKEYE_MEM_\w+)` \| (.*?) \|", REFERENCE, re.M)
    assert rows == [(knob.name, knob.default) for knob in KNOBS]


def test_the_knobs():
    assert missing(ENDINGS, [name.removeprefix("HAWKEYE_MEM_") for name in KNOB_NAMES]) == []


def test_the_keys_of_status(cli, captures):
    found = json.loads(cli("status", "--replay", captures / "docker-job", "--json")[1])
    assert missing("starved reason total_mib holders_mib slots measured published", found) == []
    slot_keys = "name state job memory_mib promise_mib use_mib swap_mib offer_mib"
    assert missing(slot_keys, found["slots"][1]) == []
    holders = ["jobs", "desktop", "tmpfs", "other programs", "huge pages", "kernel", "ZFS"]
    assert list(found["holders_mib"]) == holders
    assert missing(" ".join(TYPES) + " Slots", found["measured"]) == []
    assert found["published"] == {
        "offers_mib": {"slot1": 694, "slot1_1": 640},
        "starved": False,
        "reason": "934 MB available, starved below 100; most is held by jobs (600 MB, 600 in slot1_1)",
        "since_s": 1798366854,
        "version": "0.2.0",
        "lent_mib": 0,
        "evictions": 0,
        "unasked": False,
        "wakes": False,
        "closing": False,
        "fault": "",
        "paused_jobs": 0,
    }


def test_the_keys_of_simulate(cli, tmp_path):
    (tmp_path / "trace").write_text('{"request_mib": 100, "step_s": 2, "use_mib": [50]}')
    found = json.loads(cli("simulate", tmp_path / "trace", "--json")[1])
    assert missing("jobs never_fit memory_mib cores assumptions policies", found) == []
    assert missing("stock fixed-2x script script+recheck enforce evict overcommit", found["policies"]) == []
    figures = "throughput failed evicted wasted_share finished never_started most_evictions seconds"
    assert missing(figures, found["policies"]["stock"]) == []
