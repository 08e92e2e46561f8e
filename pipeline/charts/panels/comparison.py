"""A run against the earlier runs of its series."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile import differences
from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.profile.series import labels_of, series_of
from pipeline.charts import links
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.queries import ask
from pipeline.present.profile import comparison
from pipeline.present.text import counted


class Standing(NamedTuple):
    """How a run compares with its series: a link to the series, and a panel that explains any slowdown."""

    series: PageLink | None  # None for a run with no date or no length, which is in no series' chart.
    slowdown: list[Panel]  # Empty unless the run was slower than its series.


@lru_cache(8)  # Every tab of a run's page shows this.
def standing(db: DuckDBPyConnection, run_id: str, split_by: tuple[str, ...] = ()) -> Standing:
    """Compares a run with the earlier runs that have its values for the label keys in `split_by`.

    If those runs still mix, say, `stack=db` and `stack=net`, the series is split by `stack` too. `etl compare` would
    suggest `--same stack` there.
    """
    run = ProfiledRun(db, run_id)
    own_keys = set(labels_of(db, run_id))
    same = sorted(own_keys.intersection(split_by))
    if own_keys:
        same = sorted({*same, *series_of(run, db, same)["mixed_labels"]})
    (trend,) = ask(db, "run_trend", run_id=run_id, keys=same).rows
    if trend["started_at"] is None or trend["duration_ms"] is None:
        return Standing(None, [])
    return Standing(links.to_series(trend["series"], same), [_slowdown(db, run_id, same)] if trend["is_slower"] else [])


def _slowdown(db: DuckDBPyConnection, run_id: str, same: list[str]) -> Panel:
    found = differences.gather(run_id, None, lambda: db, same, None)
    command = " ".join(["etl compare", run_id, *(f"--same {key}" for key in same)])
    caption = f"As `{command}` tells it. {warning(doubts(db, [run_id], same).get(run_id))}".rstrip()
    return Panel("Slower than its series", caption, text=list(comparison.document(found)))


def doubts(db: DuckDBPyConnection, run_ids: Sequence[str], same: Sequence[str]) -> dict[str, str]:
    """For each run whose earlier runs seem to be of another configuration, the reason to think so."""
    reasons = {}
    for row in ask(db, "series_doubts", runs=run_ids, keys=same).rows:
        earlier = f"of {counted(row['earlier_runs'], 'earlier run')}"
        if row["of_other_stacks"]:
            reasons[row["run_id"]] = f"other stacks in {row['of_other_stacks']:,} {earlier}"
        elif row["unrelated"]:
            reasons[row["run_id"]] = f"no resource in common with {row['unrelated']:,} {earlier}"
    return reasons


def warning(doubt: str | None) -> str:
    if not doubt:
        return ""
    return (
        f"This may compare unrelated configurations: {doubt}. "
        "Label each log, as with `etl ingest --label stack=NAME`, and split the series by that label."
    )
