"""Several startds on one host."""

from hawkeye_mem.sample import Share, Turn

SHARE = Share("RAM", 9000, 100, 5000, 2000, Turn(7, 300, True))
