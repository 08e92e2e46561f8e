-- Does a resource type work, or wait for a parallelism slot?
-- One row per type, action and clock, over the visits that show both. Longest first.
select
    resource_type,
    action,
    resolution_ms,
    count(*) as visits,
    quantile_disc(wait_ms, 0.5) as p50_wait_ms,
    quantile_disc(work_ms, 0.5) as p50_work_ms
from chosen_visits
where wait_ms is not null and work_ms is not null
group by resource_type, action, resolution_ms
order by greatest(p50_wait_ms, p50_work_ms) desc, resource_type, action, resolution_ms;
