"""Words the replies of `etl triage` and `etl show`."""
