"""What is set aside for each job, and each slot's room."""
