"""What a run planned to change (`planned`), and what became of each change (`results`)."""
