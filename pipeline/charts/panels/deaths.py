"""The deaths of plugin processes in many runs."""

from collections.abc import Mapping
from dataclasses import replace

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures.model import BLUE, GREY, ORANGE, PURPLE, RED, FigureRow, counts, stacked
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import LINE, RUN, joined, spoken, tip, word_column
from pipeline.charts.table import TableColumn
from pipeline.present.text import counted
from pipeline.store.querying import Record

_NO_NODE = {"not_in_release": "release has no eval nodes", "not_logged": "node not logged", "ambiguous": "node unclear"}
_CAUSES = {"panic or fatal error": RED, "signal or kill": ORANGE, "did not start": PURPLE, "cause not shown": GREY}
_CALL = ("operation", "eval_node", "eval_node_missing")
_RELEASE = ("plugin", "plugin_version")
GROUPED_BY = (*_CALL, *_RELEASE)


def eval_before_eof(db: DuckDBPyConnection, filters: Filters = EVERYTHING) -> Panel:
    """The operation, and up to 0.13 the eval node, that made the call that a provider died in."""

    def bar(row: Record) -> FigureRow:
        share = f"{row['share']:.0%}" if row["share"] >= 0.01 else "<1%"
        return FigureRow(
            _fatal_call(row),
            stacked({"eval node known" if row["eval_node"] else "no eval node": row["failures"]}),
            f"{row['failures']:,} ({share})",
            tip({"Deaths": row["failures"], "Runs": row["runs"]}),
            links.to_group("death", row, _CALL),
        )

    answer = filters.ask(db, "eval_before_eof")
    return Panel.of(
        answer,
        "What precedes a provider EOF",
        "Counts deaths of plugin processes, by the operation and eval node that made the fatal call. "
        "Only 0.4 to 0.13 have eval nodes. The EOF of a healthy shutdown is not counted.",
        if_empty="" if answer.rows else _no_deaths(db, filters),
        draw=lambda rows: counts([*map(bar, rows)], "Provider deaths", {"eval node known": BLUE, "no eval node": GREY}),
    )


def failures_by_provider(db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 40) -> Panel:
    """Deaths of plugin processes, by provider, version and cause."""

    def bar(row: Record) -> FigureRow:
        known = (row["crashed"], row["signalled"], row["unstarted"])
        causes = dict(zip(_CAUSES, (*known, row["failures"] - sum(known)), strict=True))
        remark = f"{row['failures']:,} in {counted(row['runs'], 'run')}"
        return FigureRow(_release(row), stacked(causes), remark, tip(causes), links.to_group("death", row, _RELEASE))

    answer = filters.ask(db, "failures_by_provider")
    return Panel.of(
        answer,
        "Failures by provider and version",
        "Counts deaths of plugin processes, with or without a stack. These are not rates: a popular version has more.",
        if_empty="" if answer.rows else _no_deaths(db, filters),
        limit=limit,
        draw=lambda rows: counts([*map(bar, rows)], "Provider deaths", _CAUSES),
    )


def each_death(db: DuckDBPyConnection, group: Mapping[str, str | None], filters: Filters, limit: int) -> Panel:
    """The deaths counted in one bar of `eval_before_eof` or `failures_by_provider`."""
    return Panel.of(
        filters.ask(db, "each_death", **group),
        joined("Deaths", *(_NO_NODE.get(value) or spoken(value) for value in group.values() if value)),
        "Latest first. Each opens its run's log at the first sign of the death.",
        if_empty="These runs hold no such death.",
        limit=limit,
        columns=[
            *RUN,
            LINE,
            TableColumn("Plugin", _release, "word"),
            word_column("Cause", "cause"),
            TableColumn("During", _fatal_call),
        ],
        link=links.to_line,
    )


def _fatal_call(row: Record) -> str:
    node = row["eval_node"] or _NO_NODE.get(row["eval_node_missing"], "node unknown")
    return joined(spoken(row["operation"] or "operation unknown"), node)


def _release(row: Record) -> str:
    return joined(row["plugin"] or "unknown plugin", row["plugin_version"] or "version unknown")


def _no_deaths(db: DuckDBPyConnection, filters: Filters) -> str:
    if not filters.provider:
        return "No provider died in these runs."
    others = sum(row["failures"] for row in replace(filters, provider=None).ask(db, "eval_before_eof").rows)
    left_out = f" The provider filter leaves out {counted(others, 'death')} of other plugins." if others else ""
    return f"The provider {filters.provider} did not die in these runs.{left_out}"
