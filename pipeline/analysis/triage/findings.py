"""Gathers what triage says about some runs. The result is also what `--format json` prints."""

from collections.abc import Sequence
from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.masking import has_older_masking
from pipeline.analysis.queries import ask
from pipeline.analysis.triage import advice, calls
from pipeline.analysis.triage.changes import changes_and_warnings
from pipeline.analysis.triage.crashes import crashes, failures
from pipeline.analysis.triage.errors import errors
from pipeline.analysis.triage.links import Homes
from pipeline.analysis.triage.scope import IN_RUNS, Scope
from pipeline.analysis.triage.waiting import waiting
from pipeline.grammar.signatures import Rules, released_rules
from pipeline.store.querying import Record


class Line(TypedDict):
    line_no: int
    text: str
    is_anchor: bool


def gather(
    db: DuckDBPyConnection,
    run_ids: Sequence[str],
    store: DuckDBPyConnection | None,
    rules: Rules | None = None,
    only: str | None = None,
) -> Record:
    """`db` holds the runs, and `store` what to compare them with. `only` is the one panic or error to tell of."""
    scope = Scope(db, list(run_ids), store, rules or released_rules())
    homes, last_calls = Homes(scope), calls.before_deaths(scope)
    findings: Record = {
        "runs": [run | {"advice": advice.for_kill(run)} for run in scope.runs.values()],
        "crashes": crashes(scope, homes, last_calls, only),
        "failures": [] if only else failures(scope, homes, last_calls),
        "in_flight": scope.select(f"select run_id, address, action from in_flight_at_crash where {IN_RUNS}"),
        "errors": errors(scope, homes, only),
        "waiting": waiting(scope),
        **changes_and_warnings(scope),
        "has_older_masking": store is not None and has_older_masking(store),
    }
    return findings | {"missing": advice.missing(findings), "has_findings": _has_findings(findings)}


def _has_findings(findings: Record) -> bool:
    """Whether a reply would tell a reporter anything that the report does not."""
    return bool(
        findings["crashes"]
        or findings["failures"]
        or any(run["outcome"] == "crash" for run in findings["runs"])
        or any(wait["is_stalled"] for wait in findings["waiting"])
        or any(error["is_provider_bug"] or error["is_known"] for error in findings["errors"])
    )


def lines_around(db: DuckDBPyConnection, findings: Record) -> list[Line]:
    """The first crash, death or error in its own lines."""
    anchor = next(iter(findings["crashes"] or findings["failures"] or findings["errors"]), None)
    if anchor is None:
        return []
    if anchor.get("diagnostic_line"):
        return ask(db, "diagnostic_lines", Line, run=anchor["run_id"], line=anchor["diagnostic_line"])
    source_id = next(run["source_id"] for run in findings["runs"] if run["run_id"] == anchor["run_id"])
    return ask(db, "lines_around", Line, source=source_id, line=anchor["line_no"])
