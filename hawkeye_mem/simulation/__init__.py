"""A modelled kernel, startd and queue around the real sampler. docs/simulate.md has the model."""
