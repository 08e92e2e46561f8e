-- One row: how many API requests the providers of $run made, how long core waited for providers, and how long
-- resources worked.
select count(*) as attempts, count(*) filter (is_throttled) as throttled,
    (select sum(duration_ms) from rpcs where run_id = $run) as provider_ms,
    (select coalesce(sum(work_ms), 0) from resource_timings where run_id = $run) as work_ms
from api_calls
where run_id = $run and plugin is distinct from 'backend'
