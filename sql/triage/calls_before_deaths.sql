-- One row per death of a plugin in $runs: the last API call before it. The culprit's own last call is preferred to a
-- later one of another resource. `id` is the panic's, or the failure's if there is no stack trace.
with calls as (from api_calls where run_id in (select unnest($runs))),
culprits as (select failure_id, vertex_id from failed_resources where role = 'culprit')
select coalesce(deaths.panic_id, failure_id) as id,
    calls.line_no, calls.response_line_no, calls.plugin, calls.service, calls.operation, calls.method, calls.path,
    calls.status_code, calls.error_code, calls.attempt, calls.outcome, calls.poll_no, calls.resource_type,
    culprits.vertex_id is not null as is_of_resource
from provider_failures as deaths
left join plugin_processes as processes using (process_id)
join calls on calls.run_id = deaths.run_id and calls.plugin = deaths.plugin
    and calls.line_no between coalesce(processes.line_no, 0) and deaths.line_no
left join culprits using (failure_id, vertex_id)
where deaths.operation is distinct from 'start'
qualify row_number() over (partition by failure_id order by is_of_resource desc, calls.line_no desc) = 1
