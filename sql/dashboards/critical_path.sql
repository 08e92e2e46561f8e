-- Which chain of resources set a walk's length?
select position, address, action, status, wait_ms, work_ms,
    resolution_ms, coalesce(timed_by = 'dependent_start', false) as is_upper_bound, line_no
from critical_path
join (select vertex_id, timed_by, line_no from vertices where walk_id = $walk_id) using (vertex_id)
where walk_id = $walk_id
order by position;
