"""The list of runs."""

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.filters import Filters
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import count_column, joined, run_length
from pipeline.charts.table import TableColumn
from pipeline.present.text import shortened
from pipeline.store.querying import Record

ORDERS = {"date": "date", "length": "length", "resources": "size in resources", "lines": "size in lines"}


def _origin(run: Record) -> str:
    return joined(run["file"], run["unit"], run["workspace"] != "default" and run["workspace"], run["labels"])


def run_list(db: DuckDBPyConnection, filters: Filters, order: str, containing: str, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "run_list", order=order, words=containing.lower().split()),
        "Runs",
        "Latest first." if order == "date" else f"By {ORDERS[order]}, greatest first.",
        if_empty="No run passes the filters.",
        limit=limit,
        containing=containing,
        columns=[
            TableColumn("Run", "run_id", "word"),
            TableColumn("Day", "day", "word"),
            TableColumn(
                "Command", lambda row: " ".join(filter(None, [row["tool"], row["version"], row["command"]])) or None
            ),
            TableColumn("Outcome", "outcome", "word"),
            TableColumn("Length", run_length, "number"),
            count_column("Resources", "resources", missing=""),
            count_column("Lines", "lines"),
            TableColumn("From", _origin),
            TableColumn("Trouble", lambda row: shortened(row["signature"] or row["first_error"] or "", 90), missing=""),
        ],
        link=links.to_run,
    )
