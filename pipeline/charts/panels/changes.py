"""What runs changed or planned to change, and what had changed outside Terraform."""

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.filters import Filters
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import LINE, STACK, count_column, joined, spoken
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.triage.change_reply import CANNOT_UPDATE, DEPOSED, REASONS
from pipeline.store.querying import Record

_DRIFTS = {"update": "changed outside Terraform", "delete": "deleted outside Terraform"}
_WHYS = REASONS | {"cannot_update": CANNOT_UPDATE}


def _why(change: Record) -> str:
    reason = change["reason"] and _WHYS.get(change["reason"], spoken(change["reason"])).replace("`", "")
    return joined(
        change.get("is_deposed") and DEPOSED,
        f"forced by {', '.join(change['forced_by'])}" if change["forced_by"] else reason,
        change["moved_from"] and f"moved from {change['moved_from']}",
    )


def _result(change: Record) -> str | None:
    if change.get("is_drift"):
        return ""
    if change["result"]:
        return spoken(change["result"])
    return "only planned" if change["command"] == "plan" else None


_RESOURCE = TableColumn("Resource", "address", "code")
_ACTION = TableColumn("Action", lambda row: _DRIFTS[row["action"]] if row.get("is_drift") else row["action"])
_DRIFT = TableColumn("What happened", lambda row: _DRIFTS[row["action"]])
_RESULT = TableColumn("Result", _result, "word", missing="not shown")
_WHY = TableColumn("Why", _why, missing="")
# A delete lists no attributes here: its diff removes every one of them, so the list would tell the reader nothing.
_ATTRIBUTES = TableColumn(
    "Attributes",
    lambda row: None if row["action"] == "delete" else ", ".join(row["changed_attributes"] or ()),
    missing="",
)
_WHEN = [
    TableColumn("Day", "day", "word", missing=""),
    TableColumn("From", lambda row: joined(row["file"], row["run_labels"])),
]


def destructive_changes(db: DuckDBPyConnection, filters: Filters, containing: str, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "destructive_changes"),
        "Deletes and replacements",
        "Latest first, then those with no date. Those that were applied are marked. Each opens the resource's history.",
        if_empty=f"These runs destroy and replace nothing{filters.of_provider}.",
        limit=limit,
        containing=containing,
        columns=[_RESOURCE, _ACTION, _RESULT, _WHY, *_WHEN],
        link=links.to_history,
        is_marked=lambda row: row["result"] == "applied",
    )


def recurring_changes(db: DuckDBPyConnection, filters: Filters, containing: str, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "recurring_changes"),
        "Recurring diffs",
        "Resources with a change in each of their stack's last two or more plans. One that was applied more "
        "than once is marked. The filters go by the latest plan. "
        "Runs with no label, workspace or unit count as one stack.",
        if_empty=f"No resource{filters.of_provider} has a change in both of its stack's last two plans.",
        limit=limit,
        containing=containing,
        columns=[
            _RESOURCE,
            STACK,
            _ACTION,
            count_column("Plans in a row", "plans"),
            count_column("Times applied", "applies"),
            _ATTRIBUTES,
            TableColumn("Since", "since", "word", missing=""),
        ],
        link=links.to_history,
        is_marked=lambda row: row["applies"] > 1,
    )


def drifted_resources(db: DuckDBPyConnection, filters: Filters, containing: str, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "drifted_resources"),
        "Drift",
        "Counts the runs that found a resource changed outside Terraform.",
        if_empty="These runs show no drift. The console lists it from 0.15.4, and so does `-json`.",
        limit=limit,
        containing=containing,
        columns=[
            _RESOURCE,
            STACK,
            _DRIFT,
            count_column("Runs", "runs"),
            _ATTRIBUTES,
            TableColumn("Last seen", "last_seen", "word", missing=""),
        ],
        link=links.to_history,
    )


def resource_history(db: DuckDBPyConnection, resource: str, filters: Filters, limit: int) -> Panel:
    return Panel.of(
        filters.ask(db, "resource_history", resource=resource),
        f"History of {resource}",
        "Its changes and its drift in every stack that has this address: latest first, then those with no date. "
        "Each opens its diff.",
        if_empty="These runs do not change a resource with this address.",
        limit=limit,
        columns=[_RESOURCE, STACK, _ACTION, _RESULT, _WHY, _ATTRIBUTES, *_WHEN],
        link=links.to_resource,
    )


def run_changes(db: DuckDBPyConnection, run_id: str, limit: int = 100) -> Panel:
    return Panel.of(
        ask(db, "run_changes", run_id=run_id),
        "Changes",
        "Deletes and replacements come first, and are marked.",
        if_empty="The log shows no change.",
        limit=limit,
        columns=[_RESOURCE, _ACTION, _RESULT, _WHY, _ATTRIBUTES, LINE],
        link=links.to_resource,
        is_marked=lambda row: row["action"] in ("delete", "replace"),
    )


def run_drifts(db: DuckDBPyConnection, run_id: str, limit: int = 100) -> Panel:
    return Panel.of(
        ask(db, "run_drifts", run_id=run_id),
        "Drift",
        "From 1.2 the console lists only the drift that bears on the plan.",
        if_empty="The log shows no drift.",
        limit=limit,
        columns=[_RESOURCE, _DRIFT, _ATTRIBUTES, LINE],
        link=links.to_resource,
    )
