"""What lending has gained on this node since the startd started, and what it has cost."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from hawkeye_mem.base.gain import beyond_stock
from hawkeye_mem.decisions.jobs.tracks import Jobs
from hawkeye_mem.sample import Kind, Sample


class Account(NamedTuple):
    gained_core_s: float = 0
    evicted_core_s: float = 0
    paused_core_s: float = 0

    def after(
        self, sample: Sample, jobs: Jobs, evicted: Collection[str], paused: Collection[str], step_s: float
    ) -> Account:
        """The account after `step_s` more seconds.

        `evicted` and `paused` have the slots of the named jobs.
        """
        paused_cores = sum(track.cpus for name, track in jobs.running.items() if name in paused)
        return Account(
            self.gained_core_s + step_s * sum(_gained_cores(sample, jobs)),
            self.evicted_core_s + jobs.lost_core_s(evicted, sample.counters.steady_s),
            self.paused_core_s + step_s * paused_cores,
        )


def _gained_cores(sample: Sample, jobs: Jobs) -> Iterator[int]:
    slots = sample.slots or ()
    for parent in (slot for slot in slots if slot.raised_mib and slot.memory_mib < 0):
        own = (slot for slot in slots if slot.kind is Kind.DYNAMIC and slot.slot_id == parent.slot_id)
        claims = sorted((slot for slot in own if slot.name in jobs.running), key=lambda s: s.job_start_s or 0)
        are_gained = beyond_stock((slot.memory_mib for slot in claims), parent.total_mib)
        yield from (slot.cpus or 1 for slot, is_gained in zip(claims, are_gained) if is_gained)
