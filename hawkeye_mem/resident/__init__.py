"""The sampler that stays running: its memory, its schedule and its log."""
