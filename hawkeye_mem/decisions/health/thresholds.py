"""The amounts of memory that the rules compare with. docs/rules.md has them in a table."""

from typing import NamedTuple

from hawkeye_mem.base.requests import notable_mib
from hawkeye_mem.settings import Settings

# A thrashing 2 GB guest shows 0.5% to 5% available, since the cache that it fights over counts.
_LOW_PERCENT, _LOW_AT_MOST_MIB = 10, 4096


class Thresholds(NamedTuple):
    reserve_mib: int  # never counted as room
    floor_mib: int  # below this, the node is starved
    low_mib: int  # above this, paging and kills are not put down to a lack of memory
    notable_mib: int  # the least change that is worth an early sample


def thresholds_for(capacity_mib: int, settings: Settings) -> Thresholds:
    reserve_mib = settings.knobs.reserve_mib(capacity_mib)
    return Thresholds(
        reserve_mib=reserve_mib,
        floor_mib=reserve_mib // 2,  # jobs that take all the room leave the whole reserve
        low_mib=min(capacity_mib * _LOW_PERCENT // 100, _LOW_AT_MOST_MIB),
        notable_mib=notable_mib(capacity_mib),
    )
