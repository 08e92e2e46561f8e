"""Gathers all that triage says about some runs. The result is also what `--format json` prints."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.masking import has_older_masking
from pipeline.analysis.triage import advice, calls
from pipeline.analysis.triage.changes import ChangeRow, DriftRow, InFlightRow, WarningRow
from pipeline.analysis.triage.crashes import CrashFinding, DeathFinding, crashes_of, deaths_of
from pipeline.analysis.triage.errors import ErrorFinding, errors_of
from pipeline.analysis.triage.links import Repositories
from pipeline.analysis.triage.missing import what_to_ask_for
from pipeline.analysis.triage.scope import RunRow, Scope
from pipeline.analysis.triage.waiting import WaitFinding, waits_of
from pipeline.grammar.signatures import Rules, released_rules
from pipeline.store.sql_files import ask


class TriagedRun(RunRow):
    advice: str | None  # What to try, if the system killed core.


class ExcerptLine(TypedDict):
    line_no: int
    text: str
    is_anchor: bool  # Whether it is the line of the crash or error itself.


class Findings(TypedDict):
    """docs/triage.md describes each key."""

    runs: list[TriagedRun]
    crashes: list[CrashFinding]
    failures: list[DeathFinding]
    in_flight: list[InFlightRow]
    errors: list[ErrorFinding]
    waiting: list[WaitFinding]
    changes: list[ChangeRow]
    drifts: list[DriftRow]
    warnings: list[WarningRow]
    has_older_masking: bool
    missing: list[str]
    has_findings: bool  # Whether a reply would tell the reporter anything that their report does not.
    lines: NotRequired[list[ExcerptLine]]


def gather(
    db: DuckDBPyConnection,
    run_ids: Sequence[str],
    store: DuckDBPyConnection | None,
    rules: Rules | None = None,
    only: str | None = None,
) -> Findings:
    """`db` holds the runs, and `store` what to compare them with. `only` is the id of one panic or error to keep to."""
    scope = Scope(db, list(run_ids), store, rules or released_rules())
    runs, repositories, last_calls = list(scope.runs.values()), Repositories(scope), calls.before_deaths(scope)
    crashes = crashes_of(scope, repositories, last_calls, only)
    deaths = [] if only else deaths_of(scope, repositories, last_calls)
    errors, waits = errors_of(scope, repositories, only), waits_of(scope)
    has_crashed = any(run["outcome"] == "crash" for run in runs)
    is_stalled = any(wait["is_stalled"] for wait in waits)
    has_notable_error = any(error["is_provider_bug"] or error["is_known"] for error in errors)
    return {
        "runs": [{**run, "advice": advice.AFTER_KILL if run["killed_line"] else None} for run in runs],
        "crashes": crashes,
        "failures": deaths,
        "in_flight": ask(db, "triage/in_flight", InFlightRow, runs=scope.run_ids) if has_crashed else [],
        "errors": errors,
        "waiting": waits,
        "changes": ask(db, "triage/changes", ChangeRow, runs=scope.run_ids),
        "drifts": ask(db, "triage/drifts", DriftRow, runs=scope.run_ids),
        "warnings": ask(db, "triage/warnings", WarningRow, runs=scope.run_ids),
        "has_older_masking": store is not None and has_older_masking(store),
        "missing": what_to_ask_for(runs, crashes, deaths, errors, waits),
        "has_findings": bool(crashes or deaths) or has_crashed or is_stalled or has_notable_error,
    }


def lines_around(db: DuckDBPyConnection, findings: Findings) -> list[ExcerptLine]:
    """The log's own lines for the first crash, else the first death, else the first error."""
    fatal: Sequence[CrashFinding | DeathFinding] = findings["crashes"] or findings["failures"]
    if not (fatal or findings["errors"]):
        return []
    first = fatal[0] if fatal else findings["errors"][0]
    if not fatal and (diagnostic_line := findings["errors"][0]["diagnostic_line"]):
        return ask(db, "triage/diagnostic_lines", ExcerptLine, run=first["run_id"], line=diagnostic_line)
    source_id = next(run["source_id"] for run in findings["runs"] if run["run_id"] == first["run_id"])
    return ask(db, "triage/lines_around", ExcerptLine, source=source_id, line=first["line_no"])
