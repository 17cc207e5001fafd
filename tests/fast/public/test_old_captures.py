"""Captures that earlier releases wrote open whole, with the values that 0.2.0 prints for them."""

import json

import pytest

from tests.support.project import PROJECT

RELEASED = json.loads((PROJECT / "tests/captures/as-0.2.0-reads-them.json").read_text())


def only_keys_of(old, new):
    """A later release may add keys."""
    if not isinstance(old, dict):
        return new
    return {key: only_keys_of(old[key], new[key]) for key in old}


@pytest.mark.parametrize("name", RELEASED)
def test_a_stored_capture_gives_the_released_values(cli, captures, name):
    status, output, complaint = cli("--replay", captures / name, "--format", "json")
    assert (status, complaint) == (0, "")
    assert only_keys_of(RELEASED[name], json.loads(output)) == RELEASED[name]
