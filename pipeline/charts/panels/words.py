"""The wording and the columns that several panels share."""

from collections.abc import Mapping

from pipeline.charts.table import Column
from pipeline.present.text import duration, one_line, shortened
from pipeline.store.querying import Record

FAILURES = {"error": "failed", "panicked": "panicked", "unfinished": "never ended"}


def spoken(value: str) -> str:
    """A value of an enumeration, such as `connection_lost`, in words."""
    return value.replace("plan_destroy", "destroy plan").replace("_", " ")


def joined(*parts: object) -> str:
    return " · ".join(one_line(str(part)) for part in parts if part)


def tip(facts: Mapping[str, object]) -> str:
    known = {name: fact for name, fact in facts.items() if fact is not None}
    return "\n".join(f"{name}: {shortened(one_line(str(fact)), 400)}" for name, fact in known.items())


def spent(row: Record, field: str) -> str | None:
    """A row's time in words, no finer than its clock. None if unknown."""
    return None if row[field] is None else duration(row[field], row.get("resolution_ms")).removesuffix(" 0 s")


def work(visit: Record) -> str | None:
    """How long a row of `internal.visits` worked. One that failed would have taken longer."""
    failure = FAILURES.get(visit["status"])
    if not failure:
        return spent(visit, "worked_ms")
    is_telling = (visit["worked_ms"] or 0) >= (visit["resolution_ms"] or 1)
    return f"at least {spent(visit, 'worked_ms')}, {failure}" if is_telling else failure


def word_column(header: str, field: str, missing: str = "unknown") -> Column:
    return Column(header, lambda row: row[field] and spoken(row[field]), "word", missing)


def names_column(header: str, field: str) -> Column:
    return Column(header, lambda row: ", ".join(row[field] or ()) or None, missing="")


def time_column(header: str, field: str, missing: str = "unknown") -> Column:
    return Column(header, lambda row: spent(row, field), "number", missing)


def count_column(header: str, field: str, missing: str = "unknown") -> Column:
    """With nothing to say for `missing`, a zero is left blank too."""
    return Column(
        header,
        lambda row: f"{row[field]:,}" if row[field] or (row[field] == 0 and missing) else None,
        "number",
        missing,
    )


LINE = Column("Line", "line_no", "number")
VISIT = [
    Column("Resource", "address", "code"),
    Column("Action", "action", "word", missing=""),
    Column("Work", work, "number"),
    time_column("Wait", "wait_ms"),
]
KNOWN = [
    Column("Issue", "issue", "link", missing=""),
    Column("State", lambda row: row.get("issue_state"), "word", missing=""),
    Column("Fixed in", "fixed_in", "word", missing=""),
]
STACK = Column("Stack", "stack", missing="")
REPORT = [Column("Title", "title", missing=""), Column("Report", "url", "link", missing="")]
# Of a row that is joined with `internal.dated_runs`.
RUN = [Column("Run", "run_id", "word"), Column("Day", "day", "word", missing=""), Column("File", "file")]
