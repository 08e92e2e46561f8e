-- Which resources of a walk worked longest?
select address, action, status, wait_ms, work_ms, resolution_ms, is_upper_bound, line_no
from resource_timings
join (select vertex_id, line_no from vertices where walk_id = $walk_id) using (vertex_id)
where walk_id = $walk_id and work_ms is not null and not is_upper_bound
order by work_ms desc, line_no;
