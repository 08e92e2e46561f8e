"""Gathers the API calls that bear on a death, an error or a wait."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

from pipeline.analysis.triage.scope import Scope
from pipeline.store.sql_files import ask_grouped

_MOST_ERRORS = 100  # Each is compared with every call that failed, which is slow for thousands.


class CallRow(TypedDict):
    """Columns of `api_calls`."""

    line_no: int
    response_line_no: int | None
    plugin: str | None
    service: str | None
    operation: str | None
    method: str | None
    path: str | None
    status_code: int | None
    error_code: str | None
    attempt: int | None
    outcome: str
    poll_no: int | None
    resource_type: str | None


class RelatedCall(CallRow):
    is_of_resource: bool  # Whether the log proves that the resource which failed made it.


class OpenCall(CallRow):
    address: str | None
    open_ms: float | None  # From its start, or from the first poll, to the end of the log.


def before_deaths(scope: Scope) -> dict[str, RelatedCall]:
    """The last call before each death of a plugin, by the id of its panic or, if it has none, of the failure."""
    if "api_calls" not in scope.tables_with_rows:
        return {}
    found = ask_grouped(scope.db, "triage/calls_before_deaths", RelatedCall, runs=scope.run_ids)
    return {death_id: calls[-1] for death_id, calls in found.items()}


def behind_errors(scope: Scope, error_ids: Sequence[str]) -> dict[str, RelatedCall]:
    """The call that caused each error, by the error's id."""
    if not error_ids or "api_calls" not in scope.tables_with_rows:
        return {}
    found = ask_grouped(
        scope.db, "triage/calls_behind_errors", RelatedCall, runs=scope.run_ids, errors=error_ids[:_MOST_ERRORS]
    )
    return {error_id: call for error_id, (call,) in found.items()}


def never_ended(scope: Scope) -> defaultdict[str, list[OpenCall]]:
    """By run: each call with no response, and the last poll of each wait that the log does not show to end."""
    if "api_calls" not in scope.tables_with_rows:
        return defaultdict(list)
    return ask_grouped(scope.db, "triage/open_calls", OpenCall, runs=scope.run_ids)
