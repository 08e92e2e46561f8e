"""Where a run's time went, and what changed between runs."""
