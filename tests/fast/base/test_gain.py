"""Which claims stock HTCondor would not have made."""

from hawkeye_mem.base.gain import beyond_stock


def test_a_claim_that_did_not_fit_leaves_its_memory_to_later_ones():
    assert list(beyond_stock([600, 600, 400, 1], 1000)) == [False, True, False, True]
