"""Finds and opens a store's latest snapshot. Reading takes no lock.

    snapshots/N/{manifest.json, catalog.duckdb, signature_rules.toml, history-ID.txt, TABLE/*.parquet}
    current -> snapshots/N
    catalog.duckdb -> current/catalog.duckdb

The two links are for other programs. We go by the highest N.
"""

from __future__ import annotations

import fcntl
import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.errors import EtlError, because
from pipeline.settings import DUCKDB_CONFIG, FORMAT
from pipeline.store.damage import Damage, find_damage
from pipeline.store.manifest import CATALOG, MANIFEST, RULES, Manifest
from pipeline.store.migrations import migrated

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DEFAULT_STORE = "data/store"
LOCK = ".lock"
OWN_NAMES = ("current", "snapshots", "staging", CATALOG, LOCK)
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")  # One slash is enough, since `Path("s3://x")` reads `s3:/x`.


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def at(cls, path: str | os.PathLike[str] | None) -> Store:
        name = os.fspath(path or os.environ.get("ETL_STORE") or DEFAULT_STORE)
        if url := _URL.match(name):
            raise EtlError(f"A store must be a local folder, and cannot be at {url[0]}/. Name a folder with --store.")
        return cls(Path(name).expanduser().resolve())

    @classmethod
    def behind(cls, db: DuckDBPyConnection) -> tuple[Store, int] | None:
        """The store and the snapshot that a connection reads. None if its rows are in memory."""
        ((folder,),) = db.execute("select internal.snapshot_folder()").fetchall()
        return (cls(Path(folder).resolve().parents[1]), int(Path(folder).name)) if folder else None

    def folder(self, snapshot: int) -> Path:
        return self.root / "snapshots" / str(snapshot)

    def snapshots(self) -> list[int]:
        return sorted(int(path.name) for path in self.root.glob("snapshots/*") if path.name.isdecimal())

    def latest(self) -> int | None:
        """The highest number, if any: a snapshot gets its number only by the rename that commits it."""
        numbers = self.snapshots()
        whole = [number for number in numbers if (self.folder(number) / MANIFEST).is_file()]
        if not whole and not (self.root / LOCK).exists():
            return None
        # Format 1 wrote snapshots in place, so above the one that `current` names there may be an unfinished one.
        linked = [number for number in numbers if self._links_to(number)]
        return max(whole + linked if linked else numbers, default=None)

    @property
    def exists(self) -> bool:
        return self.latest() is not None

    def manifest(self, snapshot: int | None = None) -> Manifest:
        """The latest snapshot's, unless another is named."""
        if (number := snapshot or self.latest()) is None:
            raise EtlError(
                f"There is no store at {self.root}. Make one with `etl ingest PATH`, or name another with --store."
            )
        folder = self.folder(number)
        try:
            stored = json.loads((folder / MANIFEST).read_text("utf-8"))
            if stored["format"] > FORMAT:
                raise EtlError(
                    f"The store at {self.root} has format {stored['format']}, and this release reads up to "
                    f"format {FORMAT}. Upgrade etl. The store was not touched."
                )
            return Manifest.of(migrated(stored, folder))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise EtlError(
                f"The store at {self.root} is damaged: {folder / MANIFEST} cannot be read ({error}). Restore it from "
                f"a backup, or move {folder} out of the store to go back to the commit before."
            ) from error

    def damage(self) -> list[Damage]:
        manifest = self.manifest()
        return find_damage(self.folder(manifest.snapshot), manifest)

    def rules(self) -> str:
        """The signature rules that the store was built with."""
        try:
            return (self.folder(self.manifest().snapshot) / RULES).read_text("utf-8")
        except (FileNotFoundError, UnicodeError) as error:
            raise EtlError(
                f"The store at {self.root} has lost its {RULES}. "
                "`etl rebuild --rules default` restores ours, and `--rules FILE` your own."
            ) from error

    def connect(self) -> DuckDBPyConnection:
        """With today's tables and views, whatever release wrote the store. A query on a damaged table fails."""
        import duckdb

        self.check_path()
        manifest = self.manifest()
        folder = self.folder(manifest.snapshot)
        damage, connection = find_damage(folder, manifest), None
        if manifest.has_todays_catalog and not damage:
            # Not through `current`: DuckDB caches an open database by its path, and would give an older snapshot.
            with suppress(duckdb.Error):
                connection = duckdb.connect(folder / CATALOG, read_only=True, config=DUCKDB_CONFIG)
        if connection is None:
            from pipeline.store import catalog

            try:
                connection = catalog.temporary(self.root, manifest, damage)
            except duckdb.Error as error:
                raise EtlError(f"The store at {self.root} cannot be opened{because(error)}: {error}") from error
        connection.execute("set enable_progress_bar = false")
        return connection

    def check_path(self) -> None:
        if unusable := re.search(r"[?\\]", str(self.root)):
            raise EtlError(
                f"A store cannot be at {self.root}: DuckDB cannot open a path with `{unusable[0]}` in it. "
                "Rename that folder, or name another with --store."
            )

    def restore_links(self) -> bool:
        """Makes the links that are missing, and returns whether it did. It replaces nothing, so it needs no lock."""
        if all(os.path.lexists(self.root / name) for name in links(0)):
            return False
        for name, target in links(self.manifest().snapshot).items():
            with suppress(OSError):  # It is there, or the store is read-only.
                (self.root / name).symlink_to(target)
        return (self.root / CATALOG).exists()

    def correct_stale_link(self) -> bool:
        """Points `current` at the latest snapshot, and returns whether it had to. Syncing an old copy sets it back."""
        current, draft = self.root / "current", self.root / "staging" / "current"
        if not current.is_symlink() or self._links_to(self.manifest().snapshot):
            return False
        # The store may be read-only. If a writer has the lock, that corrects the link itself.
        with suppress(OSError), (self.root / LOCK).open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.parent.mkdir(exist_ok=True)
            draft.symlink_to(links(self.manifest().snapshot)["current"])
            draft.replace(current)
            return True
        return False

    def _links_to(self, snapshot: int) -> bool:
        return os.path.realpath(self.root / "current") == os.path.realpath(self.folder(snapshot))


def links(snapshot: int) -> dict[str, str]:
    return {CATALOG: f"current/{CATALOG}", "current": f"snapshots/{snapshot}"}
