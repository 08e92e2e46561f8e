-- Which services throttled, and how long did clients sleep for it?
select plugin, service, count(*) as attempts, count(*) filter (is_throttled) as throttled,
    count(distinct run_id) filter (is_throttled) as runs, sum(backoff_ms) filter (follows_throttle) as backoff_ms,
    max(resolution_ms) as resolution_ms
from internal.chosen_by_plugin($filters, 'api_calls')
where internal.allows($run_id, run_id)
group by plugin, service
having throttled > 0 or bool_or(follows_throttle)
order by 6 desc nulls last, throttled desc, plugin, service;
