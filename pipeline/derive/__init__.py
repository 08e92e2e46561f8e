"""The second pass: what the events of one whole run mean. Nothing here does I/O."""
