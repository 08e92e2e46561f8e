-- Which API calls were made for one resource?
-- A provider logs only the resource type, so with several of one type at work the log may not show whose a call is.
-- Such calls are listed too if they were made while this resource was at work, with `is_certain` false.
with own as (from vertices where run_id = $run_id and not is_container and internal.is_instance(address, $resource))
select run_id, line_no, service, operation, status_code, error_code, outcome, attempt, is_throttled, is_poll,
    duration_ms, coalesce(backoff_ms, poll_ms) as slept_ms, resolution_ms, vertex_id is not null as is_certain
from api_calls as calls
where run_id = $run_id and exists (
    from own
    where own.vertex_id = calls.vertex_id or (
        calls.vertex_id is null
        and own.resource_type = calls.resource_type
        and calls.line_no between own.line_no and coalesce(own.end_line, calls.line_no)
    )
)
order by is_certain desc, line_no, call_id;
