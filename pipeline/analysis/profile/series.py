"""A run's series: the earlier runs of the same command, workspace and unit that it is compared with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.errors import EtlError
from pipeline.store.sql_files import ask, ask_values

_NOT_STACK_NAMES = ("user", "commit", "job_url")  # `etl record` adds these labels. They differ within one stack.


class SeriesLimits(TypedDict):
    least_runs: int
    noise_ms: int


class LabelRow(TypedDict):
    key: str
    value: str


class PlaceInSeries(TypedDict):
    series: str
    started_at: datetime | None


class RunSeries(TypedDict):
    name: str
    run_ids: list[str]  # The latest first.
    mixed_labels: list[str]


def series_limits(db: DuckDBPyConnection) -> SeriesLimits:
    return ask(db, "compare/limits", SeriesLimits)[0]


def labels_of(db: DuckDBPyConnection, run_id: str) -> dict[str, str]:
    return {row["key"]: row["value"] for row in ask(db, "compare/labels", LabelRow, runs=[run_id])}


def series_of(run: ProfiledRun, store: DuckDBPyConnection, same: Sequence[str]) -> RunSeries:
    """`same` names the labels that must be equal in the series.

    `run` may come from a file. If the store holds that file too, the labels there are used. Else it has only those
    that `etl record` wrote into it.
    """
    stored_labels = labels_of(store, run.run_id)
    labels = stored_labels or labels_of(run.db, run.run_id)
    if lacking := [key for key in same if key not in labels]:
        has = f"It has {', '.join(sorted(labels))}" if labels else "It has none"
        raise EtlError(f"Run {run.run_id} has no label {lacking[0]!r}. {has}; `etl ingest --label` adds one.")
    labelled = store if stored_labels else run.db
    (place,) = ask(labelled, "compare/series_of_run", PlaceInSeries, run=run.run_id, same=list(same))
    run_ids = ask_values(store, "compare/earlier_runs", str, run=run.run_id, same=list(same), **place)
    return {"name": place["series"], "run_ids": run_ids, "mixed_labels": _mixed_labels(store, run_ids, labels)}


def _mixed_labels(store: DuckDBPyConnection, run_ids: Sequence[str], labels: Mapping[str, str]) -> list[str]:
    """The run's labels that split its series into groups, so that the user probably wants `--same` for them.

    `stack` with the values db, web, db, web does. `build` with 101, 102, 103, 104 does not: each value must occur
    twice on average.
    """
    values = defaultdict(list)
    for row in ask(store, "compare/labels", LabelRow, runs=run_ids):
        values[row["key"]].append(row["value"])
    return [
        key
        for key in sorted(labels.keys() - _NOT_STACK_NAMES)
        if 1 < len({labels[key], *values[key]}) <= (len(values[key]) + 1) / 2
    ]
