-- When did a run visit one resource?
select walk, address, action, status, wait_ms, worked_ms, resolution_ms, run_id, walk_id, line_no
from internal.visits
where run_id = $run_id and kind = 'resource' and not is_container and internal.is_instance(address, $resource)
order by line_no;
