"""What went wrong in a run, and whether it is known."""
