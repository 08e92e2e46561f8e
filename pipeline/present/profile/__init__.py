"""Words the replies of `etl profile` and `etl compare`, and draws a run as a Chrome trace."""
