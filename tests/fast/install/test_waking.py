"""Waking or polling follows from the configuration. tests/pool/test_waking.py compares with a real startd."""

import pytest

from hawkeye_mem.install.waking import is_better_than_polling

NODE = {"NUM_CPUS": "64", "UID_DOMAIN": "lab", "FULL_HOSTNAME": "n1.lab.org", "IP_ADDRESS": "10.0.0.7"}
OPEN = {"ALLOW_WRITE": "*"}


@pytest.mark.parametrize(
    "site",
    [
        OPEN,
        {"ALLOW_WRITE": "ann@lab, Condor@lab/*.lab.org"},
        {"ALLOW_WRITE": "10.0.*"},
        {"ALLOW_DAEMON": "condor@*"},
        {**OPEN, "DENY_WRITE": "anonymous@*", "SEC_DEFAULT_AUTHENTICATION_METHODS": "fs,IDTOKENS"},
    ],
)
def test_a_large_node_wakes_where_condor_may_write(site):
    assert is_better_than_polling({**NODE, **site}, "condor")


@pytest.mark.parametrize(
    "site",
    [
        {},
        {**OPEN, "NUM_CPUS": "63"},
        {**OPEN, "ALLOW_WRITE_STARTD": "cm.lab.org"},
        {"ALLOW_WRITE": "condor@other, condor@lab/cm.lab.org, 10.1.0.0/16"},
        {**OPEN, "DENY_WRITE": "condor@lab"},
        {**OPEN, "DENY_READ": "10.0.0.0/8"},
        {**OPEN, "SEC_DEFAULT_AUTHENTICATION_METHODS": "IDTOKENS, FS_REMOTE"},
        {**OPEN, "SEC_WRITE_AUTHENTICATION_METHODS": "PASSWORD"},
    ],
)
def test_any_other_node_polls(site):
    assert not is_better_than_polling({**NODE, **site}, "condor")
