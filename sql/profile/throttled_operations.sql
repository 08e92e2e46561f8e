-- One row for each of the $listed API operations that backed off longest after being throttled in $run.
with operations as (
    select plugin, service, operation, count(*) as attempts, count(*) filter (is_throttled) as throttled,
        sum(backoff_ms) filter (follows_throttle) as backoff_ms
    from api_calls
    where run_id = $run and plugin is distinct from 'backend'
    group by all
)
from operations
where backoff_ms > 0
order by backoff_ms desc, service, operation
limit $listed
