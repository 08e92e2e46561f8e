"""What went wrong in a run, and whether it is known. findings.py puts the parts together."""
