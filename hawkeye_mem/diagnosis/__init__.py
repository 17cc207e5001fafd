"""What `check` and `setup` know about an installation."""
