"""The warnings of many runs, and of one."""

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.filters import Filters
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import LINE, RUN, STACK, count_column, joined
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.text import one_line, shortened
from pipeline.store.querying import Record


def _place(warning: Record) -> str:
    file, line = warning["config_file"], warning["config_line"]
    return joined(warning["address"], f"{file}:{line}" if file and line else file)


_SHOWN = [
    LINE,
    TableColumn("Where", _place, "code", missing=""),
    count_column("Times", "occurrences"),
    TableColumn("Warning", lambda row: "\n".join(filter(None, [row["summary"], row["detail"]]))),
]


def top_warnings(db: DuckDBPyConnection, filters: Filters, limit: int, containing: str = "") -> Panel:
    return Panel.of(
        filters.ask(db, "top_warnings"),
        "Warnings",
        "Those in the most runs come first. The filters choose the warnings, but all their runs count.",
        if_empty=f"These runs hold no warning{filters.of_provider}.",
        limit=limit,
        containing=containing,
        columns=[
            TableColumn("Warning", "signature"),
            count_column("Runs", "runs"),
            count_column("Times", "occurrences"),
            TableColumn("Stacks", lambda row: ", ".join(row["stacks"] or ()) or None, missing=""),
            TableColumn("Last seen", "last_seen", "word", missing=""),
            TableColumn("Detail", lambda row: shortened(row["detail"] or "", 160), missing=""),
        ],
        link=lambda row: PageLink("warning", {"warning": row["signature"]}),
    )


def warning_runs(db: DuckDBPyConnection, signature: str, filters: Filters, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "warning_runs", signature=signature),
        one_line(signature),
        "Each warning with this signature, latest first. Each opens its run's log there.",
        if_empty="These runs do not have this warning.",
        limit=limit,
        columns=[*RUN, STACK, *_SHOWN],
        link=links.to_line,
    )


def run_warnings(db: DuckDBPyConnection, run_id: str, limit: int = 50) -> Panel:
    return Panel.of(
        ask(db, "run_warnings", run_id=run_id),
        "Warnings",
        "The console folds warnings with one summary into the first. “Times” counts them all.",
        if_empty="The log shows no warning.",
        limit=limit,
        columns=_SHOWN,
        link=links.to_line,
    )
