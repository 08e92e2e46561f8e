"""Core's calls to providers, over many runs."""

from collections.abc import Mapping

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.panel import Panel
from pipeline.charts.panels.spread import spread
from pipeline.charts.panels.words import LINE, RUN, joined, time_column, word_column
from pipeline.charts.table import TableColumn

GROUPED_BY = ("plugin", "rpc", "resource_type")


def slow_rpcs(db: DuckDBPyConnection, filters: Filters = EVERYTHING, limit: int = 15) -> Panel:
    """The distribution of time inside the provider, for the slowest calls."""
    return Panel.of(
        filters.ask(db, "slow_rpcs"),
        "Slow provider calls",
        "Time inside the provider for each kind of call, in any phase; the highest 95th percentile comes first. "
        "Calls that only core logged, or that never returned, are left out.",
        if_empty="No call in these runs is timed. That takes TF_LOG=TRACE and a provider built in 2022 or later.",
        limit=limit,
        draw=lambda rows: spread(
            rows,
            "Time per call",
            lambda row: joined(*(row[field] for field in GROUPED_BY)),
            lambda row: links.to_group("rpc", row, GROUPED_BY),
        ),
    )


def slowest_rpcs(db: DuckDBPyConnection, group: Mapping[str, str | None], filters: Filters, limit: int) -> Panel:
    """The calls counted in one row of `slow_rpcs`."""
    return Panel.of(
        filters.ask(db, "slowest_rpcs", **group),
        joined("Slowest calls", *group.values()),
        "By time inside the provider. Each opens its run's log at the call.",
        if_empty="These runs hold no such call.",
        limit=limit,
        columns=[
            *RUN,
            LINE,
            TableColumn("Resource", "address", "code", missing=""),
            word_column("Status", "status"),
            time_column("Time", "duration_ms"),
        ],
        link=links.to_resource,
        is_marked=lambda row: row["status"] not in ("ok", "unknown"),
    )
