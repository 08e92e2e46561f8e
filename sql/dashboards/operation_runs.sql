-- Which runs spent most on an API operation, or on a service?
select run_id, day, file, count(*) as attempts, count(*) filter (is_throttled) as throttled,
    sum(duration_ms) as total_ms, sum(backoff_ms) as backoff_ms, sum(poll_ms) as poll_ms, max(resolution_ms) as resolution_ms
from internal.chosen_by_plugin($filters, 'api_calls')
where internal.allows($plugin, plugin)
    and internal.allows($service, service)
    and internal.allows($operation, operation)
    and internal.allows($resource_type, resource_type)
group by run_id, day, file
order by sum(coalesce(duration_ms, 0) + coalesce(backoff_ms, 0) + coalesce(poll_ms, 0)) desc, run_id;
