"""Commands that draw: the notebooks and the report."""
