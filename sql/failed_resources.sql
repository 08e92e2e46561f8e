-- Which resource caused a death, and which were only in the way?
-- One row per resource that failed because a plugin died, or that core was visiting when it panicked.
create view failed_resources as
select
    failure_id,     -- The row of `provider_failures`. For a core panic, the panic's id.
    run_id,         -- Its run.
    address,        -- The resource instance.
    role,           -- `culprit` where a panic's evidence singles it out, `victim` where evidence clears it, else `suspect`.
    evidence,       -- Why.
    resource_type,  -- Its type.
    was_in_flight,  -- False if it was called after the death.
    panic_id,       -- The trace, if any.
    vertex_id,      -- Its visit, where the log has one.
    line_no         -- Its error, or else its start.
from internal.casualties
order by failure_id, role, address;
