-- One row per thing that $runs measured, such as a phase or a resource, with its median and spread over those runs.
-- A thing is left out unless all of the runs have it, or enough of them to judge by.
-- `level` says what it is, `things` how many times `ms` is the mean of, and `kind` which others are about as noisy.
with chosen as (select unnest($runs::varchar[]) as run_id),
-- A resource that failed is timed to its failure, which says nothing of how long its work takes.
timed as (
    select *, concat(walk, ' ', nullif(mode, 'managed') || '.', resource_type) as type_name
    from resource_timings
    semi join chosen using (run_id)
    where work_ms is not null and not is_upper_bound and not is_failed
),
calls as (
    select *, concat_ws(' ', service, operation) as operation_name
    from api_calls
    semi join chosen using (run_id)
    where plugin is distinct from 'backend'
),
measured (level, run_id, name, ms, resolution_ms, things, kind) as (
    select 'phases', run_id, phase, duration_ms, resolution_ms, 1, null
    from time_budget semi join chosen using (run_id)
    union all
    select 'overheads', run_id, concat_ws(' ', name, replace(phase, '_', ' ')), sum(duration_ms),
        sum(resolution_ms * coalesce(starts, 1)), 1, null
    from time_by_phase semi join chosen using (run_id) where phase != 'walk' group by all
    union all
    select 'resource_types', run_id, type_name, avg(work_ms), max(resolution_ms), count(*), null
    from timed group by all
    union all
    select 'resources', run_id, concat_ws(' ', walk, address), sum(work_ms), sum(resolution_ms), 1, min(type_name)
    from timed group by all
    union all
    -- A throttled request is refused at once, and would make its operation look faster.
    select 'api_responses', run_id, operation_name, avg(duration_ms), max(resolution_ms), count(*), null
    from calls where duration_ms is not null and not is_throttled group by all
    union all
    select 'api_sleeps', run_id, operation_name, sum(coalesce(backoff_ms, 0) + coalesce(poll_ms, 0)), max(resolution_ms), 1, null
    from calls group by all
    union all
    -- Here `ms` holds a count.
    select 'api_attempts', run_id, operation_name, count(*), 0, 1, null
    from calls group by all
),
summary as (
    select level, name, median(ms) as ms, max(resolution_ms) as resolution_ms, median(things) as things,
        any_value(kind) as kind, count(*) as runs, list(ms::double) as times
    from measured
    where ms is not null
    group by level, name
)
select level, name, ms, resolution_ms, things, kind, runs,
    if(runs >= internal.series_limit('least_runs'), internal.spread(times), null) as spread_ms,
    internal.series_limit('noise_ms') as noise_ms
from summary
where runs >= least(internal.series_limit('least_runs'), len($runs::varchar[]))
