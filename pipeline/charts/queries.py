"""Runs the queries in sql/dashboards.

Each `$name` in a query is replaced by a literal rather than bound, so that the page can show SQL that runs as it
stands. A query applies the filters by reading from a macro in sql/internal, such as `internal.chosen_runs($filters)`.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache

from duckdb import DuckDBPyConnection

from pipeline.store.querying import Record, select
from pipeline.store.sql_files import sql_text
from pipeline.store.views import literal

Value = str | int | date | Sequence["Value"] | Mapping[str, "Value"] | None

_PARAMETER = re.compile(r"\$([a-z_]+)")
_HEADER = re.compile(r"(?:--.*\n)*")


@dataclass(frozen=True)
class Answer:
    sql: str  # With its values written in, so that it can be pasted into `etl sql`.
    rows: list[Record]


def ask(db: DuckDBPyConnection, name: str, **values: Value) -> Answer:
    sql = _PARAMETER.sub(lambda match: _spelled(values[match[1]]), _text(name))
    return Answer(sql, select(db, sql))


@cache
def _text(name: str) -> str:
    """A query's text without its opening comment, since `etl sql` would take a leading `--` for an option."""
    return _HEADER.sub("", sql_text(f"dashboards/{name}"), count=1).rstrip(";\n")


def _spelled(value: Value) -> str:
    match value:
        case None:
            return "null"
        case str():
            return literal(value)
        case date():
            return f"date '{value:%Y-%m-%d}'"
        case Mapping():
            return "{" + ", ".join(f"{name}: {_spelled(field)}" for name, field in value.items()) + "}"
        case Sequence():
            return f"[{', '.join(map(_spelled, value))}]"
    return str(value)
