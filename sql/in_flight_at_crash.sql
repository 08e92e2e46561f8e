-- What was being changed when a run crashed, and so may differ from the state?
-- One row per resource whose create, update or delete had begun and did not end well.
create view in_flight_at_crash as
select
    run_id,               -- The run that crashed.
    address,              -- Check this one against the real world.
    resource_type,        -- Its type.
    action,               -- A `create` may have left an object that the state lacks.
    vertices.started_at,  -- When its visit began.
    status,               -- `error` if the call was lost; `unfinished` or `panicked`; `unknown` if the log has no end lines.
    vertex_id             -- Its visit.
from vertices
join walks using (walk_id, run_id)
where run_id in (select run_id from runs where outcome = 'crash')
    and walk in ('apply', 'destroy')
    and mode = 'managed'
    and kind = 'resource'
    and not is_container
    and is_applying
    and (
        status in ('unfinished', 'panicked')
        or (status = 'unknown' and end_line is null)
        or vertex_id in (select vertex_id from internal.casualties where was_in_flight)
    )
order by run_id, vertices.line_no;
