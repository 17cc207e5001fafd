"""Reading the collector, the queue and the history, for people on an access point."""
