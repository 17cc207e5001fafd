"""What each job is promised, and what each slot can offer."""
