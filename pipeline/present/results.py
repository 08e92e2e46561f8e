"""Runs a user's SQL so that it cannot change anything, and writes out the rows."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any, TextIO

import duckdb

from pipeline.errors import EtlError
from pipeline.present.json_values import plain
from pipeline.present.terminal_table import fitted
from pipeline.present.text import inert, markdown_text, one_line
from pipeline.store.damage import query_failure
from pipeline.store.views import literal

TABLE_ROWS = 1000
# A query that is only a name, such as `run_overview`.
_NAME = re.compile(r"\s*([A-Za-z_]\w*(?:\.\w+)?)\s*;?\s*")
# A spreadsheet would run a cell such as `=HYPERLINK(...)` or `@SUM(A1)` as a formula.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# These table functions write files or change settings.
_SIDE_EFFECTS = re.compile("enable_logging|enable_profiling|(?:force_)?checkpoint")
# These run the SQL that a string holds.
_EVALUATORS = {"query", "json_execute_serialized_sql"}


@dataclass(frozen=True)
class QueryResult:
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]


def ask(db: duckdb.DuckDBPyConnection, query: str) -> QueryResult:
    if name := _NAME.fullmatch(query):
        query = f"from {name[1]}"
    try:
        statements = db.extract_statements(query)
        is_query = all(statement.type == duckdb.StatementType.SELECT for statement in statements)
        if len(statements) > 1 or not is_query or _has_side_effects(db, query):
            raise EtlError(
                "Only a single query that reads is allowed. To save its rows, use --format and redirect them."
            )
        # A read-only connection still lets COPY overwrite files, even inside a WITH. query() refuses that.
        guarded = f"query({literal(query)})"
        relation = db.sql(f"from {guarded}")
        # Times with a zone are fetched as text, since DuckDB would need pytz to make Python objects of them.
        columns = [
            f"#{n}::varchar" if "WITH TIME ZONE" in str(kind) else f"#{n}" for n, kind in enumerate(relation.types, 1)
        ]
        return QueryResult(
            relation.columns, _fetch_in_batches(db.execute(f"select {', '.join(columns)} from {guarded}"))
        )
    except duckdb.Error as error:
        raise _as_user_error(error) from error


def _has_side_effects(db: duckdb.DuckDBPyConnection, query: str) -> bool:
    """Looks at the functions in the query's syntax tree, so that `where text like '%checkpoint%'` is allowed."""
    ((tree,),) = db.execute("select json_serialize_sql(?)", [query]).fetchall()
    functions = {name.lower() for name in re.findall(r'"function_name":"(\w+)"', tree)}
    if functions & _EVALUATORS:
        return bool(_SIDE_EFFECTS.search(query.lower()))
    return any(map(_SIDE_EFFECTS.fullmatch, functions))


def _fetch_in_batches(cursor: duckdb.DuckDBPyConnection) -> Iterator[Sequence[Any]]:
    try:
        while rows := cursor.fetchmany(10_000):
            yield from rows
    except duckdb.Error as error:
        raise _as_user_error(error) from error


def _as_user_error(error: duckdb.Error) -> EtlError:
    return EtlError(query_failure(error, "`etl views` lists the tables and views, and `etl views NAME` their columns."))


def _cell_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | dict):
        return json.dumps(plain(value), ensure_ascii=False)
    return "" if value is None else str(value)


def rounded(value: Any) -> Any:
    """A float as text with up to three decimals, unless it is too small for that. Any other value stays as it is."""
    is_rounded = isinstance(value, float) and not 0 < abs(value) < 0.001
    return f"{value:.3f}".rstrip("0").rstrip(".") if is_rounded else value


def write_json(result: QueryResult, out: TextIO) -> None:
    opening = "[\n"
    for row in result.rows:
        out.write(opening + json.dumps(dict(zip(result.columns, map(plain, row), strict=True))))
        opening = ",\n"
    out.write("[]\n" if opening == "[\n" else "\n]\n")


def write_csv(result: QueryResult, out: TextIO) -> None:
    def cell(value: Any) -> str:
        return ("'" if isinstance(value, str) and _FORMULA.match(value) else "") + inert(_cell_text(value))

    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(cell, result.columns))
    writer.writerows(map(cell, row) for row in result.rows)


def write_markdown(result: QueryResult, out: TextIO) -> None:
    out.write(f"| {' | '.join(map(markdown_text, result.columns))} |\n|{'---|' * len(result.columns)}\n")
    for row in result.rows:
        out.write(f"| {' | '.join(markdown_text(_cell_text(rounded(value))) for value in row)} |\n")


def write_table(result: QueryResult, out: TextIO, width: int | None) -> bool:
    """Returns whether rows are left out."""
    rows = list(islice(result.rows, TABLE_ROWS + 1))
    cells = [
        ["NULL" if value is None else one_line(_cell_text(rounded(value))) for value in row]
        for row in rows[:TABLE_ROWS]
    ]
    names = [one_line(name) for name in result.columns]
    is_number = [any(isinstance(row[n], int | float | Decimal) for row in rows) for n in range(len(names))]
    out.write(fitted(names, cells, is_number, width))
    return len(rows) > TABLE_ROWS
