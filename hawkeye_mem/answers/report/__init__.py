"""`hawkeye-mem report`: what memory cost in a period.

`ledger` counts, `summary` makes the JSON from the counts, and `sections` makes the words from the JSON.
"""
