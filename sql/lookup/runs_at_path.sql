-- One row per run of the source at $path. `etl record --keep-log` may write to one path again and again, so only the
-- latest recording counts.
select run_id, exit_code, duration_ms
from runs
join internal.run_lengths using (run_id)
where source_id in (select source_id from locations where path = $path)
qualify rank() over (order by recorded_at desc nulls last) = 1
order by first_line
