-- One row per moment of $walk at which the number of resources working or waiting changed.
select offset_ms, working, waiting from concurrency where run_id = $run and walk_id = $walk order by offset_ms
