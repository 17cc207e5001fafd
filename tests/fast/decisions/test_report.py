"""What a node says of its own state."""

import attr
import pytest

from hawkeye_mem.decisions.report import CANNOT_LEND, CANNOT_RANK, LOST_RECHECK
from hawkeye_mem.sample import Memory
from hawkeye_mem.settings import Settings
from tests.support.samples import report, sample, settings_with, static


@pytest.mark.parametrize(
    ("slot", "unasked", "knobs", "broken"),
    [
        (static(1), None, {"overcommit": True, "evict_rank": "Guest"}, ()),
        (static(1, has_recheck=False), None, {}, (LOST_RECHECK,)),
        (static(1, has_recheck=False, draining=True), None, {}, ()),
        (static(1), "refused", {"evict_rank": "Guest"}, ()),
        (static(1), "refused", {"overcommit": True}, (CANNOT_LEND,)),
        (static(1), "refused", {"evict": True, "evict_rank": "Guest"}, (CANNOT_RANK,)),
    ],
)
def test_a_policy_that_cannot_work_is_named(slot, unasked, knobs, broken):
    last = report(sample(900, [slot], unasked=unasked), settings=settings_with(**knobs))
    assert last.broken_policies == broken
    assert last.reason.endswith("without asking the startd: refused") == bool(unasked)


def test_the_reason_begins_with_what_matters_most():
    starved, open_ = (report(sample(mib, problems=("a fault",)), settings=Settings()) for mib in (10, 9000))
    assert (starved.reason.endswith("a fault"), open_.reason.startswith("a fault")) == (True, True)
    unread = report(attr.evolve(sample(900), memory=Memory()))
    assert (unread.faults, unread.ceiling_mib) == (("the machine's memory cannot be read",), None)


def test_the_knob_enforces():
    last = report(sample(900, [static(1)]), settings=settings_with(enforce=True))
    assert (last.enforcing, last.needs_restart) == (True, False)
