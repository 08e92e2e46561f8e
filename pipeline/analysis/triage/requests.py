"""Triages a file, what a URL names on GitHub, or what the store holds under an id or a URL."""

import logging
from collections.abc import Callable

from duckdb import DuckDBPyConnection

from pipeline.analysis.triage.findings import gather, lines_around
from pipeline.grammar.signatures import Rules, released_rules
from pipeline.read.links import is_url
from pipeline.settings import SQL
from pipeline.store.lookup import find_finding, find_run, page_of, runs_at
from pipeline.store.querying import Record
from pipeline.store.snapshots import Store

_LOG = logging.getLogger("pipeline")


def triage_file(path: str, store: Store, notify: Callable[[str], None] = _LOG.warning) -> Record:
    rules = Rules(store.rules()) if store.exists else released_rules()
    # These load polars, which a stored run does without, and the first also the HTTP library.
    if is_url(path):
        from pipeline.ingestion.url_in_memory import tables_at

        db = tables_at(path, rules.text, notify)
    else:
        from pipeline.ingestion.in_memory import tables_of

        db = tables_of(path, rules.text)
    run_ids = [run_id for (run_id,) in db.execute("select run_id from runs").fetchall()]
    if is_url(path):
        _show_as_reported(db, run_ids, path)
    return gather(db, run_ids, store.connect() if store.exists else None, rules)


def triage_stored(name: str, store: Store) -> Record:
    db, only = store.connect(), None
    if is_url(name):
        run_ids = runs_at(db, name)
    elif "-p" in name or "-e" in name:
        finding = find_finding(db, name)
        run_ids, only = [finding["run_id"]], finding["id"]
    else:
        run_ids = [find_run(db, name)]
    reported = db.cursor()  # A second connection to the same snapshot.
    _show_as_reported(reported, run_ids, name)
    findings = gather(reported, run_ids, db, Rules(store.rules()), only)
    return findings | {"lines": lines_around(db, findings)}


def _show_as_reported(db: DuckDBPyConnection, run_ids: list[str], name: str) -> None:
    """Of several issues that link to a log, the one that `name` leads to speaks, else the first."""
    linked = "select 1 from linked_logs join runs using (source_id) where run_id in (select unnest($runs)) limit 1"
    if db.execute(linked, {"runs": run_ids}).fetchall():
        query = (SQL / "triage" / "chosen_reports.sql").read_text("utf-8")
        db.execute(query, {"runs": run_ids, "url": page_of(name)})
        db.execute((SQL / "triage" / "as_reported.sql").read_text("utf-8"))
