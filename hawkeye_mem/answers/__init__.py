"""What `why`, `pool`, `report` and `advise` conclude from what pool/ has read."""
