-- What was this run, and how did it end?
select run_id, tool, version, command, outcome, started_at, utc_offset_minutes, log_level, parallelism, unit, workspace,
    duration_ms, resolution_ms, is_length_lower_bound, first_line, last_line, file, array_to_string(labels, ', ') as labels
from internal.dated_runs
join (select run_id, duration_ms, resolution_ms from internal.run_lengths) using (run_id)
where run_id = $run_id;
