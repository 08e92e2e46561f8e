"""The wording and the columns that several panels share."""

from collections.abc import Mapping

from pipeline.charts.table import TableColumn
from pipeline.present.phases import phase_name
from pipeline.present.text import duration, is_measurable, one_line, shortened
from pipeline.store.querying import Record

FAILURES = {"error": "failed", "panicked": "panicked", "unfinished": "never ended"}


def spoken(value: str) -> str:
    """A value of an enumeration, such as `connection_lost`, in words."""
    return value.replace("_", " ")


def phase_of(walk: str | None) -> str:
    """What the commands call a graph walk: `plan_destroy` is the "destroy plan" phase."""
    return spoken(phase_name(walk))


def joined(*parts: object) -> str:
    return " · ".join(one_line(str(part)) for part in parts if part)


def tip(facts: Mapping[str, object]) -> str:
    known = {name: fact for name, fact in facts.items() if fact is not None}
    return "\n".join(f"{name}: {shortened(one_line(str(fact)), 400)}" for name, fact in known.items())


def spent(row: Record, field: str) -> str | None:
    """A row's time in words, or None. It is `1.2 s` from a log with milliseconds, and `1 s` from one without."""
    return None if row[field] is None else duration(row[field], row.get("resolution_ms")).removesuffix(" 0 s")


def run_length(run: Record) -> str | None:
    """A run's length in words. An excerpt of a log shows only how long the run took at least."""
    if not run["is_length_lower_bound"]:
        return spent(run, "duration_ms")
    return f"at least {spent(run, 'duration_ms')}" if is_measurable(run["duration_ms"], run["resolution_ms"]) else None


def work(visit: Record) -> str | None:
    """The work time of a row of `internal.visits`. A failure cut it short, so that reads `at least 24 min, failed`."""
    failure = FAILURES.get(visit["status"])
    if not failure:
        return spent(visit, "worked_ms")
    is_telling = is_measurable(visit["worked_ms"], visit["resolution_ms"])
    return f"at least {spent(visit, 'worked_ms')}, {failure}" if is_telling else failure


def word_column(header: str, field: str, missing: str = "unknown") -> TableColumn:
    return TableColumn(header, lambda row: row[field] and spoken(row[field]), "word", missing)


def time_column(header: str, field: str, missing: str = "unknown") -> TableColumn:
    return TableColumn(header, lambda row: spent(row, field), "number", missing)


def count_column(header: str, field: str, missing: str = "unknown") -> TableColumn:
    """If `missing` is empty, zeros are left blank as well as nulls."""
    return TableColumn(
        header,
        lambda row: f"{row[field]:,}" if row[field] or (row[field] == 0 and missing) else None,
        "number",
        missing,
    )


LINE = TableColumn("Line", "line_no", "number")
VISIT = [
    TableColumn("Resource", "address", "code"),
    TableColumn("Action", "action", "word", missing=""),
    TableColumn("Work", work, "number"),
    time_column("Wait", "wait_ms"),
]
KNOWN = [
    TableColumn("Issue", "issue", "link", missing=""),
    TableColumn("State", lambda row: row.get("issue_state"), "word", missing=""),
    TableColumn("Fixed in", "fixed_in", "word", missing=""),
]
STACK = TableColumn("Stack", "stack", missing="")
REPORT = [TableColumn("Title", "title", missing=""), TableColumn("Report", "url", "link", missing="")]
# These need a query that joins `internal.dated_runs`, which has `day` and `file`.
RUN = [TableColumn("Run", "run_id", "word"), TableColumn("Day", "day", "word", missing=""), TableColumn("File", "file")]
