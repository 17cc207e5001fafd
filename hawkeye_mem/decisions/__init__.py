"""Pure functions from samples to conclusions. Nothing here reads a file or a clock."""
