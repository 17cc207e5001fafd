"""Answers for people on an access point, from the collector and the schedd. The sampler never imports it."""
