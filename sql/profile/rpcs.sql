-- One row for each of the $listed kinds of call from core to a plugin that took longest in $run.
select plugin, rpc, resource_type, count(*) as calls, sum(duration_ms) as total_ms, max(duration_ms) as max_ms
from rpcs
where run_id = $run and duration_ms is not null
group by all
order by total_ms desc, plugin, rpc, resource_type
limit $listed
