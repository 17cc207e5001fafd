"""`hawkeye-mem report`: what memory cost in a period. `ledger` counts, and `sections` makes the words."""
