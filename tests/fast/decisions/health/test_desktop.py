"""Whether someone is using the desktop."""

import pytest

from hawkeye_mem.decisions.health.desktop import keyboard_decides
from hawkeye_mem.sample import Counters, Desktop, Logins, Memory, Sample


@pytest.mark.parametrize(
    ("users", "desktop", "decides"),
    [(1, Desktop(0, 0, 0), True), (0, Desktop(0, 0, 0), False), (1, None, False)],
)
def test_the_keyboard_decides_only_for_someone_whose_programs_are_quiet(users, desktop, decides):
    sample = Sample(0, Memory(), Counters(0), desktop=desktop, logins=Logins(True, users))
    assert keyboard_decides(sample) is decides
