"""Shows the rows of a user's own query."""

from dataclasses import replace
from decimal import Decimal
from itertools import islice

from duckdb import DuckDBPyConnection

from pipeline.charts.filters import EMPTY_STORE
from pipeline.charts.panel import Panel
from pipeline.charts.table import PanelTable, TableColumn
from pipeline.errors import EtlError
from pipeline.present import results
from pipeline.present.text import counted
from pipeline.store.querying import Record, select
from pipeline.store.snapshots import Store

_OUT_OF_DATE = (
    "The store has changed since `db` connected, so this answer may be out of date. "
    "Run `db = pipeline.connect()` again, then this cell."
)


def query(db: DuckDBPyConnection, sql: str, limit: int = 100) -> Panel:
    """The first rows of any query that reads, as a table; a mistake in the SQL gives a note."""
    panel, behind = _answer(db, sql, limit), Store.behind(db)
    if behind and behind[0].latest() != behind[1]:
        return replace(panel, note=f"{_OUT_OF_DATE}\n{panel.note}".strip())
    return panel


def _answer(db: DuckDBPyConnection, sql: str, limit: int) -> Panel:
    try:
        answer = results.ask(db, sql)
        rows = [dict(zip(answer.columns, row, strict=True)) for row in islice(answer.rows, limit + 1)]
    except EtlError as error:
        return Panel("", note=str(error))
    if not rows:
        return Panel("", note="No rows match." if select(db, "select 1 from runs limit 1") else EMPTY_STORE)
    caption = f"The first {limit:,} rows; `limit=` shows more." if len(rows) > limit else counted(len(rows), "row")
    rows = rows[:limit]
    return Panel("", caption, rows=rows, table=PanelTable([_column(name, rows) for name in answer.columns], rows))


def _column(name: str, rows: list[Record]) -> TableColumn:
    if any(type(row[name]) in (int, float, Decimal) for row in rows):
        return TableColumn(name, lambda row: results.rounded(row[name]), "number", missing="null")
    is_short = all(len(str(row[name])) <= 30 for row in rows)
    return TableColumn(name, name, "word" if is_short else "text", missing="null")
