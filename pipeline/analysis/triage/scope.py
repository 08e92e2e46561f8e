"""The runs that a triage is about, and the store that they are compared with."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.grammar.signatures import Rules
from pipeline.store.sql_files import ask, ask_values


class RunRow(TypedDict):
    run_id: str
    source_id: str
    path: str
    unit: str | None
    tool: str | None
    version: str | None
    platform: str | None
    command: str | None
    outcome: str
    log_level: str | None
    started_at: datetime | None
    killed_line: int | None
    first_line: int
    to_add: int | None
    to_change: int | None
    to_destroy: int | None
    added: int | None
    changed: int | None
    destroyed: int | None
    is_plan_cut: bool
    has_begun_applying: bool


@dataclass(frozen=True)
class Scope:
    db: DuckDBPyConnection  # Holds the runs: a file that was read into memory, or the store.
    run_ids: list[str]
    store: DuckDBPyConnection | None  # None if there is nothing to compare with.
    rules: Rules

    @cached_property
    def runs(self) -> dict[str, RunRow]:
        return {run["run_id"]: run for run in ask(self.db, "triage/runs", RunRow, runs=self.run_ids)}

    @cached_property
    def tables_with_rows(self) -> set[str]:
        """Which of `panics`, `deaths` and `api_calls` the runs have. A query costs 5 to 15 ms even with no rows."""
        return set(ask_values(self.db, "triage/tables_with_rows", str, runs=self.run_ids))

    @cached_property
    def own_reports(self) -> list[str]:
        """The names under which the store may already hold the report that is being triaged.

        Those are the ids of its sources, and the URL of its issue. An edit changes the id, but not the URL.
        """
        sources = list({run["source_id"] for run in self.runs.values()})
        for db in filter(None, (self.db, self.store)):
            if urls := ask_values(db, "triage/urls_of_sources", str, sources=sources):
                return [*sources, *urls]
        return sources
