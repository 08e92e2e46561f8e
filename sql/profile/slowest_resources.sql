-- One row for each of the $listed resources that worked longest in $walk.
select address, action, status, work_ms, wait_ms, resolution_ms
from resource_timings
where run_id = $run and walk_id = $walk and work_ms is not null and not is_upper_bound
order by work_ms desc, address
limit $listed
