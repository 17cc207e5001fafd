"""Prometheus's text format, for a textfile collector: gauges, with no timestamps."""

import collections
from collections.abc import Iterable, Iterator, Mapping
from typing import Optional

from hawkeye_mem.base.text import printable

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'})
Gauge = tuple[str, str, Optional[float], dict[str, str]]  # its name, meaning, value and labels


def as_text(gauges: Iterable[Gauge]) -> Iterator[str]:
    """The lines of the file. A gauge whose value is None is left out."""
    # By their labels, since cleaning can make two names alike, and a repeated series spoils the whole file.
    series: dict[tuple[str, str], dict[str, float]] = collections.defaultdict(dict)
    for name, meaning, value, labels in gauges:
        if value is not None:
            series[name, meaning][_labels(labels)] = value
    for (name, meaning), values in series.items():
        yield f"# HELP hawkeye_mem_{name} {meaning}"
        yield f"# TYPE hawkeye_mem_{name} gauge"
        yield from (f"hawkeye_mem_{name}{labels} {value + 0}" for labels, value in values.items())


def _labels(labels: Mapping[str, str]) -> str:
    pairs = (f'{name}="{printable(value).translate(_ESCAPES)}"' for name, value in labels.items())
    return "{" + ",".join(pairs) + "}" if labels else ""
