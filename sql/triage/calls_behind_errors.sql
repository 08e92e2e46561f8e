-- One row per error among $errors for which the log shows the API call that caused it.
-- A failed call is often an ordinary answer, such as the 404 of a read before a create. So a call counts only if
--   the error quotes its code or status:  "creating IAM Role (audit): ... StatusCode: 403, api error AccessDenied";
--   it got no response, and the error names its operation or path; or
--   the resource made no call after it.
with calls as (from api_calls where run_id in (select unnest($runs))),
last_calls as (select vertex_id, max(line_no) as line_no from calls where vertex_id is not null group by all),
chosen as (select *, concat_ws(' ', summary, detail) as text from errors where error_id in (select unnest($errors))),
pairs as (
    select error_id,
        calls.line_no, calls.response_line_no, calls.plugin, calls.service, calls.operation, calls.method, calls.path,
        calls.status_code, calls.error_code, calls.attempt, calls.outcome, calls.poll_no, calls.resource_type,
        coalesce(calls.vertex_id = chosen.vertex_id, false) as is_of_resource,
        coalesce(contains(text, error_code), false) as names_code,
        coalesce(status_code >= 400 and regexp_matches(text, '\b' || status_code || '\b'), false) as names_status,
        coalesce(contains(text, operation) or (length(path) > 1 and contains(text, path)), false) as names_call,
        is_of_resource and last_calls.line_no is not null as is_last
    from chosen
    join calls on calls.run_id = chosen.run_id and coalesce(response_line_no, calls.line_no) <= chosen.line_no
        and coalesce(calls.vertex_id = chosen.vertex_id, calls.resource_type = chosen.failed_type, true)
    left join last_calls on last_calls.vertex_id = calls.vertex_id and last_calls.line_no = calls.line_no
    where not is_retried and (status_code >= 400 or error_code is not null or outcome = 'lost' or (is_last and is_poll))
)
select * exclude (names_code, names_status, names_call, is_last)
from pairs
where names_code or names_status or is_last or (names_call and outcome = 'lost')
qualify row_number() over (
    partition by error_id order by is_of_resource desc, names_call desc, names_code desc, line_no desc
) = 1
