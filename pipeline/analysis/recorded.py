"""Finds the runs that `etl record` has just stored."""

from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.store.sql_files import ask


class RecordedRun(TypedDict):
    run_id: str
    exit_code: int | None
    duration_ms: float | None


def runs_at_path(db: DuckDBPyConnection, path: str) -> dict[str, RecordedRun]:
    return {run["run_id"]: run for run in ask(db, "lookup/runs_at_path", RecordedRun, path=path)}
