-- One row per resource or provider in a walk of $run, if the log shows when it started and how it ended.
select walk_id, offset_ms,
    {
        vertex_id: vertex_id, name: name, kind: kind, action: action, status: status, timed_by: timed_by,
        resolution_ms: resolution_ms, path_position: path_position, duration_ms: duration_ms, wait_ms: wait_ms,
        work_ms: work_ms
    } as details
from vertices
where run_id = $run and kind in ('resource', 'provider') and not is_container and offset_ms is not null
    and (duration_ms is not null or status = 'unfinished') and timed_by is distinct from 'dependent_start'
order by offset_ms, line_no
