"""What HTCondor reads: the attributes, their expressions and the configuration."""
