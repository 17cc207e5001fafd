"""Ask HTCondor's tools about the configuration, the startd and its slots."""
