"""Runs the queries that are kept as files under sql/, and gives their rows a type.

    class Drift(TypedDict):
        address: str
        action: str

    ask(db, "triage/drifts", Drift, runs=run_ids)  # Runs sql/triage/drifts.sql, with `$runs` filled in.

The type names exactly the query's columns, or the call fails. The rows are dicts, so they are ready for JSON.
"""

from collections import defaultdict
from functools import cache
from typing import Any, TypeVar, cast

from duckdb import DuckDBPyConnection

from pipeline.settings import SQL

ResultRow = TypeVar("ResultRow")


@cache
def sql_text(name: str) -> str:
    return (SQL / f"{name}.sql").read_text("utf-8")


def ask(db: DuckDBPyConnection, query: str, row_type: type[ResultRow], /, **parameters: object) -> list[ResultRow]:
    columns, rows = _execute(db, query, parameters)
    _check_columns(query, columns, row_type)
    return [cast(ResultRow, dict(zip(columns, row, strict=True))) for row in rows]


def ask_grouped(
    db: DuckDBPyConnection, query: str, row_type: type[ResultRow], /, **parameters: object
) -> defaultdict[str, list[ResultRow]]:
    """The rows, grouped by the query's first column. That is an id, and `row_type` names only the other columns."""
    (_, *columns), rows = _execute(db, query, parameters)
    _check_columns(query, columns, row_type)
    groups = defaultdict(list)
    for key, *values in rows:
        groups[key].append(cast(ResultRow, dict(zip(columns, values, strict=True))))
    return groups


def ask_values(
    db: DuckDBPyConnection, query: str, _value_type: type[ResultRow], /, **parameters: object
) -> list[ResultRow]:
    """The values of a query that has one column."""
    return [value for (value,) in _execute(db, query, parameters)[1]]


def _execute(db: DuckDBPyConnection, query: str, parameters: dict[str, object]) -> tuple[list[str], list[Any]]:
    cursor = db.execute(sql_text(query), parameters)
    return [column[0] for column in cursor.description], cursor.fetchall()


def _check_columns(query: str, columns: list[str], row_type: type) -> None:
    if differing := set(columns) ^ row_type.__annotations__.keys():
        raise TypeError(f"{query}.sql and {row_type.__name__} differ in the columns {sorted(differing)}")
