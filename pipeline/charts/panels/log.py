"""A run's log."""

import re
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import LINE
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.store.lookup import find_run

_PAGE_LINES = 100
_LINES_ABOVE = 8
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_COLUMNS = [LINE, TableColumn("Text", lambda row: _COLOUR.sub("", row["text"]), "log")]


def log_lines(db: DuckDBPyConnection, run: str, line_no: int, before: int = 8, after: int = 20) -> Panel:
    """A run's log around one line."""
    return Panel.of(
        ask(db, "log_lines", run_id=find_run(db, run), first_line=line_no - before, last_line=line_no + after),
        f"Log around line {line_no}",
        "As stored, with secrets masked. Lines of other runs in the same file are left out.",
        if_empty="This run has no lines there.",
        columns=_COLUMNS,
        is_marked=lambda row: row["line_no"] == line_no,
    )


@dataclass(frozen=True)
class Search:
    """Which lines to show. A field that is None lets all through."""

    text: str | None
    resource: str | None
    level: str | None  # The least severe level to show.
    process: str | None

    @property
    def is_narrowed(self) -> bool:
        return any(vars(self).values())


def log_page(db: DuckDBPyConnection, run_id: str, search: Search, line_no: int, start: int | None) -> Panel:
    """One page of the lines that a search finds.

    `start` counts the lines found, from 1. Without it, the page begins a few lines above line `line_no` of the file.
    """
    answer = ask(
        db,
        "log_page",
        run_id=run_id,
        **vars(search),
        naming=search.resource and _naming(db, run_id, search.resource),
        start=start,
        line_no=line_no,
        above=_LINES_ABOVE,
        length=_PAGE_LINES,
    )
    caption = ""
    if rows := answer.rows:
        caption = f"{rows[0]['position']:,} to {rows[-1]['position']:,} of {rows[0]['found']:,} lines"
        caption += (
            " that match. Each opens the whole log at that line." if search.is_narrowed else ", with secrets masked."
        )
    return Panel.of(
        answer,
        f"Log of {search.resource}" if search.resource else "Log",
        caption,
        if_empty="No line of this run matches.",
        columns=_COLUMNS,
        link=links.to_line if search.is_narrowed else None,
        is_marked=lambda row: row["line_no"] == line_no,
    )


def other_pages(page: Panel) -> dict[str, int]:
    """The links First, Earlier, Later and Last that apply to a page, each with the `start` of its target."""
    if not page.rows:
        return {}
    first, last, found = page.rows[0]["position"], page.rows[-1]["position"], page.rows[0]["found"]
    before = {"First": 1, "Earlier": max(first - _PAGE_LINES, 1)} if first > 1 else {}
    return before | ({"Later": last + 1, "Last": max(found - _PAGE_LINES, last) + 1} if last < found else {})


def _naming(db: DuckDBPyConnection, run_id: str, resource: str) -> str:
    """A regex for the lines that name a resource, in any way that this log spells its address.

    For `aws_vpc.a` it matches `vertex "aws_vpc.a"` and an old release's `root.aws_vpc.a`, but not `aws_vpc.ab` or
    `module.net.aws_vpc.a`. A colour code or an escaped newline may precede the address, and its quotes may be escaped.
    """
    spellings = {resource, *(row["name"] for row in ask(db, "resource_names", run_id=run_id, resource=resource).rows)}
    names = "|".join(re.escape(name).replace('"', r'\\*"') for name in sorted(spellings))
    return rf"(^|[^\w.-]|\broot\.|\[\d+m|\\n)({names})($|[^\w-])"
