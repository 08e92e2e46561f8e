-- How long does each resource type work, and how long does it wait for a parallelism slot? Longest first.
-- Only resources whose log shows both times count. `walk_latency_of` also groups by the column `part`.
with chosen as (
    select *, resolution_ms as part
    from internal.chosen_visits($filters)
    where walk = $walk and wait_ms is not null and work_ms is not null and not is_upper_bound
)
select resource_type, action, part as resolution_ms, timed as visits, p50_wait_ms, p50_ms as p50_work_ms
from internal.walk_latency_of('chosen')
where p50_ms is not null
order by greatest(p50_wait_ms, p50_ms) desc, resource_type, action, part;
