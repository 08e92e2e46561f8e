"""The functions that show a dashboard in a notebook.

The widget libraries are an optional extra, so they are imported only when one of these is called.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from pipeline.charts.boards.page import ROOT
from pipeline.charts.launcher import require_extra
from pipeline.errors import EtlError
from pipeline.store.lookup import find_run
from pipeline.store.querying import select
from pipeline.store.snapshots import Store

if TYPE_CHECKING:
    from ipywidgets import Widget


def crash_dashboard(db: DuckDBPyConnection) -> Widget:
    """The dashboards, opened at the crash signatures. They follow the store as it changes."""
    return _opened(db, "crashes")


def latency_dashboard(db: DuckDBPyConnection) -> Widget:
    """The dashboards, opened at the time that each resource type takes."""
    return _opened(db, "resources")


def run_dashboard(db: DuckDBPyConnection, run: str | None = None) -> Widget:
    """The dashboards, opened at the given run or the latest: its timeline, errors, plugins, goroutines and log."""
    latest = select(db, "select run_id from internal.dated_runs order by day desc, started_at desc, run_id limit 1")
    run_id = find_run(db, run) if run else latest and latest[0]["run_id"]
    return _opened(db, f"run?run={run_id}" if run_id else "runs")


def _opened(db: DuckDBPyConnection, board: str) -> Widget:
    require_extra("anywidget", "ipywidgets")
    from pipeline.charts.widget import Dashboard

    if not (behind := Store.behind(db)):
        raise EtlError("A dashboard needs a connection from `pipeline.connect`.")
    return Dashboard(behind[0], ROOT + board)
