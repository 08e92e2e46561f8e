-- Which provider calls are slow?
-- One row per provider, RPC and resource type that has a timed call. Slowest first.
select
    plugin,
    rpc,
    resource_type,
    count(duration_ms) as timed,
    count(*) - count(duration_ms) as untimed,
    count(distinct run_id) as runs,
    min(duration_ms) as min_ms,
    quantile_disc(duration_ms, 0.5) as p50_ms,
    quantile_disc(duration_ms, 0.95) as p95_ms,
    max(duration_ms) as max_ms
from chosen_calls
group by plugin, rpc, resource_type
having timed > 0
order by p95_ms desc, plugin, rpc, resource_type;
