"""Lines in, runs of typed events out. Nothing here does I/O."""
