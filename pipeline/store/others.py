"""Reads the snapshots that `etl ingest OTHER_STORE` adds, without changing them.

Those are the other store's latest, and any of another copy that was synced into it: see `history.py`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from pipeline.errors import EtlError
from pipeline.store.damage import IRREPLACEABLE, explained, find_damage
from pipeline.store.history import Commit, foreign_commits, history_of
from pipeline.store.parts import scan_parts
from pipeline.store.snapshots import Store
from pipeline.tables import TABLES
from pipeline.tables.sources import LEDGER_TABLES


@dataclass(frozen=True)
class OtherSnapshot:
    folder: Path
    parts: dict[str, list[Path]]  # By table. In a folder that two copies share, `lines` may hold a line twice.
    history: set[Commit]  # Its commit and those before it. Empty unless the store is being ingested into itself.

    def scan(self, table: str) -> pl.LazyFrame:
        """With today's columns, whatever release wrote it."""
        frames = [TABLES[table].conform(scan_parts([part]).collect()) for part in self.parts.get(table, ())]
        return pl.concat([TABLES[table].frame(), *frames]).lazy()


def snapshots_to_add(other: Store, to: Store) -> Iterator[OtherSnapshot]:
    """The other store's latest snapshot, and the latest of each copy that was synced into it."""
    is_same = other.root == to.root
    if not is_same:
        yield OtherSnapshot(other.folder(other.manifest().snapshot), _listed_parts(other, None), set())
    covered: set[Commit] = set()
    for commit in foreign_commits(other):
        if commit not in covered:
            history = {commit, *history_of(other, commit)}
            covered |= history
            yield OtherSnapshot(other.folder(commit.snapshot), _parts_of(other, commit), history if is_same else set())


def _listed_parts(store: Store, snapshot: int | None) -> dict[str, list[Path]]:
    """The parts in the manifest. A damaged one is left out if its table can be derived, and else is an error."""
    manifest = store.manifest(snapshot)
    folder = store.folder(manifest.snapshot)
    damage = find_damage(folder, manifest, is_thorough=True)
    if any(one.table in IRREPLACEABLE for one in damage):
        raise EtlError(explained(damage))
    damaged = {one.part for one in damage}
    return {
        table: [part for name in names if (part := folder / table / name) not in damaged]
        for table, names in manifest.parts.items()
    }


def _parts_of(store: Store, commit: Commit) -> dict[str, list[Path]]:
    """The parts of a foreign commit, whose manifest the sync may have overwritten with the other copy's.

    Each ledger table is one part. So the commit's own is the one that the surviving manifest does not list, and if
    there is none, both copies have the same. Of the parsed tables all parts are taken, and the ledger says whose rows
    count.
    """
    folder, manifest = store.folder(commit.snapshot), store.manifest(commit.snapshot)
    if Commit.of(manifest) == commit:
        return _listed_parts(store, commit.snapshot)
    parts = {table: sorted(folder.glob(f"{table}/*.parquet")) for table in TABLES}
    for name in (table.name for table in LEDGER_TABLES):
        parts[name] = [part for part in parts[name] if part.name not in manifest.parts.get(name, ())] or parts[name]
    return parts
