"""The stock size of each slot, from SLOT_TYPE_n. tests/pool/test_twins.py compares it with a startd's."""

import re

import classad2
import pytest

from hawkeye_mem.install.slot_types import read_layout, stock_sizes


def sizes_mib(*types, **more):
    """Each type is its count and its description, on a node of 6,000 MB."""
    config = dict(more)
    for number, (count, description) in enumerate(types, start=1):
        config |= {f"NUM_SLOTS_TYPE_{number}": str(count), f"SLOT_TYPE_{number}": description}
    texts = stock_sizes(read_layout(config), "6000").values()
    expanded = (re.sub(r"\$INT\((\w+)\)", lambda match: config[match[1]], text) for text in texts)
    return [classad2.ExprTree(text).eval() for text in expanded]


@pytest.mark.parametrize(
    ("description", "size_mib"),
    [
        *(
            (text, 1500)
            for text in ("25%", "1/4", "cpus=1, mem=25 %", "RAM = 1/4, 50%", "c=1 r=25%", "m=25.0%")
        ),
        *((text, 1500) for text in ("cpus=1\nmemory = 1 / 4", "25%, gpus=1")),
        *((text, 3000) for text in ("auto", "cpus=2", "", "25%, memory=auto", "disk=1/8")),
    ],
)
def test_a_share_is_read_as_people_write_it(description, size_mib):
    assert sizes_mib((2, description)) == [size_mib]


@pytest.mark.parametrize(
    "description", ["cpus=1, mem=1024", "RAM = 1G, disk=5%", "m=1024", "cpus=1\nmemory=1 GB"]
)
def test_a_fixed_size_is_left_alone_and_the_rest_goes_to_the_others(description):
    assert sizes_mib((2, description), (1, "10%"), (2, "auto")) == [600, 1676]


@pytest.mark.parametrize(
    ("config", "size_mib"),
    [({}, 6000), ({"NUM_SLOTS": "2"}, 3000), ({"SLOT_TYPE_0_PARTITIONABLE": "False", "NUM_CPUS": "4"}, 1500)],
)
def test_a_site_with_no_slot_type_has_equal_slots(config, size_mib):
    assert sizes_mib(**config) == [size_mib]
