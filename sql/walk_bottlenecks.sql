-- Did the parallelism limit, the dependencies or an API's throttling hold a walk back?
-- One row per walk that has a critical path.
create view walk_bottlenecks as
with paths as (
    select walk_id, count(*) as path_resources, sum(work_ms) as path_work_ms, sum(wait_ms) as path_wait_ms,
        bool_or(status = 'unfinished') as is_hung, count(work_ms) = count(*) as is_timed
    from vertices
    where path_position is not null
    group by walk_id
),
moments as (
    select *, lead(offset_ms) over (partition by walk_id order by offset_ms) - offset_ms as lasted_ms from concurrency
),
peaks as (
    select walk_id, max(working) as peak_working, max(waiting) as peak_waiting,
        coalesce(sum(lasted_ms) filter (waiting > 0 and working >= coalesce(parallelism, 1)), 0) as full_ms
    from moments
    join runs using (run_id)
    group by walk_id
),
causes as (
    select *, case
        when not is_timed or coalesce(duration_ms, 0) <= resolution_ms then null
        -- Containers and variables need a slot too, so the path may have waited where none of its resources did.
        when greatest(path_wait_ms, least(coalesce(full_ms, 0), duration_ms - path_work_ms))
            > greatest(resolution_ms, 50, 0.2 * duration_ms) then 'parallelism'
        when path_work_ms >= 0.5 * duration_ms then 'dependencies'
        else 'overhead'
    end as cause
    from walks
    join paths using (walk_id)
    left join peaks using (walk_id)
)
select
    run_id,          -- Its run.
    walk_id,         -- The walk.
    walk,            -- `plan`, `apply` and so on.
    case
        when is_hung then 'unfinished'
        -- A resource that backs off holds its slot and its dependents, so throttling looks like either of those.
        when is_throttled and cause is distinct from 'overhead' then 'throttling'
        else cause
    end as held_by,  -- `throttling` if back-off after throttles was a tenth of the work, `parallelism` if the path spent a fifth of the walk waiting for slots, `dependencies` if it worked half, else `overhead` or `unfinished`. Null if the clock cannot tell.
    duration_ms,     -- The walk's length.
    path_resources,  -- Resources on the critical path.
    path_work_ms,    -- Their work, added up.
    path_wait_ms,    -- Their wait for slots, added up.
    full_ms,         -- Time with every slot taken and resources waiting.
    parallelism,     -- The run's limit, if logged.
    peak_working,    -- The most resources at work at once.
    peak_waiting,    -- The most waiting for a slot at once.
    resolution_ms,   -- The clock's step.
    throttled_ms     -- Back-off after throttles, added up over concurrent calls. Null if the log shows no API calls.
from causes
join runs using (run_id)
left join internal.provider_time using (run_id, walk_id)
order by run_id, causes.line_no;
