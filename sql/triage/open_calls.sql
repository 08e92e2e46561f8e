-- One row per API call of $runs that was still going on where the log ends. That is a request with no response, or
-- the last of a series of polls or failed retries. Such a series is still going on if its RPC or resource never
-- finished, or if the provider did nothing else after it and it is from the log's last three minutes.
with calls as (
    select *,
        max(line_no) filter (not is_poll) over (partition by run_id, plugin) as last_other_line,
        min(started_at) filter (is_poll) over series as polling_since,
        line_no = max(line_no) over series as is_last
    from api_calls
    where run_id in (select unnest($runs))
    window series as (partition by run_id, coalesce(request_id, vertex_id, path))
),
-- Core closes a provider only once its work is done, even if the log lacks a response.
closed as (
    select run_id, name, max(exited_at) as exited_at
    from plugin_processes
    where run_id in (select unnest($runs))
    group by all
    having bool_and(exited_at is not null and exit_error is null)
)
select calls.run_id,
    calls.line_no, calls.response_line_no, calls.plugin, calls.service, calls.operation, calls.method, calls.path,
    calls.status_code, calls.error_code, calls.attempt, calls.outcome, calls.poll_no, calls.resource_type,
    vertices.address,
    epoch_ms(runs.ended_at - if(is_poll, polling_since, calls.started_at)) as open_ms
from calls
join runs using (run_id)
left join rpcs using (rpc_id)
left join vertices on vertices.vertex_id = calls.vertex_id
left join closed on closed.run_id = calls.run_id and closed.name = calls.plugin
where coalesce(rpcs.status <> 'ok', true) and coalesce(vertices.status <> 'ok', true)
    and not coalesce(runs.outcome = 'unknown' and closed.exited_at >= calls.started_at, false) and (
    calls.outcome = 'unanswered'
    or ((is_poll or (attempt > 1 and status_code >= 400)) and is_last and (
        rpcs.status = 'unfinished' or vertices.status = 'unfinished'
        or (calls.line_no > coalesce(last_other_line, 0) and calls.started_at + interval 3 minutes > runs.ended_at)
    ))
)
order by calls.line_no
