"""All that the sampler carries from one sample to the next."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import attr

from hawkeye_mem.decisions.eviction.evictions import Evictions
from hawkeye_mem.decisions.health.pressure import Window
from hawkeye_mem.decisions.health.starvation import Starvation
from hawkeye_mem.decisions.jobs.account import Account
from hawkeye_mem.decisions.jobs.history import Usage, Work
from hawkeye_mem.decisions.jobs.tracks import Track
from hawkeye_mem.decisions.room.empty_node import Ceiling
from hawkeye_mem.decisions.room.loans import Saving
from hawkeye_mem.decisions.room.swap import SwapWatch


class Shares(NamedTuple):
    """What each slot was dealt, by SlotID."""

    last_mib: Mapping[int, int]
    recent_mib: Mapping[int, int]  # the larger of the last two: a new job may have started under either

    def after(self, shares_mib: Mapping[int, int]) -> Shares:
        return Shares(
            shares_mib, {key: max(mib, self.last_mib.get(key, 0)) for key, mib in shares_mib.items()}
        )


@attr.frozen
class Past:
    window: Window = Window()
    starvation: Starvation | None = None
    shares: Shares = Shares({}, {})
    tracks: Mapping[str, Track] = attr.Factory(dict)  # by slot name
    usage: Usage = Usage()
    work: Work = Work()
    evictions: Evictions = Evictions()
    outside_mib: int | None = None  # held by all but the jobs
    account: Account = Account()
    swap_watch: SwapWatch = SwapWatch()
    ceiling: Ceiling | None = None
    saving: Saving = Saving()
