"""A node at two instants: the format, recording, scrubbing and replay."""
