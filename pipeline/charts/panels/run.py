"""Tables about one run."""

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import (
    FAILURES,
    LINE,
    VISIT,
    count_column,
    joined,
    phase_of,
    run_length,
    spoken,
    time_column,
    word_column,
)
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.store.lookup import find_run
from pipeline.store.querying import Record

_PHASE = TableColumn("Phase", lambda row: phase_of(row["walk"]), "word")


def run_summary(db: DuckDBPyConnection, run: str) -> Panel:
    """A run's tool, version, command, outcome and length."""
    answer = ask(db, "run_summary", run_id=find_run(db, run))
    (row,) = answer.rows
    zone = " (zone unknown)" if row["utc_offset_minutes"] is None else " UTC"
    return Panel.of(
        answer,
        f"Run {row['run_id']}",
        joined(row["file"], row["unit"], f"lines {row['first_line']:,} to {row['last_line']:,}"),
        if_empty="",
        columns=[
            TableColumn("Tool", "tool", "word"),
            TableColumn("Version", "version", "word"),
            TableColumn("Command", "command", "word"),
            TableColumn("Outcome", "outcome", "word"),
            TableColumn(
                "Started", lambda row: row["started_at"] and f"{row['started_at']:%Y-%m-%d %H:%M:%S}{zone}", "word"
            ),
            TableColumn("Length", run_length, "word"),
            TableColumn("Log level", "log_level", "word", missing=""),
            TableColumn("Parallelism", "parallelism", "word", missing=""),
            TableColumn("Workspace", "workspace", "word", missing=""),
            TableColumn("Labels", "labels", missing=""),
        ],
    )


def run_crashes(db: DuckDBPyConnection, run: str) -> Panel:
    """A run's panics and plugin deaths."""
    return Panel.of(
        ask(db, "run_crashes", run_id=find_run(db, run)),
        "Crashes",
        "Each panic, and each death of a plugin process.",
        if_empty="The log shows no crash.",
        limit=50,
        columns=[
            LINE,
            TableColumn("Program", "who", "word"),
            word_column("Cause", "cause"),
            TableColumn("During", lambda row: joined(spoken(row["operation"] or ""), row["eval_node"]) or None, "word"),
            TableColumn("Culprit", "culprit", "code"),
            TableColumn("Message", "message", "code", missing="none logged"),
        ],
        link=links.to_line,
    )


def in_flight(db: DuckDBPyConnection, run_id: str, limit: int = 50) -> Panel:
    return Panel.of(
        ask(db, "in_flight", run_id=run_id),
        "In flight at the crash",
        "Resources whose work the crash cut off. Check those that were being changed against the state.",
        if_empty="The log shows no resource at work when the crash came.",
        limit=limit,
        columns=[
            TableColumn("Resource", "address", "code"),
            TableColumn("Action", "action", "word", missing=""),
            TableColumn("Role", "role", "word", missing=""),
            TableColumn("Being changed", lambda row: "yes" if row["was_changing"] else None, "word", missing=""),
            TableColumn("Evidence", "evidence", missing=""),
        ],
        link=links.to_resource,
        is_marked=lambda row: row["role"] == "culprit",
    )


def run_walks(db: DuckDBPyConnection, run: str) -> Panel:
    """A run's graph walks, with the `walk_id` of each, its length and what held it back."""
    return Panel.of(
        ask(db, "run_walks", run_id=find_run(db, run)),
        "Phases",
        "Each phase that goes through the resources, in order, with the number that the log shows in it. "
        "The last to begin before a crash is marked.",
        if_empty="The log shows no phase, so there is no timeline. TF_LOG=TRACE shows them.",
        columns=[
            _PHASE,
            TableColumn("Held back by", "held_by", "word"),
            count_column("Resources", "resources"),
            time_column("Graph built in", "build_ms"),
            time_column("Took", "duration_ms"),
            LINE,
        ],
        link=lambda row: PageLink(
            "run", {"run": row["run_id"], "tab": "timeline", "walk": row["walk_id"]}, "controls-walk"
        ),
        is_marked=lambda row: bool(row["has_crash"]),
    )


def _has_failed(visit: Record) -> bool:
    return visit["status"] in FAILURES


def critical_path(db: DuckDBPyConnection, walk_id: str) -> Panel:
    """The chain of resources that set a walk's length."""
    return Panel.of(
        ask(db, "critical_path", walk_id=walk_id),
        "Critical path",
        "The chain of dependencies that ends at the last resource to finish, first to last.",
        if_empty="None is known for this phase. It needs the dependencies between resources, which TF_LOG=TRACE logs.",
        limit=200,
        columns=[*VISIT, LINE],
        link=links.to_resource,
        is_marked=_has_failed,
    )


def slowest_resources(db: DuckDBPyConnection, walk_id: str, limit: int = 10) -> Panel:
    """The resources of a walk that worked longest."""
    return Panel.of(
        ask(db, "slowest_resources", walk_id=walk_id),
        "Slowest resources",
        "By time holding a parallelism slot. Resources that the log does not time are left out.",
        if_empty="The log times no resource's work in this phase.",
        limit=limit,
        columns=[*VISIT, LINE],
        link=links.to_resource,
        is_marked=_has_failed,
    )


def resource_visits(db: DuckDBPyConnection, run_id: str, resource: str, limit: int) -> Panel:
    """The visits of one resource, or of a block's instances, in every walk of a run."""
    return Panel.of(
        ask(db, "resource_visits", run_id=run_id, resource=resource),
        f"{resource} in each phase",
        "",
        if_empty="The log shows no work on a resource with this address.",
        limit=limit,
        columns=[_PHASE, *VISIT, LINE],
        link=links.to_resource,
        is_marked=_has_failed,
    )


def run_plugins(db: DuckDBPyConnection, run: str) -> Panel:
    """The plugins that a run found or started, and how many of their processes died."""
    return Panel.of(
        ask(db, "run_plugins", run_id=find_run(db, run)),
        "Plugins",
        "Counts the processes that the log shows. Below DEBUG it shows few or none.",
        if_empty="The log names no plugin.",
        limit=25,
        columns=[
            TableColumn("Plugin", "name", "word"),
            TableColumn("Kind", "kind", "word"),
            TableColumn("Version", "version", "word"),
            TableColumn("Exit errors", "exit_errors", missing=""),
            TableColumn("Starts", lambda row: row["starts"] or None, "number", missing="none seen"),
            count_column("Deaths", "deaths"),
        ],
        is_marked=lambda row: row["deaths"] > 0,
    )


def run_errors(db: DuckDBPyConnection, run: str, limit: int = 50) -> Panel:
    """A run's root errors."""
    return Panel.of(
        ask(db, "run_errors", run_id=find_run(db, run)),
        "Errors",
        "Each error once, however often the log repeats it.",
        if_empty="The log shows no error.",
        limit=limit,
        columns=[
            LINE,
            TableColumn("Where", "address", "code", missing=""),
            TableColumn("Error", lambda row: "\n".join(filter(None, [row["summary"], row["detail"]]))),
        ],
        link=links.to_line,
    )
