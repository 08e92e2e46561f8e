-- When did each vertex of a walk wait and work?
-- One row per visit, in order of starting. Containers and bookkeeping are left out, unless core panicked there.
select
    if(kind = 'resource', address, name) as vertex,
    action,
    status,
    line_no,
    offset_ms,
    wait_ms,
    work_ms,
    duration_ms,
    coalesce(timed_by = 'dependent_start', false) as is_upper_bound,
    if(status = 'unfinished', epoch_us(runs.ended_at - vertices.started_at) / 1000, null) as open_ms,
    resolution_ms,
    path_position
from vertices
join runs using (run_id)
where walk_id = $walk_id
    and (status = 'panicked' or (not is_container and kind not in ('bookkeeping', 'root')))
    and contains(lower(concat_ws(' ', address, name)), lower($containing))
order by offset_ms nulls last, offset_ms + wait_ms nulls last, line_no;
