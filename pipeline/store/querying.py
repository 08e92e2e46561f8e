"""Runs a query, and gives its rows as dicts."""

from collections.abc import Mapping
from typing import Any

from duckdb import DuckDBPyConnection

Record = dict[str, Any]


def select(db: DuckDBPyConnection, query: str, parameters: Mapping[str, Any] | None = None) -> list[Record]:
    cursor = db.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]
