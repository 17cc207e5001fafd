"""What is remembered about the running jobs."""
