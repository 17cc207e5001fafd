"""Now and then, a node that lends saves up for a large job."""

import attr
import pytest

from hawkeye_mem.decisions.decide import decide
from tests.support.lending_node import LENDING, node, seen

JOBS = 40  # each uses 400 MB of the node's 24,000


def rooms_mib(*steps, request_mib=1000):
    """The room after each step, which gives the available memory and how many jobs give way to new ones."""
    past, found, starts = seen(0.1), [], [0] * JOBS
    for at_s, (available_mib, replaced) in enumerate(steps):
        starts[:replaced] = [count + 1 for count in starts[:replaced]]
        sample = node(at_s, *[400] * JOBS, request_mib=request_mib, available_mib=available_mib)
        parent, *claims = sample.slots
        claims = [attr.evolve(slot, job_id=f"{count}.0") for slot, count in zip(claims, starts)]
        report, past = decide(attr.evolve(sample, slots=(parent, *claims)), past, LENDING)
        found.append(report.room_mib(parent))
    return found


def test_a_node_saves_up_once_its_jobs_have_been_replaced_twice():
    assert rooms_mib((3000, 0), (3000, JOBS), (3000, JOBS - 1), (3000, 1)) == [3000, 3000, 3000, 0]


@pytest.mark.parametrize(
    ("request_mib", "large_mib"),
    [pytest.param(1000, 4000, id="four usual jobs"), pytest.param(2200, 8000, id="a third of the memory")],
)
def test_it_offers_what_it_has_saved_once_a_large_job_would_fit(request_mib, large_mib):
    def room_mib(available_mib):
        steps = (3000, 0), (3000, JOBS), (3000, JOBS), (available_mib, 0)
        return rooms_mib(*steps, request_mib=request_mib)[-1]

    assert (room_mib(large_mib - 100), room_mib(large_mib)) == (0, large_mib)


def test_the_count_starts_again_whenever_a_large_job_has_had_room():
    assert rooms_mib((3000, 0), (3000, JOBS), (8000, 0), (3000, JOBS))[-1] == 3000
