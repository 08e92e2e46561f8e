"""Runs a query, gives its rows as dicts, and groups such rows."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import itemgetter
from typing import Any

from duckdb import DuckDBPyConnection

Record = dict[str, Any]


def select(db: DuckDBPyConnection, query: str, parameters: Mapping[str, Any] | None = None) -> list[Record]:
    cursor = db.execute(query, parameters)
    names = [column[0] for column in cursor.description]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]


def grouped_by(rows: Iterable[Record], *columns: str) -> defaultdict[Any, list[Record]]:
    """The key is the value of one column, or a tuple for several."""
    groups, key_of = defaultdict(list), itemgetter(*columns)
    for row in rows:
        groups[key_of(row)].append(row)
    return groups
