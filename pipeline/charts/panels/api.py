"""The HTTP calls of providers and backends."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures.model import BLUE, PURPLE, RED, FigureRow, counts, durations, stacked
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import LINE, RUN, count_column, joined, spent, time_column, tip
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.text import counted, duration
from pipeline.store.lookup import find_run
from pipeline.store.querying import Record

GROUPED_BY = ("plugin", "service", "operation", "resource_type")
_TIMES = {"waiting for responses": "total_ms", "back-off": "backoff_ms", "between polls": "poll_ms"}
_PALETTE = dict(zip(_TIMES, (BLUE, RED, PURPLE), strict=True))
_NO_CALLS = "No API call is logged here. That takes TF_LOG=DEBUG, and a provider that logs its HTTP traffic."


def api_time(db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 15, run: str | None = None) -> Panel:
    """The time that each API operation cost in responses, back-off and polling, in many runs or in one."""
    run_id = run and find_run(db, run)

    def bar(row: Record) -> FigureRow:
        times = {series: row[field] or 0 for series, field in _TIMES.items()}
        total = duration(sum(times.values())) if any(times.values()) or row["total_ms"] == 0 else "not timed"
        facts = {series.capitalize(): spent(row, field) for series, field in _TIMES.items()}
        return FigureRow(
            joined(*_service(row), row["operation"] or "operation unknown", row["resource_type"]),
            stacked(times),
            joined(total, f"n={row['attempts']:,}", row["throttled"] and f"{row['throttled']:,} throttled"),
            tip(
                facts | {"Median response": spent(row, "p50_ms"), "Errors": row["errors"], "Not timed": row["untimed"]}
            ),
            _behind(row, GROUPED_BY, run_id),
        )

    return Panel.of(
        filters.ask(db, "api_time", run_id=run_id),
        "API time",
        "Each operation's attempts, added up. Calls overlap, so the sums exceed the time on the clock.",
        if_empty=_NO_CALLS,
        limit=limit,
        draw=lambda rows: durations([*map(bar, rows)], "Time, added up", _PALETTE),
    )


def throttling(db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 15, run: str | None = None) -> Panel:
    """The attempts that each service refused for coming too fast, in many runs or in one."""
    run_id = run and find_run(db, run)

    def bar(row: Record) -> FigureRow:
        slept = row["backoff_ms"] and f"slept {spent(row, 'backoff_ms')}"
        return FigureRow(
            joined(*_service(row)),
            stacked({"throttled": row["throttled"], "other attempts": row["attempts"] - row["throttled"]}),
            joined(f"{row['throttled']:,} of {row['attempts']:,}", slept),
            tip({"Runs that were throttled": row["runs"]}),
            _behind(row, ("plugin", "service"), run_id),
        )

    return Panel.of(
        filters.ask(db, "throttling", run_id=run_id),
        "Throttling",
        "Attempts that a service refused for coming too fast; the one that cost most sleep comes first. "
        "A higher `-parallelism` makes this worse.",
        if_empty="No API call that is logged here was throttled.",
        limit=limit,
        draw=lambda rows: counts([*map(bar, rows)], "Attempts", {"throttled": RED, "other attempts": BLUE}),
    )


def _service(row: Record) -> list[str]:
    return list(dict.fromkeys([row["plugin"], row["service"]]))


def _behind(row: Record, fields: tuple[str, ...], run_id: str | None) -> PageLink:
    group = links.to_group("operation", row, fields)
    return _to_attempts(run_id, group.choices) if run_id else group


def _to_attempts(run_id: str, group: Mapping[str, object]) -> PageLink:
    return PageLink("run", {"run": run_id, "tab": "api", **group})


def operation_runs(db: DuckDBPyConnection, group: Mapping[str, str | None], filters: Filters, limit: int) -> Panel:
    """The runs that made the calls counted in one bar of `api_time` or `throttling`."""
    return Panel.of(
        filters.ask(db, "operation_runs", **group),
        joined("Runs", *dict.fromkeys(group.values())),
        "The run that spent most on these calls comes first. Each opens its attempts.",
        if_empty="These runs made no such call.",
        limit=limit,
        columns=[
            *RUN,
            count_column("Attempts", "attempts"),
            count_column("Throttled", "throttled", missing=""),
            time_column("Responses", "total_ms"),
            time_column("Back-off", "backoff_ms", missing=""),
            time_column("Between polls", "poll_ms", missing=""),
        ],
        link=lambda row: _to_attempts(row["run_id"], group),
    )


def _result(attempt: Record) -> str | None:
    status = attempt["status_code"] or {"lost": "no response", "unanswered": "never returned"}.get(attempt["outcome"])
    return joined(status, attempt["error_code"], attempt["is_throttled"] and "throttled") or None


def _kind(attempt: Record) -> str | None:
    return joined(attempt["is_poll"] and "poll", (attempt["attempt"] or 1) > 1 and f"attempt {attempt['attempt']}")


def _has_failed(attempt: Record) -> bool:
    return bool(attempt["is_throttled"] or attempt["outcome"] in ("lost", "unanswered") or attempt["error_code"])


_ATTEMPT = [
    LINE,
    TableColumn("Operation", lambda row: joined(row["service"], row["operation"])),
    TableColumn("Result", _result),
    TableColumn("Kind", _kind, "word", missing=""),
    time_column("Slept before", "slept_ms", missing=""),
    time_column("Took", "duration_ms"),
]


def api_attempts(db: DuckDBPyConnection, run_id: str, group: Mapping[str, str | None], limit: int) -> Panel:
    return Panel.of(
        ask(db, "api_attempts", run_id=run_id, **group),
        joined("Attempts", *dict.fromkeys(group.values())),
        "In the log's order. Those that failed are marked.",
        if_empty="This run made no such call.",
        limit=limit,
        columns=[*_ATTEMPT, TableColumn("For", lambda row: row["address"] or row["resource_type"], "code", missing="")],
        link=links.to_line,
        is_marked=_has_failed,
    )


def resource_attempts(db: DuckDBPyConnection, run_id: str, resource: str, limit: int) -> Panel:
    answer = ask(db, "resource_attempts", run_id=run_id, resource=resource)
    unsure = sum(not row["is_certain"] for row in answer.rows)
    return Panel.of(
        answer,
        "Its API calls",
        f"{counted(len(answer.rows) - unsure, 'attempt')} that the log ties to it."
        + (f" Another {unsure:,} were made for its type while others of that type were at work too." if unsure else ""),
        if_empty="The log ties no API call to it.",
        limit=limit,
        columns=[
            *_ATTEMPT,
            TableColumn("Whose", lambda row: None if row["is_certain"] else "maybe another's", "word", missing=""),
        ],
        link=links.to_line,
        is_marked=_has_failed,
    )
