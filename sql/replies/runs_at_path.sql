-- The runs of the source at a path. A kept log's path may have held other recordings before, so only the latest counts.
select run_id, command, exit_code, duration_ms
from runs
join internal.run_lengths using (run_id)
where source_id in (select source_id from locations where path = $path)
qualify rank() over (order by recorded_at desc nulls last) = 1
order by first_line
