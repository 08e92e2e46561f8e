-- How long does each resource type take in each walk?
-- One row per walk, mode, resource type and action, slowest first. Times leave out the wait for a parallelism slot,
-- and visits that failed or never ended.
create macro internal.walk_latency_of(visit_rows) as table
with visits as (
    select *, work_ms is not null and not is_upper_bound as has_time, has_time and not is_failed as is_timed
    from query_table(visit_rows)
)
select
    walk,                                     -- `plan`, `apply` and so on.
    mode,                                     -- `managed`, `data`, `ephemeral` or `list`.
    resource_type,                            -- Such as `aws_subnet`.
    action,                                   -- Null where the log does not say.
    count(*) as resources,                    -- Visits, also those that are untimed or failed.
    count(distinct run_id) as runs,           -- Runs with such a visit.
    count(*) filter (not has_time) as untimed,                 -- Visits with no time of work, or only an upper bound.
    quantile_disc(work_ms, 0.5) filter (is_timed) as p50_ms,   -- Median work.
    quantile_disc(work_ms, 0.95) filter (is_timed) as p95_ms,  -- 95th percentile of work.
    max(work_ms) filter (is_timed) as max_ms,                  -- Longest work.
    quantile_disc(wait_ms, 0.5) filter (not is_failed) as p50_wait_ms,  -- Median wait for a slot.
    max(resolution_ms) filter (is_timed) as resolution_ms,     -- The coarsest clock among the timed visits.
    count(*) filter (is_failed) as failed,                     -- Visits that failed or never ended. They may be untimed too.
    count(*) filter (is_timed) as timed,                       -- Visits that the times of work come from.
    min(work_ms) filter (is_timed) as min_ms,
    max(worked_ms) filter (is_failed) as failed_ms,
    part  -- Splits the rows further, as the charts do by clock or by version.
from visits
group by walk, mode, resource_type, action, part
order by p50_ms desc nulls last, walk, mode, resource_type, action;

create view walk_latency as
with chosen as (select *, null as part, null as worked_ms from resource_timings)
select * exclude (min_ms, failed_ms, part) from internal.walk_latency_of('chosen');
