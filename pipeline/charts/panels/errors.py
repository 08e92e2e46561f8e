"""The errors of many runs, by signature."""

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures.model import BLUE, RED, Figure, FigureRow, counts, stacked
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import KNOWN, LINE, REPORT, RUN, count_column, tip, word_column
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.text import one_line
from pipeline.store.querying import Record

_CHARTED = 12
_BUG = "provider bug"
NO_CATEGORY = "uncategorised"
_FACTS = [
    TableColumn("Program", "program", "word", missing="several or unknown"),
    word_column("Category", "category", missing=""),
    count_column("Reports", "reports"),
    count_column("Runs", "runs"),
    TableColumn("Last seen", "last_seen", "word"),
    *KNOWN,
]


def top_errors(
    db: DuckDBPyConnection,
    filters: Filters = EVERYTHING,
    limit: int = 12,
    containing: str = "",
    category: str | None = None,
) -> Panel:
    """The most reported error signatures, with their issue and fix; `category` is one of `errors.category`."""
    of_category = " in this category" if category else ""
    return Panel.of(
        filters.ask(db, "top_errors", category="" if category == NO_CATEGORY else category),
        "Recurring errors",
        "Counts reports of each error, with ids, names and numbers masked. "
        "One that only follows from a panic is under Crashes.",
        if_empty=f"These runs hold no error{filters.of_provider}{of_category}, crashes aside.",
        limit=limit,
        containing=containing,
        draw=_reports,
        columns=[TableColumn("Signature", "signature"), *_FACTS],
        link=_to_error,
    )


def _to_error(row: Record) -> PageLink:
    return PageLink("error", {"error": row["example_id"]})


def _reports(errors: list[Record]) -> Figure:
    rows = [
        FigureRow(
            one_line(row["signature"]),
            stacked({_BUG if row["category"] == "provider_bug" else "": row["reports"]}),
            f"{row['reports']:,}",
            tip({"Program": row["program"], "Reports": row["reports"], "Runs": row["runs"]}),
            _to_error(row),
        )
        for row in errors[:_CHARTED]
    ]
    return counts(rows, "Reports", {_BUG: RED, "": BLUE})


def known_error(db: DuckDBPyConnection, error_id: str) -> Panel:
    answer = ask(db, "error", error_id=error_id)
    names_no_cause = any(row["names_no_cause"] for row in answer.rows)
    return Panel.of(
        answer,
        one_line(answer.rows[0]["signature"]) if answer.rows else "Error",
        "In the whole store. `etl show` takes the id, and so does `etl mark`, which adds an issue and a fix."
        + (" The signature names no cause, so these errors may have nothing in common." if names_no_cause else ""),
        if_empty="No error with a signature has this id.",
        columns=[TableColumn("Id", "example_id", "word"), *_FACTS],
    )


def error_runs(db: DuckDBPyConnection, error_id: str, filters: Filters, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "error_runs", error_id=error_id),
        "Runs",
        "Each error with this signature, latest first. Each opens its run's log there.",
        if_empty="These runs do not have this error.",
        limit=limit,
        columns=[
            *RUN,
            LINE,
            TableColumn("Where", "address", "code", missing=""),
            TableColumn("Error", "summary"),
            *REPORT,
        ],
        link=links.to_line,
    )
