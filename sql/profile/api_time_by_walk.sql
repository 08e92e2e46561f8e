-- One row per walk of $run in which providers made API calls. `walk_id` is null if the log lacks core's lines.
select walk_id, walk, api_ms, backoff_ms, poll_ms, throttled_ms, all_work_ms, is_throttled
from internal.provider_time
left join walks using (run_id, walk_id)
where run_id = $run
