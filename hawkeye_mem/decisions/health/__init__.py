"""How much memory is available, who holds the rest, and whether the node is starved."""
