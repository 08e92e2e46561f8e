"""The two ways into triage: a file or URL that is read now, and something that the store already holds."""

import logging
from collections.abc import Callable
from contextlib import suppress

import duckdb
from duckdb import DuckDBPyConnection

from pipeline.analysis.triage.findings import Findings, gather, lines_around
from pipeline.grammar.signatures import Rules, released_rules
from pipeline.read.links import is_url
from pipeline.store.background import in_background
from pipeline.store.lookup import find_panic_or_error, find_run, page_of, runs_at
from pipeline.store.snapshots import Store
from pipeline.store.sql_files import ask_values, sql_text

_LOG = logging.getLogger("pipeline")


def triage_file(path: str, store: Store, notify: Callable[[str], None] = _LOG.warning) -> Findings:
    stored = in_background(lambda: _ready_to_compare(store)) if store.exists else None
    rules = Rules(store.rules()) if stored else released_rules()
    # Imported late: both load polars, and the first also the HTTP library. `etl show` needs neither.
    if is_url(path):
        from pipeline.ingestion.url_in_memory import tables_at

        db = tables_at(path, rules.text, notify)
    else:
        from pipeline.ingestion.in_memory import tables_of

        db = tables_of(path, rules.text)
    run_ids = ask_values(db, "triage/all_runs", str)
    if is_url(path):
        _add_facts_from_linking_issue(db, run_ids, path)
    return gather(db, run_ids, stored.result() if stored else None, rules)


def _ready_to_compare(store: Store) -> DuckDBPyConnection:
    """Opens the store and works out its crash reports. Doing that while the file is read saves 5% of a triage."""
    db = store.connect()
    with suppress(duckdb.Error):  # A damaged table matters only if the file leads to a question about it.
        db.execute(sql_text("triage/keep_reports"))
    return db


def triage_stored(name: str, store: Store) -> Findings:
    """`name` is a URL, or the start of the id of a run (`3f2a-r1`), a panic (`3f2a-p212`) or an error (`3f2a-e40`)."""
    db, only = store.connect(), None
    if is_url(name):
        run_ids = runs_at(db, name)
    elif "-p" in name or "-e" in name:
        finding = find_panic_or_error(db, name)
        run_ids, only = [finding["run_id"]], finding["id"]
    else:
        run_ids = [find_run(db, name)]
    reported = db.cursor()  # A second connection, so that `db` does not see the temporary tables made on it.
    _add_facts_from_linking_issue(reported, run_ids, name)
    findings = gather(reported, run_ids, db, Rules(store.rules()), only)
    findings["lines"] = lines_around(db, findings)
    return findings


def _add_facts_from_linking_issue(db: DuckDBPyConnection, run_ids: list[str], name: str) -> None:
    """A log in a gist often lacks the versions that its issue states. This fills them in, on `db` only.

    If several issues link to the log, the one at the URL `name` is used, and else the oldest.
    """
    if ask_values(db, "triage/linked_runs", str, runs=run_ids):
        db.execute(sql_text("triage/chosen_reports"), {"runs": run_ids, "url": page_of(name)})
        db.execute(sql_text("triage/as_reported"))
