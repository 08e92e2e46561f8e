-- Which chain of resources set a walk's length?
-- One row per resource on the chain, first to last. It ends at the resource that finished last, and each step back
-- is the dependency that finished last. A walk without edges has no rows: they are logged at TRACE.
create view critical_path as
select
    run_id,                     -- Its run.
    walk_id,                    -- Its walk.
    walk,                       -- `plan`, `apply` and so on.
    path_position as position,  -- From 1.
    address,                    -- The resource instance.
    work_ms,                    -- Holding a parallelism slot.
    wait_ms,                    -- Waiting for one.
    action,                     -- Where the log says.
    status,                     -- `unfinished` if the walk hung or crashed here.
    vertices.resolution_ms,     -- A time may be off by this much.
    vertex_id                   -- The visit.
from vertices
join walks using (walk_id, run_id)
where path_position is not null
order by run_id, walks.line_no, position;
