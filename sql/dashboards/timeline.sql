-- When did each vertex of a walk wait and work, and which crash cut it off?
-- One row per visit, in order of starting. Unless Terraform panicked there, this leaves out the vertices that only
-- hold others, such as `aws_vpc.a (expand)`, and those of Terraform's own bookkeeping, such as `root`.
select
    if(kind = 'resource', address, name) as vertex, kind, address, action, status, run_id, walk_id, line_no,
    offset_ms, wait_ms, work_ms, worked_ms, duration_ms, is_upper_bound, open_ms, resolution_ms, path_position, failure_id,
    vertex_id in (select vertex_id from unfinished_vertices where walk_id = $walk_id and is_queued) as is_queued
from internal.visits
left join (
    select vertex_id, min(failure_id) as failure_id from failed_resources where was_in_flight group by vertex_id
) using (vertex_id)
where walk_id = $walk_id
    and (status = 'panicked' or (not is_container and kind not in ('bookkeeping', 'root')))
    and contains(lower(concat_ws(' ', address, name)), lower($containing))
order by offset_ms nulls last, offset_ms + wait_ms nulls last, line_no;
