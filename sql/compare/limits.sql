-- One row: the limits that `run_trends` also uses.
select internal.series_limit('least_runs') as least_runs, internal.series_limit('noise_ms') as noise_ms
