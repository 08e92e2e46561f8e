-- Which provider calls are slow? Ordered by the 95th percentile, or by the longest failed call if that is longer.
with chosen as (from internal.chosen_by_plugin($filters, 'rpcs'))
from internal.rpc_latency_of('chosen')
where calls > untimed
order by greatest(p95_ms, failed_ms) desc, plugin, rpc, resource_type;
