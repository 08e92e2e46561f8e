-- How long does each resource type work in one walk? The highest median comes first, but a type is ranked by its
-- longest failure if that took longer than any success.
-- `walk_latency_of` also groups by the column `part`. Here that keeps logs with whole seconds apart from those with
-- milliseconds, so that the coarse times do not blur the fine ones.
with chosen as (select *, resolution_ms as part from internal.chosen_visits($filters) where walk = $walk)
select * exclude (part) replace (part as resolution_ms)
from internal.walk_latency_of('chosen')
order by if(failed_ms > coalesce(max_ms, -1), failed_ms, p50_ms) desc nulls last, p95_ms desc, resource_type, action, part;
