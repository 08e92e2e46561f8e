"""The earlier runs that a run is set against."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.errors import EtlError
from pipeline.store.querying import Record, select

_NAME_NO_STACK = ("user", "commit", "job_url")  # Of the labels that `etl record` gives.


def limit(db: DuckDBPyConnection, name: str) -> int:
    """`least_runs` or `noise_ms`, as `run_trends` has them."""
    return int(select(db, "select internal.series_limit($name) as value", {"name": name})[0]["value"])


def series_of(run: ProfiledRun, store: DuckDBPyConnection, same: Sequence[str]) -> Record:
    """`same` names the labels that must be equal. A log file that the store lacks has only the recorder's labels."""
    stored = ProfiledRun(store, run.run_id)
    query = "select key, value from labels join runs using (source_id) where run_id = $run"
    stored_labels = stored.select(query)
    labels = {row["key"]: row["value"] for row in stored_labels or run.select(query)}
    if lacking := [key for key in same if key not in labels]:
        has = f"It has {', '.join(sorted(labels))}" if labels else "It has none"
        raise EtlError(f"Run {run.run_id} has no label {lacking[0]!r}. {has}; `etl ingest --label` adds one.")
    query = "select series, started_at from internal.series_by($same) where run_id = $run"
    (own,) = (stored if stored_labels else run).select(query, same=list(same))
    earlier = stored.select(
        """select run_id from internal.series_by($same)
        where series = $series and is_usual and (started_at < $started_at or started_at = $started_at and run_id < $run)
        order by started_at desc, run_id desc limit internal.series_limit('most_runs')""",
        same=list(same),
        **own,
    )
    run_ids = [row["run_id"] for row in earlier]
    return {"name": own["series"], "run_ids": run_ids, "mixed_labels": _mixed(store, run_ids, labels)}


def _mixed(store: DuckDBPyConnection, run_ids: Sequence[str], labels: Record) -> list[str]:
    """Labels that split the series into groups, as a stack's name does and a commit's does not."""
    query = """select key, list(value) as found from labels join runs using (source_id)
        where run_id in (select unnest($runs::varchar[])) group by key order by key"""
    return [
        row["key"]
        for row in select(store, query, {"runs": run_ids})
        if row["key"] in labels.keys() - _NAME_NO_STACK
        and 1 < len({labels[row["key"]], *row["found"]}) <= (len(row["found"]) + 1) / 2
    ]
