"""The same for an access point."""
