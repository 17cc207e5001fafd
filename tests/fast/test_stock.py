"""The memory that the slots would have under stock HTCondor."""

import pytest

from hawkeye_mem.install.stock import stock_mib


@pytest.mark.parametrize(
    ("config", "expected_mib"),
    [
        pytest.param({}, 24000, id="nothing set"),
        pytest.param({"HAWKEYEMEMSTOCKMB": "13600", "MEMORY": "0.9 * 24000"}, 13600, id="HTCondor's figure"),
        pytest.param({"MEMORY": "20000 // mine", "RESERVED_MEMORY": "8000"}, 12000, id="lowered"),
        pytest.param({"MEMORY": "3 * 24000", "RESERVED_MEMORY": "8000"}, 16000, id="raised by a factor"),
        pytest.param({"MEMORY": "72000"}, 24000, id="raised to a number"),
        pytest.param({"MEMORY": "72000", "RESERVED_MEMORY": "30000"}, 0, id="all reserved"),
    ],
)
def test_it_is_the_sites_memory_within_ram_less_the_reserve(config, expected_mib):
    assert stock_mib(config, 24000) == expected_mib
