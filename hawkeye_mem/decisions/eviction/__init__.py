"""When jobs go back to the queue, and which."""
