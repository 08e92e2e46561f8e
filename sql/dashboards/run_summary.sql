-- What was this run, and how did it end?
select run_id, tool, version, command, outcome, started_at, utc_offset_minutes, log_level, parallelism, unit,
    epoch_us(ended_at - started_at) / 1000 as duration_ms,
    coalesce((select max(resolution_ms) from walks where run_id = $run_id), 1000) as resolution_ms,
    first_line, last_line, parse_filename(path) as file
from runs
join sources using (source_id)
where run_id = $run_id;
