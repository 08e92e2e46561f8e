-- One row per operation, status and error code with which API calls of $run failed, up to $listed. One that failed
-- $repeated times in a row comes first, and then the one that went on failing longest. Throttles are not counted here.
-- Nor is "not found" on a read: providers read before they create, and after they delete.
with attempts as (
    select *,
        not is_throttled and (outcome = 'lost' or coalesce(status_code >= 400, false))
            and not (coalesce(status_code = 404 or regexp_matches(error_code, 'NotFound|NoSuch'), false)
                and not is_retried and coalesce(regexp_matches(operation, '^(GET |HEAD |Describe|Get|List|Head)'), true))
            as has_failed,
        -- Failures of one call with nothing else between them share this number.
        count(*) filter (not has_failed) over same_call as streak,
        lead(status_code < 400) over same_call as is_next_ok
    from api_calls
    where run_id = $run and plugin is distinct from 'backend'
    window same_call as (partition by plugin, service, operation, path, request_id, walk_id order by line_no)
),
streaks as (
    select plugin, service, operation, status_code, error_code,
        count(*) as failures,
        min(line_no) as line_no,
        max(epoch_ms(started_at) + coalesce(duration_ms, 0)) - min(epoch_ms(started_at)) as lasted_ms,
        coalesce(arg_max_null(is_next_ok, attempts.line_no), false) as has_recovered
    from attempts
    where has_failed
    group by plugin, service, operation, status_code, error_code, path, request_id, walk_id, streak
)
select plugin, service, operation, status_code, error_code,
    (sum(failures) over same_failure)::bigint as failures,
    streaks.failures as in_a_row,  -- This and the rest are of the longest streak.
    lasted_ms, has_recovered, line_no
from streaks
window same_failure as (partition by plugin, service, operation, status_code, error_code)
qualify row_number() over (same_failure order by streaks.failures >= $repeated desc, lasted_ms desc nulls last, line_no) = 1
order by in_a_row >= $repeated desc, lasted_ms desc nulls last, line_no
limit $listed
