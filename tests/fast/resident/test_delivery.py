"""When the sampler wakes a startd that polls seldom. Each time sends every slot to the collector."""

import threading
import time

import pytest

from hawkeye_mem.decisions.eviction.causes import Cause
from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.eviction.naming import Victim
from hawkeye_mem.resident import delivery
from tests.support.waiting import wait_for


def victim(name, named_s):
    return Victim(name, "1.0", 1, named_s, Cause.SHORTAGE, 20, 200)


FIRST, SECOND = victim("slot1_1", 0), victim("slot1_2", 5)


class Startd:
    def __init__(self):
        self.wakes, self.answers = 0, threading.Event()
        self.answers.set()

    def wake(self):
        self.answers.wait()
        self.wakes += 1


@pytest.fixture(autouse=True)
def without_a_pipe(monkeypatch):
    monkeypatch.setattr(delivery, "_wait_until_read", lambda: None)


def settle(waker):
    while waker._call.late:
        time.sleep(0.001)


@pytest.mark.parametrize(
    ("evictions_at", "wakes_s"),
    [
        pytest.param(lambda _: Evictions(), [], id="no victim"),
        pytest.param(lambda _: Evictions((FIRST,)), [0, 2], id="one that is stuck"),
        pytest.param(lambda _: Evictions((FIRST,), vacate_s=20), [0, 22], id="its time is up"),
        pytest.param(lambda s: Evictions((FIRST,), vacate_s=60 * (s < 9)), [0, 9], id="it is cut short"),
        pytest.param(
            lambda s: Evictions((FIRST, SECOND)[s > 9 : 1 + (s >= 5)], vacate_s=60),
            [0, 5],
            id="two, and one goes",
        ),
    ],
)
def test_it_is_woken_once_for_each_new_victim_and_once_when_its_time_is_up(evictions_at, wakes_s):
    startd, woken_s = Startd(), []
    waker = delivery.Waker(startd)
    for steady_s in range(40):
        waker.look(evictions_at(steady_s), steady_s)
        settle(waker)
        woken_s += [steady_s] * (startd.wakes - len(woken_s))
    assert woken_s == wakes_s


def test_a_victim_that_is_named_during_a_slow_call_gets_a_call_of_its_own():
    startd = Startd()
    waker = delivery.Waker(startd)
    startd.answers.clear()
    waker.look(Evictions((FIRST,), vacate_s=60), 0)
    both = Evictions((FIRST, SECOND), vacate_s=60)
    waker.look(both, 5)
    startd.answers.set()
    wait_for(lambda: waker.look(both, 6) or startd.wakes == 2, "a second call", within_s=10)
