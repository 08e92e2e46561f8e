-- Where did a run's time go?
-- One row per graph build, per walk, and per plugin for its starts. Plugins mostly start inside builds and walks.
create view time_by_phase as
with transformers as (
    select walk_id, transformer, sum(duration_ms) as duration_ms from graph_transforms group by all
),
slowest as (
    select walk_id, list(transformer order by duration_ms desc, transformer)[:3] as slowest_transformers
    from transformers
    where duration_ms > 0
    group by walk_id
),
phases as (
    select run_id, line_no, 'build' as phase, walk as name, walk_id, build_ms as duration_ms, resolution_ms, slowest_transformers
    from walks
    left join slowest using (walk_id)
    where build_ms is not null
    union all by name
    select run_id, line_no, 'walk' as phase, walk as name, walk_id, duration_ms, resolution_ms
    from walks
    union all by name
    select run_id, min(line_no) as line_no, 'plugin_starts' as phase, name, sum(startup_ms) as duration_ms,
        max(resolution_ms) as resolution_ms, count(*) as starts
    from plugin_processes
    where startup_ms is not null
    group by run_id, name
)
select
    run_id,               -- Its run.
    phase,                -- `build`, `walk` or `plugin_starts`.
    name,                 -- The walk, or the plugin.
    duration_ms,          -- Null where the log does not time it.
    resolution_ms,        -- The clock's step.
    starts,               -- How many starts of the plugin are added up.
    slowest_transformers, -- Up to three steps of a build, slowest first.
    walk_id,              -- The walk that is built or run.
    line_no               -- For ordering.
from phases
order by run_id, line_no, phase;
