"""Terraform and OpenTofu logs as tables: `ingest` stores them, and `connect` queries them.

`triage`, `profile` and `compare` return what their commands print with `--format json`.
The notebooks' charts are in `pipeline.charts`.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from pipeline.errors import EtlError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from pipeline.ingestion.summary import Summary
    from pipeline.store.snapshots import Store

__all__ = ["EtlError", "compare", "connect", "ingest", "profile", "triage"]

_Path = str | os.PathLike[str]


# Each imports late, so that `etl --help` loads neither polars nor DuckDB.
def ingest(
    paths: _Path | Iterable[_Path],
    store: _Path | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    labels: Mapping[str, str] | None = None,
) -> Summary:
    """Store the logs in files, folders, archives, s3:// prefixes and other stores, and say what became of each.

    A path may also be the URL of a GitHub repository, issue, gist or attachment. An issue comes with its linked logs.
    `store` defaults to $ETL_STORE, else data/store. `labels` go on each log that is stored or already known.
    An input that fails is listed in the summary's `failed`; EtlError means that nothing could be read, or that the
    store could not be written.
    """
    from pipeline.ingestion.ingest import ingest_paths
    from pipeline.ingestion.options import Options
    from pipeline.store.snapshots import Store

    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    summary = ingest_paths(listed, Store.at(store), Options(jobs=jobs, cluster=cluster, labels=labels or {}))
    _checked(store)
    return summary


def connect(store: _Path | None = None) -> DuckDBPyConnection:
    """A read-only DuckDB connection to the store as it is now. Later ingests do not disturb it."""
    return _checked(store).connect()


def triage(file: _Path, store: _Path | None = None) -> dict[str, Any]:
    """What failed in a log or report, whose it is, and whether the store knows it. The file is not stored.

    `file` may also be the URL of a GitHub issue, gist or attachment.
    """
    from pipeline.analysis.triage.requests import triage_file
    from pipeline.present.json_values import plain

    return dict(plain(triage_file(os.fspath(file), _checked(store))))


def profile(run: _Path, store: _Path | None = None) -> dict[str, Any]:
    """Where a run's time went. `run` is the start of a run's id, `latest`, or a log file, which is not stored."""
    from pipeline.analysis.profile.choosing import one_run
    from pipeline.analysis.profile.timings import gather
    from pipeline.present.json_values import plain

    return dict(plain(gather(one_run(os.fspath(run), lambda: connect(store)))))


def compare(
    run: _Path,
    later: _Path | None = None,
    store: _Path | None = None,
    *,
    same: str | Iterable[str] = (),
    fail_over: str | None = None,
) -> dict[str, Any]:
    """What got slower or faster from `run` to `later` or, with one run, in it against the median of its series.

    `same` names the labels that must be equal in the series. With `fail_over`, such as "25%", `["gate"]["is_over"]`
    says whether the command would exit with 3. For `latest` or a kept log with several plans or applies,
    `["recording"]` compares the length of each, and the rest is about the one that matters most.
    """
    from pipeline.analysis.profile.differences import gather, share_of
    from pipeline.present.json_values import plain

    names = os.fspath(run), None if later is None else os.fspath(later)
    keys = [same] if isinstance(same, str) else list(same)
    share = None if fail_over is None else share_of(fail_over)
    return dict(plain(gather(*names, cache(lambda: connect(store)), keys, share)))


def _checked(path: _Path | None) -> Store:
    """The store, after a warning in the log if another copy was synced over it."""
    import logging

    from pipeline.store.history import divergence_notice
    from pipeline.store.snapshots import Store

    store = Store.at(path)
    if notice := divergence_notice(store):
        logging.getLogger("pipeline").warning(notice)
    return store
