"""Removes sources and issues from a store."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from pipeline.errors import EtlError
from pipeline.read.links import is_url
from pipeline.store.history import divergence_notice
from pipeline.store.ledger import Ledger
from pipeline.store.lookup import find_source
from pipeline.store.parts import scan_parts
from pipeline.store.querying import Record
from pipeline.store.snapshots import Store
from pipeline.store.writer import Writer, writing


class Forgotten(NamedTuple):
    sources: list[Record]  # Rows of `sources`, each with its number of `marks` added.
    issues: int


def forget(
    store: Store, what: str | datetime | None, purge: bool, notify: Callable[[str], None], program: str
) -> Forgotten:
    """`what` is the start of an id, a URL, a path, or a time before which logs are removed. None only purges."""
    store.manifest()
    with writing(store, notify) as writer:
        # If another copy was synced into this store, its snapshots would keep the rows, and merging them later would
        # bring those back. See `history.py`.
        if notice := divergence_notice(store, program):
            raise EtlError(f"Nothing was forgotten or purged. {notice}")
        if isinstance(what, datetime):
            forgotten = _remove_older(writer, what)
        else:
            forgotten = Forgotten([], 0) if what is None else _remove_named(store, Ledger(writer), what)
        if purge:
            writer.expire(grace_hours=float("-inf"))
        return forgotten


def _remove_older(writer: Writer, cutoff: datetime) -> Forgotten:
    """A source stays if any run is recent or undated. So does what triage relies on: marked logs, and issues' logs."""
    ledger = Ledger(writer)
    is_old = (pl.coalesce("started_at", "recorded_at") < cutoff).fill_null(False).all()
    old = writer.scan("runs").group_by("source_id").agg(is_old=is_old).filter("is_old").collect()["source_id"]
    of_issues = (row for by_path in ledger.locations.values() for row in by_path.values() if row["url"])
    spared = chain(ledger.marks, ledger.issues.values(), of_issues, *ledger.links.values())
    source_ids = sorted(set(old) - {row["source_id"] for row in spared})
    sources = [{**ledger.sources[source_id], "marks": 0} for source_id in source_ids]
    for source_id in source_ids:
        ledger.remove_locations(source_id, list(ledger.locations[source_id]))
    if source_ids:
        ledger.commit()
    return Forgotten(sources, 0)


def _remove_named(store: Store, ledger: Ledger, name: str) -> Forgotten:
    """A name that only older snapshots know removes nothing and is no error, so that `--purge` can still follow."""
    places = (name.rstrip("/"), os.path.normpath(Path(name).absolute())) if name.strip("/") else ()
    # Naming `logs`, `logs.zip` or `issues.json` also names `logs/a.log`, `logs.zip!/a.log` or `issues.json#12`.
    inside = tuple(place + separator for place in places for separator in ("/", "!/", "#"))

    def is_named(row: Record) -> bool:
        is_of_repository = is_url(name) and (row["url"] or "").startswith(inside)
        return row["url"] == name or is_of_repository or row["path"] in places or row["path"].startswith(inside)

    def has_id(row: Record) -> bool:
        return bool(name) and (row["source_id"] or "").startswith(name)

    source_ids = {key for key, by_path in ledger.locations.items() if any(map(is_named, by_path.values()))}
    links = [row for rows in ledger.links.values() for row in rows]
    source_ids |= {row["source_id"] for row in links if name in (row["url"], row["url"].partition("#")[0])} - {None}
    if not source_ids and not any(map(is_named, ledger.issues.values())):
        older = chain(_in_older_snapshots(store, "locations"), _in_older_snapshots(store, "issues"))
        if not any(map(has_id, ledger.sources.values())) and any(is_named(row) or has_id(row) for row in older):
            return Forgotten([], 0)
        with store.connect() as db:
            source_ids = {find_source(db, name)}
    urls = [url for url, issue in ledger.issues.items() if is_named(issue) or issue["source_id"] in source_ids]
    source_ids |= {ledger.issues[url]["source_id"] for url in urls} - {None}
    for source_id in source_ids:
        ledger.remove_locations(source_id, list(ledger.locations[source_id]))
    ledger.remove_issues(urls)
    ledger.drop_unlinked()
    source_ids |= {row["source_id"] for row in links if row["source_id"] and not ledger.locations[row["source_id"]]}
    marks = Counter(mark["source_id"] for mark in ledger.marks)
    sources = [{**ledger.sources[source_id], "marks": marks[source_id]} for source_id in sorted(source_ids)]
    ledger.commit()
    return Forgotten(sources, len(urls))


def _in_older_snapshots(store: Store, table: str) -> Iterator[Record]:
    """The table's rows in each replaced snapshot, the newest first."""
    for snapshot in reversed(store.snapshots()[:-1]):
        for part in store.folder(snapshot).glob(f"{table}/*.parquet"):
            with suppress(pl.exceptions.ComputeError):  # Damage there must not stand in the way of a purge.
                yield from scan_parts([part]).collect().iter_rows(named=True)
