-- How long does each resource type work in one walk?
-- One row per type, action and clock, so that whole seconds do not blur milliseconds. Slowest first.
select
    resource_type,
    action,
    resolution_ms,
    count(work_ms) as timed,
    count(*) - count(work_ms) as untimed,
    count(distinct run_id) as runs,
    min(work_ms) as min_ms,
    quantile_disc(work_ms, 0.5) as p50_ms,
    quantile_disc(work_ms, 0.95) as p95_ms,
    max(work_ms) as max_ms
from chosen_visits
group by resource_type, action, resolution_ms
order by p50_ms desc nulls last, p95_ms desc, resource_type, action, resolution_ms;
