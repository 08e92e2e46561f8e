-- One row per resource on the critical path of $walk, first to last.
select address, action, status, work_ms, wait_ms, resolution_ms
from critical_path
where run_id = $run and walk_id = $walk
order by position
