"""Where memory is short in the pool."""
