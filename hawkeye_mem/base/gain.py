"""Which jobs run on memory that stock HTCondor would not have given. The node and `report` go by this."""

from collections.abc import Iterable, Iterator


def beyond_stock(sizes_mib: Iterable[int], stock_mib: int) -> Iterator[bool]:
    """Whether stock would have had no memory left for each claim of a slot. Give the oldest claim first."""
    for mib in sizes_mib:
        yield mib > stock_mib
        stock_mib -= mib if mib <= stock_mib else 0
