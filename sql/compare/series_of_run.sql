-- One row: the series of $run, if the labels $same must be equal in it.
select series, started_at from internal.series_by($same) where run_id = $run
