"""The quick, seeded form of `make fuzz`."""

import random
import re

import pytest

from tests.fuzz.target import Target

AWKWARD = [
    *(b"", b"0", b"-1", b"9" * 19, b"9" * 20, b"9" * 5000, b"1e999", b"nan", b"1.5", "\u0663".encode()),
    *(
        b'"',
        b"\\",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\x1b[2J",
        b") (",
        b"/../..",
        b"\n- update:true\n",
        b"$(START)",
    ),
]


@pytest.mark.parametrize("seed", range(4))
def test_no_damage_gives_a_traceback_or_an_ad_that_htcondor_rejects(tmp_path, seed):
    target, seeded = Target(tmp_path), random.Random(seed)
    for data in target.seeds() * 2:
        parts = re.split(rb"(\w+)", data[1:])
        for _ in range(seeded.randint(1, 3)):
            parts[seeded.randrange(len(parts))] = seeded.choice(AWKWARD)
        target(data[:1] + b"".join(parts))
