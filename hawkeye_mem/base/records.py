"""ClassAds as text, for HTCondor's own evaluator. A record is an ad in brackets: `[A = 1; B = A + 1]`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Optional

# For each record, the value of each expression as a whole number. True is 1, and None is any other value.
Evaluate = Callable[[Sequence[str], Sequence[str]], Sequence[Sequence[Optional[int]]]]

# As a column of a query, this gives the record of each ad. The ad has only the attributes that the other
# columns name, and all that those refer to.
OWN_RECORD = "string(self)"


def with_values(record: str, values: Mapping[str, object]) -> str:
    """The record with these attributes added or replaced. Each value is a number, or ClassAd text."""
    # Of two attributes with one name, the later one counts.
    added = "".join(f"; {name} = {value}" for name, value in values.items())
    return f"{record.rstrip().removesuffix(']')}{added}]"
