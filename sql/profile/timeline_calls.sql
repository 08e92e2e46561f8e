-- One row per API request of $run that has a time. `owner` is the vertex that made it, else its RPC, else itself.
-- One that got no response lasts until the log ends.
select coalesce(vertex_id, rpc_id, call_id) as owner,
    epoch_us(calls.started_at - runs.started_at) / 1000 as start_ms,
    start_ms + case
        when calls.outcome = 'unanswered' then greatest(epoch_us(runs.ended_at - calls.started_at) / 1000, 0)
        else coalesce(calls.duration_ms, 0)
    end as end_ms,
    {
        address: address, resource_type: calls.resource_type, service: service, operation: operation,
        status_code: status_code, error_code: error_code, attempt: attempt, is_throttled: is_throttled,
        paired_by: paired_by, line_no: calls.line_no, backoff_ms: backoff_ms, poll_ms: poll_ms,
        duration_ms: calls.duration_ms, outcome: calls.outcome
    } as details
from api_calls as calls
join runs using (run_id)
left join vertices using (run_id, vertex_id)
where run_id = $run and calls.started_at is not null and runs.started_at is not null
order by start_ms, calls.line_no
