"""The runs that a triage is about, and the store that they are compared with."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.queries import ask
from pipeline.grammar.signatures import Rules
from pipeline.store.querying import Record, select

IN_RUNS = "run_id in (select unnest($runs))"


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


@dataclass(frozen=True)
class Scope:
    db: DuckDBPyConnection
    run_ids: list[str]
    store: DuckDBPyConnection | None
    rules: Rules

    def select(self, query: str, **parameters: Any) -> list[Record]:
        """Asks about the runs, in a query that uses `IN_RUNS`."""
        return select(self.db, query, {"runs": self.run_ids, **parameters})

    @cached_property
    def runs(self) -> dict[str, Record]:
        rows: list[Any] = ask(self.db, "runs", RunRow, runs=self.run_ids)
        return {run["run_id"]: run for run in rows}

    @cached_property
    def own_reports(self) -> list[str]:
        """The report at hand as the store would name it. An issue stays the same one however it is edited."""
        sources = list({run["source_id"] for run in self.runs.values()})
        query = "select distinct url from locations where source_id in (select unnest($sources)) and url is not null"
        for db in filter(None, (self.db, self.store)):
            if found := select(db, query, {"sources": sources}):
                return [*sources, *(row["url"] for row in found)]
        return sources


def grouped(rows: Iterable[Record], key: str) -> defaultdict[Any, list[Record]]:
    """The rows by one column, which is taken out of them."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.pop(key)].append(row)
    return groups
