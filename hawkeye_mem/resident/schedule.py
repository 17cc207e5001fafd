"""When the sampler samples. It reads no clock, so the simulator runs it on a modelled one."""

from __future__ import annotations

import math

from hawkeye_mem.resident.sampler import Disabled, Sampler, Update

GLANCE_S = 1


class Schedule:
    """A sample each interval, and a glance each second between them that can bring the next one forward."""

    def __init__(self, sampler: Sampler | Disabled, interval_s: float, first_due_s: float) -> None:
        self._sampler = sampler
        self._interval_s = interval_s
        self._due_s = first_due_s

    def pause_s(self, steady_s: float) -> float:
        """How long to wait before the next call of `tick`."""
        return max(0, min(GLANCE_S, self._due_s - steady_s))

    def first_due_from(self, steady_s: float) -> float:
        """The first sample that is due at this time or later, if no glance brings one forward."""
        missed = max(0, math.ceil((steady_s - self._due_s) / self._interval_s))
        return self._due_s + missed * self._interval_s

    def skip_to(self, steady_s: float) -> None:
        """Drop the samples that are due before this time. The model does that while nothing changes."""
        self._due_s = self.first_due_from(steady_s - GLANCE_S + 1e-6)

    def tick(self, steady_s: float, wall_s: float) -> Update | None:
        """What to tell the startd now, if anything."""
        early = steady_s < self._due_s
        if early and not self._sampler.glance(steady_s, wall_s):
            return None
        self._due_s = steady_s + self._interval_s
        return self._sampler.step(early)
