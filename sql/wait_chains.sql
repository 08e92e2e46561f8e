-- In a hung run, what is each vertex really waiting for?
-- One row per vertex that was still waiting when the log ended.
create view wait_chains as
select
    waits.run_id,                -- Its run.
    waits.walk_id,               -- Its walk.
    waits.name as vertex,        -- The vertex that never started.
    waiting_for,                 -- The dependency that it last named.
    vertices.name as blocked_by, -- The end of the chain: a visit that started and never finished.
    hops,                        -- The chain's length.
    blocker_id,                  -- That visit.
    waits.line_no                -- The last `is waiting for` line.
from internal.waits
join vertices on vertex_id = blocker_id
order by waits.run_id, blocked_by, hops, vertex;
