-- One row for each of the three slowest resources on the critical path of $walk. One that failed needs mending rather
-- than speeding up, and is left out.
select vertex_id, address, work_ms
from critical_path
where run_id = $run and walk_id = $walk and status in ('ok', 'unknown')
order by work_ms desc, position
limit 3
