"""The files that we write, and what `check` and `setup` know."""
