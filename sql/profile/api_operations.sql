-- One row for each of the $listed API operations that cost $run most, whichever resource types called them.
with chosen as (
    select * replace (null::varchar as resource_type) from api_calls where run_id = $run and plugin is distinct from 'backend'
)
select plugin, service, operation, attempts, throttled, errors, p50_ms, p95_ms, total_ms, backoff_ms, poll_ms, untimed
from internal.api_latency_of('chosen')
limit $listed
