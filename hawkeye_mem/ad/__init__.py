"""What the startd reads from the sampler: the attributes and their expressions."""
