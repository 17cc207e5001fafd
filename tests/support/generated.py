"""The files that come from declarations in the package. `make generated` writes them."""

from pathlib import Path

from hawkeye_mem.ad.attributes import HELPERS, PUBLIC
from hawkeye_mem.install.configuration import configuration
from hawkeye_mem.knobs import KNOBS
from tests.support.shell_files import completion, manual_page

PROJECT = Path(__file__).resolve().parents[2]

_REFERENCE = """\
<!-- Written by `make generated`, from hawkeye_mem/ad/attributes.py and hawkeye_mem/knobs.py. -->
# Attributes and knobs

## Attributes

Every slot has all of them. MB means MiB, as in HTCondor. What could not be measured is `undefined`, and so
is each attribute marked "expires" once its sample is 12 intervals old. [The rules](rules.md) say how the
offer and the verdict are computed.

{public}

These serve the expressions above and the shipped configuration. Do not rely on them.

{helpers}

## Knobs

Set them in any of HTCondor's configuration files, then run `condor_reconfig`.

{knobs}

| Kind | Spellings, in any letter case, with or without quotes |
|---|---|
| Size | `512` (MB), `512M`, `2 GB`, `1.5g`, `4 GiB`, `5%`; 0, or from 1 MB to below the machine's RAM |
| Time | `30` (seconds), `30s`, `2 min`, `1h`; at most a day |
| Switch | `true`, `yes`, `on`, `1`; `false`, `no`, `off`, `0` |
| Multiple | `2`, `1.5x`, `150%`, `off` |

A percentage is of RAM, or of the jobs' cgroup limit or NUMA nodes where that is less. A bad value leaves the
default in force, and `MemoryReason` gives the knob and its text. It also names any `HAWKEYE_MEM_*` setting
that is not a knob.
"""


def files():
    knobs = [(f"`{knob.name}`", knob.default, knob.effect) for knob in KNOBS]
    return {
        "startd_cron/99-hawkeye-mem.conf": configuration(["/usr/bin/hawkeye-mem"]),
        "packaging/hawkeye-mem.1": manual_page(),
        "packaging/hawkeye-mem.bash": completion(),
        "docs/reference.md": _REFERENCE.format(
            public=_attributes(PUBLIC),
            helpers=_attributes(HELPERS),
            knobs=_table(("Knob", "Default", "Effect"), knobs),
        ),
    }


def _attributes(attributes):
    rows = [(f"`{a.name}`", a.type + (", expires" if a.expires else ""), a.meaning) for a in attributes]
    return _table(("Attribute", "Type", "Meaning"), rows)


def _table(heading, rows):
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([lines[0], "|---" * len(heading) + "|", *lines[1:]])


if __name__ == "__main__":
    for name, text in files().items():
        (PROJECT / name).write_text(text)
