"""The crashes of many runs, by signature."""

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures.axes import counts_axis, days_axis
from pipeline.charts.figures.model import BLUE, Figure, FigureRow, Mark, longest
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import KNOWN, count_column, joined, tip
from pipeline.charts.pasted import words_to_find
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.document import Element, Paragraph, Quoted, Title
from pipeline.present.text import counted, one_line
from pipeline.store.querying import Record

_CHARTED = 12
_PERIODS = {"day": "%Y-%m-%d", "week": "%Y-%m-%d", "month": "%b %Y", "quarter": "%b %Y", "year": "%Y"}


def signature_label(row: Record) -> str:
    return one_line(row["signature"] or "no stack survived")


def _versions(row: Record) -> str | None:
    ends = dict.fromkeys(row[end] for end in ("first_version", "last_version") if row[end])
    return " to ".join(ends) or None


_FACTS = [
    TableColumn("Program", "program", "word"),
    count_column("Reports", "reports"),
    count_column("Runs", "runs"),
    TableColumn("Versions", _versions, "word"),
    TableColumn("Last seen", "last_seen", "word"),
    *KNOWN,
]


def top_signatures(
    db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 12, containing: str = ""
) -> Panel:
    """The most reported crash signatures, with their trend, versions, issue and fix."""
    containing = words_to_find(containing)
    answer = filters.ask(db, "top_signatures", words=containing.lower().split())
    return Panel.of(
        answer,
        "Top crash signatures",
        "Counts reports: distinct issue URLs, or else log files. Versions are those of the program that crashed."
        + (
            ""
            if any(row["issue"] or row["fixed_in"] for row in answer.rows)
            else " `etl mark` adds an issue and a fix."
        ),
        if_empty=f"These runs hold no stack trace{filters.of_provider}.",
        limit=limit,
        containing=containing,
        draw=lambda shown: _reports_and_trend(shown[:_CHARTED]),
        columns=[TableColumn("Signature", signature_label, "code"), *_FACTS],
        link=links.to_signature,
    )


def known_signature(db: DuckDBPyConnection, panic_id: str) -> Panel:
    answer = ask(db, "signature", panic_id=panic_id)
    (row,) = answer.rows
    regression: list[Element] = [
        Title(["It has regressed"]),
        Paragraph(
            [
                "It was fixed in ",
                Quoted(row["fixed_in"]),
                f", but crashed {counted(row['regressed_runs'], 'run')} of that release or later ones, up to ",
                Quoted(row["regressed_in"]),
                f". The last was on {row['last_regressed']}." if row["last_regressed"] else ".",
            ]
        ),
    ]
    text = regression if row["regressed_runs"] else []
    return Panel.of(answer, signature_label(row), "In the whole store.", if_empty="", text=text, columns=_FACTS)


def _reports_and_trend(signatures: list[Record]) -> Figure:
    period = signatures[0]["period"]
    points = [point for row in signatures for point in row["trend"] or ()]
    most = max((point["reports"] for point in points), default=1)

    def dot(point: Record) -> Mark:
        words = tip({f"The {period} from": point["day"], "Reports": point["reports"]})
        return Mark("", point["day"].toordinal(), size=4 + 11 * (point["reports"] / most) ** 0.5, tip=words, axis=1)

    rows = [
        FigureRow(
            joined(signature_label(row), (row["program"] or "").removeprefix("terraform-provider-")),
            [Mark("", 0, row["reports"]), *map(dot, row["trend"] or ())],
            f"{row['reports']:,}" + (f" ({row['undated']:,} undated)" if row["undated"] else ""),
            tip({"Program": row["program"], "Reports": row["reports"], "Runs": row["runs"]}),
            links.to_signature(row),
        )
        for row in signatures
    ]
    axes = [counts_axis("Reports", longest(rows))]
    if days := [point["day"] for point in points]:
        axes.append(days_axis(f"Reports per {period}", min(days), max(days), _PERIODS[period]))
    return Figure(rows, axes, {"": BLUE})


def crash_trends(db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 12) -> Panel:
    """The crash signatures that are new, rising or back."""
    return Panel.of(
        filters.ask(db, "crash_trends"),
        "New, rising or back",
        "Recent means in the 30 days up to the store's newest report. An issue with both old and recent comments "
        "counts in both columns. "
        "The filters choose the signatures, but all their reports count.",
        if_empty=f"No crash{filters.of_provider} in these runs is new, rising or back.",
        limit=limit,
        columns=[
            TableColumn("Signature", signature_label, "code"),
            TableColumn("Program", "program", "word"),
            TableColumn("Trend", "state", "word"),
            count_column("Recent reports", "recent_reports"),
            count_column("Earlier", "earlier_reports"),
            *KNOWN,
        ],
        link=links.to_signature,
        is_marked=lambda row: row["state"] == "regressed",
    )


def regressions(db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 50) -> Panel:
    """The signatures that were seen at or after the version that fixed them."""
    return Panel.of(
        filters.ask(db, "regressions"),
        "Regressions",
        "Counts runs that crashed at or after the version with the fix. The latest come first.",
        if_empty="None in these runs. A signature can show here once the tracker or `etl mark` gives its fix.",
        limit=limit,
        columns=[
            TableColumn("Signature", signature_label, "code"),
            TableColumn("Program", "program", "word"),
            TableColumn("Seen in", "program_version", "word"),
            count_column("Runs", "runs"),
            TableColumn("Last seen", "last_seen", "word"),
            *KNOWN,
        ],
        link=links.to_signature,
    )
