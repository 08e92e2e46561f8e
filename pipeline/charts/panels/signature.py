"""One crash, and the others that share its signature."""

from dataclasses import replace

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures.model import FigureRow, counts, stacked
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import LINE, REPORT, RUN, count_column, joined, tip
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.document import Verbatim
from pipeline.present.text import counted, shortened
from pipeline.store.lookup import find_panic
from pipeline.store.querying import Record

_NO_REPORTS = "These runs do not have this signature."


def stack(db: DuckDBPyConnection, panic: str) -> Panel:
    """The stack of a panic's crashing goroutine, with the frames of its signature marked."""
    panic_id = find_panic(db, panic)
    answer = ask(db, "stack", panic_id=panic_id)
    crash = answer.rows[0]
    program = " ".join(filter(None, [crash["program"] or "an unknown program", crash["program_version"]]))
    return Panel.of(
        replace(answer, rows=[row for row in answer.rows if row["depth"] is not None]),
        f"Stack in {program}",
        f"Panic {panic_id}. Innermost call first; the signature's frames are marked."
        + (" Some frames are missing from the log." if crash["is_truncated"] else ""),
        if_empty=f"No frame of panic {panic_id} survived in the log.",
        limit=100,
        text=[Verbatim(shortened(crash["message"] or "No message survived.", 1000).splitlines())],
        columns=[
            TableColumn("Depth", "depth", "number"),
            TableColumn("Function", "function", "code"),
            TableColumn("At", _at),
        ],
        is_marked=lambda row: (row["signature_note"] or "").startswith("kept"),
    )


def _at(frame: Record) -> str | None:
    if not frame["file"]:
        return None
    return "/".join(frame["file"].split("/")[-2:]) + (f":{frame['line']}" if frame["line"] else "")


def signature_versions(db: DuckDBPyConnection, panic: str, filters: Filters = EVERYTHING) -> Panel:
    """Reports of a panic's signature in each release of the program that crashed."""

    def bar(row: Record) -> FigureRow:
        return FigureRow(
            joined(row["program"], row["version"] or "version unknown"),
            stacked({"": row["reports"]}),
            f"{row['reports']:,}",
            tip({"Reports": row["reports"], "Runs": row["runs"]}),
            replace(links.to_signature(row), anchor="stack"),
        )

    return Panel.of(
        filters.ask(db, "signature_versions", panic_id=find_panic(db, panic)),
        "Versions",
        "Counts reports of this signature, oldest release first. The bug may be older than its first report.",
        if_empty=_NO_REPORTS,
        draw=lambda rows: counts([*map(bar, rows)], "Reports"),
    )


def culprits(db: DuckDBPyConnection, panic: str, filters: Filters = EVERYTHING) -> Panel:
    """The resource types that were culprits, suspects or victims in crashes with a panic's signature."""
    return Panel.of(
        filters.ask(db, "culprits", panic_id=find_panic(db, panic)),
        "Culprits",
        "Counts crashes. A culprit is the one resource that the evidence points to, and a suspect is one of several. "
        "A victim is a bystander that the crash cut off.",
        if_empty="The logs tie no resource to this signature.",
        limit=25,
        columns=[
            TableColumn("Resource type", "resource_type", "code"),
            TableColumn("Role", "role", "word"),
            count_column("Crashes", "crashes"),
            TableColumn("For example", "address", "code"),
            TableColumn("Evidence for that example", "evidence"),
        ],
        link=_to_culprit,
        is_marked=lambda row: row["role"] == "culprit",
    )


def _to_culprit(row: Record) -> PageLink:
    return (
        links.to_line(row | {"line_no": row["core_panic_line"]}) if row["core_panic_line"] else links.to_resource(row)
    )


def signature_reports(db: DuckDBPyConnection, panic: str, filters: Filters = EVERYTHING, limit: int = 25) -> Panel:
    """The issues and files in which a panic's signature was reported."""
    answer = filters.ask(db, "signature_reports", panic_id=find_panic(db, panic))
    return Panel.of(
        answer,
        "Reports",
        f"{counted(len(answer.rows), 'report')} of this signature, latest first.",
        if_empty=_NO_REPORTS,
        limit=limit,
        columns=[
            TableColumn("Title or file", lambda row: row["title"] or row["file"]),
            TableColumn("Issue", "url", "link", missing=""),
            TableColumn("Newest version", "version", "word"),
            TableColumn("Last seen", "last_seen", "word"),
            count_column("Runs", "runs"),
            TableColumn("One of them", "run_id", "word"),
        ],
        link=links.to_run,
    )


def signature_runs(db: DuckDBPyConnection, panic_id: str, filters: Filters, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "signature_runs", panic_id=panic_id),
        "Runs",
        "Each crash with this signature, latest first. The one whose stack is shown is marked.",
        if_empty=_NO_REPORTS,
        limit=limit,
        columns=[
            *RUN,
            LINE,
            TableColumn("Version", "program_version", "word"),
            *REPORT,
        ],
        link=links.to_run,
        is_marked=lambda row: row["panic_id"] == panic_id,
    )


def goroutine_buckets(db: DuckDBPyConnection, panic: str, limit: int = 100) -> Panel:
    """The goroutines of a panic's dump, grouped by state, stack and creator."""
    answer = ask(db, "goroutine_buckets", panic_id=find_panic(db, panic))
    total = sum(row["goroutines"] for row in answer.rows)
    return Panel.of(
        answer,
        "Goroutines",
        f"Counts the dump's {counted(total, 'goroutine')}, grouped where their stacks match. "
        "The crashing one is marked.",
        if_empty="No goroutine of this crash survived in the log.",
        limit=limit,
        columns=[
            count_column("Count", "goroutines"),
            TableColumn("State", "state", "word"),
            TableColumn("In", "top_function", "code", missing="only the runtime"),
            TableColumn("Created by", "created_by", "code", missing=""),
            count_column("Minutes blocked", "max_wait_minutes", missing=""),
        ],
        is_marked=lambda row: bool(row["has_crashing"]),
    )
