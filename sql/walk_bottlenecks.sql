-- Did the parallelism limit or the dependencies hold a walk back?
-- One row per walk that has a critical path.
create view walk_bottlenecks as
with paths as (
    select walk_id, count(*) as path_resources, sum(work_ms) as path_work_ms, sum(wait_ms) as path_wait_ms,
        bool_or(status = 'unfinished') as is_hung, count(work_ms) = count(*) as is_timed
    from vertices
    where path_position is not null
    group by walk_id
),
peaks as (select walk_id, max(working) as peak_working, max(waiting) as peak_waiting from concurrency group by walk_id)
select
    run_id,          -- Its run.
    walk_id,         -- The walk.
    walk,            -- `plan`, `apply` and so on.
    case
        when is_hung then 'unfinished'
        when not is_timed or duration_ms <= resolution_ms then null
        -- A short gap between a visit's start and its first step is no queue.
        when path_wait_ms > greatest(resolution_ms, 50, 0.2 * duration_ms) then 'parallelism'
        when path_work_ms >= 0.5 * duration_ms then 'dependencies'
        else 'overhead'
    end as held_by,  -- `parallelism` if the path waited a fifth of the walk, `dependencies` if it worked half, else `overhead` or `unfinished`. Null if the clock cannot tell.
    duration_ms,     -- The walk's length.
    path_resources,  -- Resources on the critical path.
    path_work_ms,    -- Their work, added up.
    path_wait_ms,    -- Their wait for slots, added up.
    parallelism,     -- The run's limit, if logged.
    peak_working,    -- The most resources at work at once.
    peak_waiting,    -- The most waiting for a slot at once.
    resolution_ms    -- The clock's step.
from walks
join paths using (walk_id)
join runs using (run_id)
left join peaks using (walk_id)
order by run_id, walks.line_no;
