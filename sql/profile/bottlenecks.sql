-- One row per walk of $run that has a critical path, with what held it back.
select walk_id, walk, held_by, duration_ms, path_resources, path_work_ms, path_wait_ms, full_ms, parallelism,
    peak_working, peak_waiting, resolution_ms, throttled_ms
from walk_bottlenecks
where run_id = $run
