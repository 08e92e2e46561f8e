"""Gathers the API calls that bear on a death, an error or a wait."""

from collections.abc import Mapping, Sequence

from pipeline.analysis.triage.scope import IN_RUNS, Scope, grouped
from pipeline.store.querying import Record

_CALL = """calls.line_no, calls.response_line_no, calls.plugin, calls.service, calls.operation, calls.method,
    calls.path, calls.status_code, calls.error_code, calls.attempt, calls.outcome, calls.poll_no, calls.resource_type"""
_CALLS = f"calls as (from api_calls where {IN_RUNS})"
_ERRORS_TRACED = 100  # Each is compared with every call that failed.
_LONGEST_POLL_GAP = "interval 3 minutes"


def before_deaths(scope: Scope) -> Mapping[str, Record]:
    """By the id of the failure and of its panic. The culprit's own last call says more than a bystander's."""
    rows = scope.select(
        f"""with {_CALLS}
        select failure_id, deaths.panic_id, {_CALL}, culprits.vertex_id is not null as is_of_resource
        from provider_failures as deaths
        left join plugin_processes as processes using (process_id)
        join calls on calls.run_id = deaths.run_id and calls.plugin = deaths.plugin
            and calls.line_no between coalesce(processes.line_no, 0) and deaths.line_no
        left join (select failure_id, vertex_id from failed_resources where role = 'culprit') as culprits
            using (failure_id, vertex_id)
        where deaths.operation is distinct from 'start'
        qualify row_number() over (partition by failure_id order by is_of_resource desc, calls.line_no desc) = 1"""
    )
    return {key: row for row in rows for key in (row.pop("failure_id"), row.pop("panic_id")) if key}


def behind_errors(scope: Scope, errors: Sequence[Record]) -> Mapping[str, Record]:
    """By the error's id. A failed call is often an ordinary answer, so it counts only if the error quotes its code,
    or if the resource made no call after it."""
    rows = scope.select(
        f"""with {_CALLS},
        last_calls as (select vertex_id, max(line_no) as line_no from calls where vertex_id is not null group by all),
        chosen as (
            select *, concat_ws(' ', summary, detail) as text from errors where error_id in (select unnest($ids))
        ),
        pairs as (
            select error_id, {_CALL}, coalesce(calls.vertex_id = chosen.vertex_id, false) as is_of_resource,
                coalesce(contains(text, error_code), false) as names_code,
                coalesce(status_code >= 400 and regexp_matches(text, '\\b' || status_code || '\\b'), false)
                    as names_status,
                coalesce(contains(text, operation) or (length(path) > 1 and contains(text, path)), false) as names_call,
                is_of_resource and last_calls.line_no is not null as is_last
            from chosen
            join calls on calls.run_id = chosen.run_id and calls.line_no <= chosen.line_no
                and coalesce(calls.vertex_id = chosen.vertex_id, calls.resource_type = chosen.failed_type, true)
            left join last_calls on last_calls.vertex_id = calls.vertex_id and last_calls.line_no = calls.line_no
            where not is_retried
                and (status_code >= 400 or error_code is not null or outcome = 'lost' or (is_last and is_poll))
        )
        select * exclude (names_code, names_status, names_call, is_last) from pairs
        where names_code or names_status or is_last or (names_call and outcome = 'lost')
        qualify row_number() over (
            partition by error_id order by is_of_resource desc, names_call desc, names_code desc, line_no desc
        ) = 1""",
        ids=[error["error_id"] for error in errors if error["signature"]][:_ERRORS_TRACED],
    )
    return {row.pop("error_id"): row for row in rows}


def never_ended(scope: Scope) -> Mapping[str, list[Record]]:
    """By run: each call with no response, and the last poll of each wait that the log does not show to end."""
    rows = scope.select(
        f"""with {_CALLS},
        ends as (
            select *,
                max(line_no) filter (not is_poll) over (partition by run_id, plugin) as last_other_line,
                min(started_at) filter (is_poll) over wait as polling_since,
                line_no = max(line_no) over wait as is_last
            from calls window wait as (partition by run_id, coalesce(request_id, vertex_id, path))
        )
        select calls.run_id, {_CALL}, vertices.address,
            epoch_ms(runs.ended_at - if(is_poll, polling_since, calls.started_at)) as open_ms
        from ends as calls
        join runs using (run_id)
        left join rpcs using (rpc_id)
        left join vertices on vertices.vertex_id = calls.vertex_id
        where coalesce(rpcs.status <> 'ok', true) and coalesce(vertices.status <> 'ok', true) and (
            calls.outcome = 'unanswered'
            or ((is_poll or (attempt > 1 and status_code >= 400)) and is_last and (
                rpcs.status = 'unfinished' or vertices.status = 'unfinished'
                or (calls.line_no > coalesce(last_other_line, 0)
                    and calls.started_at + {_LONGEST_POLL_GAP} > runs.ended_at)
            ))
        )
        order by calls.line_no"""
    )
    return grouped(rows, "run_id")
