-- One row for each of the $listed modules whose resources worked longest in $walk.
select module, resources, failed, work_ms, resolution_ms
from time_by_module
where run_id = $run and walk_id = $walk and work_ms is not null
order by work_ms desc, module
limit $listed
