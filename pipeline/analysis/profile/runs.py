"""The run that a profile or a comparison is about, and the facts that both give of it."""

from datetime import datetime
from typing import NamedTuple, TypedDict

from duckdb import DuckDBPyConnection

from pipeline.store.sql_files import ResultRow, ask


class RunFacts(TypedDict):
    run_id: str
    tool: str | None
    version: str | None
    command: str | None
    workspace: str | None
    unit: str | None
    outcome: str
    log_level: str | None
    is_torn: bool | None
    started_at: datetime | None
    clock: str | None
    is_length_lower_bound: bool | None
    duration_ms: float | None
    resolution_ms: float
    runs_in_file: int | None


class BudgetPart(TypedDict):
    """A row of `time_budget`."""

    phase: str
    duration_ms: float | None
    share: float | None
    is_open: bool
    is_upper_bound: bool
    resolution_ms: float
    provider_start_ms: float | None


class TimeToFailure(TypedDict):
    address: str
    action: str | None
    status: str
    at_least_ms: float | None
    resolution_ms: float | None


class ProfiledRun(NamedTuple):
    db: DuckDBPyConnection
    run_id: str
    runs_in_file: int | None = None  # In the log file that it was chosen from. None for a stored run.

    def ask(self, query: str, row_type: type[ResultRow], **parameters: object) -> list[ResultRow]:
        """Runs a query of sql/, in which `$run` is this run's id."""
        return ask(self.db, query, row_type, run=self.run_id, **parameters)

    def describe(self) -> RunFacts:
        return self.ask("profile/run", RunFacts, runs_in_file=self.runs_in_file)[0]

    def budget(self) -> list[BudgetPart]:
        return self.ask("profile/budget", BudgetPart)

    def failed(self) -> list[TimeToFailure]:
        return self.ask("profile/failed_resources", TimeToFailure)
