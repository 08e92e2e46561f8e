"""Where a run's time went (timings.py), and what got slower or faster between runs (differences.py)."""
