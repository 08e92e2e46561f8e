"""Commits a new snapshot. Whatever happens to the process, readers see the old one or the new one.

The snapshot is built in `staging/`, from hard links to the unchanged parts, the new parts, a catalog and a manifest.
All is synced to disk, and the folder is renamed to `snapshots/N`. That rename is the commit. The next writer clears
`staging/`, and deletes nothing else as the remains of an interrupted commit.
"""

import fcntl
import math
import os
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from typing import IO

import duckdb
import polars as pl

from pipeline.errors import EtlError, because
from pipeline.settings import FORMAT, PARSER_VERSION, SIGNATURE_RULES, number_from_environment
from pipeline.store import catalog
from pipeline.store.damage import Damage, explained, fault_of, find_damage
from pipeline.store.history import Commit, foreign_commits, own_history, write_history
from pipeline.store.manifest import CATALOG, RULES, Manifest, Seal, catalog_digest, digest
from pipeline.store.parts import Part, new_part_name, rows_in, scan_parts
from pipeline.store.sharing import share_catalogs
from pipeline.store.snapshots import LOCK, OWN_NAMES, Store, links
from pipeline.tables import TABLES

MOST_SMALL_PARTS = 4
_LINES_PART_BYTES = 1_000_000
_COLUMNS = {name: catalog.columns_of(table) for name, table in TABLES.items()}


@contextmanager
def writing(
    store: Store, notify: Callable[[str], None], restores: Collection[str] = (), wait_s: float = math.inf
) -> Iterator["Writer"]:
    """Holds the store's lock, and gives a writer. A damaged table is an error, unless it is named in `restores`."""
    try:
        _refuse_other_folders(store)
        grace_hours = number_from_environment("ETL_GRACE_HOURS", 24)
        store.root.mkdir(parents=True, exist_ok=True)
        with (store.root / LOCK).open("a") as lock:
            if not _acquire_lock(lock, 0):
                notify(f"Waiting for another writer of {store.root} to finish...")
                if not _acquire_lock(lock, wait_s):
                    raise EtlError(f"The store at {store.root} is still locked by another writer.")
            shutil.rmtree(store.root / "staging", ignore_errors=True)  # An interrupted writer's.
            try:
                writer = Writer(store, restores)
                yield writer
                writer.expire(grace_hours)
                share_catalogs(store, writer.staging)
            finally:
                shutil.rmtree(store.root / "staging", ignore_errors=True)
    except (
        OSError,
        duckdb.IOException,
        duckdb.TransactionException,
        duckdb.FatalException,
        pl.exceptions.ComputeError,
    ) as error:
        raise EtlError(
            f"The store at {store.root} cannot be written{because(error)}: {error}. Its last commit is intact."
        ) from error


def _acquire_lock(lock: IO[str], wait_s: float) -> bool:
    """Returns whether it got the lock within that time."""
    deadline = time.monotonic() + wait_s
    while True:
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.1)


def _refuse_other_folders(store: Store) -> None:
    """A folder that is no store may have the user's own `staging` or `current`, which a writer would delete."""
    store.check_path()
    if store.exists:
        store.manifest()
        return
    names = {name for name in OWN_NAMES if os.path.lexists(store.root / name)}
    # A first writer that was interrupted leaves its lock, and perhaps these.
    if taken := names - ({LOCK, "staging", "snapshots"} if LOCK in names else set()):
        raise EtlError(
            f"{store.root} is no store, or has lost its snapshots, and holds {', '.join(sorted(taken))}. "
            "It was not touched. Name another folder with --store."
        )


class Writer:
    """The next snapshot, while it is being put together. Callers edit `parts`, and then call `commit`."""

    def __init__(self, store: Store, restores: Collection[str]) -> None:
        self.store = store
        self.staging = store.root / "staging" / uuid.uuid4().hex
        self.staging.mkdir(parents=True)
        self.parts: dict[str, list[Path]] = {name: [] for name in TABLES}
        self.damage: list[Damage] = []  # Damaged parts of the tables to restore. They are left out of `parts`.
        self.parser_version = PARSER_VERSION
        self.history: set[Commit] = set()  # The commits whose changes the next one holds.
        self._rules: str | None = None
        self._seals: dict[str, Seal] = {}  # Of the committed parts, by file name.
        if store.exists:
            self._start_from(store.manifest(), restores)
        else:
            self.use_rules(None)

    def _start_from(self, manifest: Manifest, restores: Collection[str]) -> None:
        if manifest.parser_version > PARSER_VERSION:
            raise EtlError(
                f"The store at {self.store.root} was written by a newer parser. Upgrade etl. The store was not touched."
            )
        folder = self.store.folder(manifest.snapshot)
        self.damage = find_damage(folder, manifest, is_thorough=bool(restores))
        if any(one.table in TABLES and one.table not in restores for one in self.damage):
            raise EtlError(explained(self.damage))
        self._point_links_at(manifest.snapshot)
        self.history = own_history(self.store)
        self.parser_version, self._default_rules = manifest.parser_version, manifest.default_rules
        self._seals = {name: seal for seals in manifest.parts.values() for name, seal in seals.items()}
        damaged = {one.part for one in self.damage}
        for name, table in TABLES.items():
            parts = [part for file in manifest.parts.get(name, ()) if (part := folder / name / file) not in damaged]
            # Parts with an older release's columns are rewritten: DuckDB silently drops those that only some parts
            # have.
            if list(manifest.columns.get(name, {}).items()) != list(_COLUMNS[name].items()):
                parts = [
                    self._write_part(table.conform(self._scan_verified([part]).collect()).lazy()) for part in parts
                ]
            self.parts[name] = parts

    @property
    def rules(self) -> str:
        """The signature rules."""
        return self.store.rules() if self._rules is None else self._rules

    @property
    def has_own_rules(self) -> bool:
        return digest(self.rules) != self._default_rules

    def use_rules(self, rules: str | None) -> None:
        """None stands for the default."""
        default = SIGNATURE_RULES.read_text("utf-8")
        self._rules, self._default_rules = default if rules is None else rules, digest(default)

    def scan(self, table: str) -> pl.LazyFrame:
        return self._scan_verified(self.parts[table]) if self.parts[table] else TABLES[table].frame().lazy()

    def add(self, parts: Iterable[Part], leaving_out: Collection[str] = ()) -> None:
        """Adds the parts that workers made, without the rows of the sources in `leaving_out`."""
        for part in parts:
            staged = [part.staged_in(self.staging)]
            self.parts[part.table] += self.without(staged, leaving_out) if leaving_out else staged

    def replace(self, table: str, frame: pl.DataFrame) -> None:
        self.parts[table] = [self._write_part(frame.lazy())]

    def without(self, parts: list[Path], source_ids: Collection[str]) -> list[Path]:
        """The parts without these sources' rows. Only a part that has some of those rows is rewritten."""
        is_gone = pl.col("source_id").is_in(list(source_ids))
        kept = []
        for part in parts:
            some, every = scan_parts([part]).select(some=is_gone.any(), every=is_gone.all()).collect().row(0)
            if not every:
                kept.append(self._write_part(self._scan_verified([part]).filter(~is_gone)) if some else part)
        return kept

    def commit(self) -> None:
        snapshot = max(self.store.snapshots(), default=0) + 1
        # Laid out as a store, so that the catalog finds its parts there too.
        draft, folder = Store(self.staging).folder(snapshot), self.store.folder(snapshot)
        with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
            parts = dict(
                zip(TABLES, threads.map(lambda table: self._link_parts_into(draft, table), TABLES), strict=True)
            )
        manifest = Manifest(
            FORMAT, snapshot, self.parser_version, catalog_digest(), self._default_rules, _COLUMNS, parts
        )
        catalog.write(draft / CATALOG, self.store.root, manifest)
        manifest.write(draft)
        write_history(draft, Commit.of(manifest), self.history)
        rules = self.rules  # If the file is lost, this raises an error that says what to do.
        if self._rules is None:
            (draft / RULES).hardlink_to(self.store.folder(self.store.manifest().snapshot) / RULES)
        else:
            (draft / RULES).write_text(rules, "utf-8")
        for path in (*draft.iterdir(), draft):
            _fsync(path)
        folder.parent.mkdir(exist_ok=True)
        draft.rename(folder)  # The commit point.
        _fsync(folder.parent)
        self._point_links_at(snapshot)
        _fsync(self.store.root)
        self.history.add(Commit.of(manifest))
        self.parts = {table: [folder / table / name for name in seals] for table, seals in parts.items()}
        self._seals = {name: seal for seals in parts.values() for name, seal in seals.items()}

    def expire(self, grace_hours: float) -> None:
        """Deletes the snapshots that were replaced at least that long ago, unless they hold another copy's commit."""
        latest = self.store.latest() or 0
        foreign = {commit.snapshot for commit in foreign_commits(self.store)}
        for number, successor in pairwise(number for number in self.store.snapshots() if number <= latest):
            is_old = time.time() - self.store.folder(successor).stat().st_mtime >= grace_hours * 3600
            if is_old and number not in foreign:
                shutil.rmtree(self.store.folder(number))

    def _link_parts_into(self, draft: Path, table: str) -> dict[str, Seal]:
        """Hard-links the table's parts into the new snapshot. Returns their seals, by file name."""
        (draft / table).mkdir(parents=True)
        seals = {}
        for part in self._compacted(table):
            if part.parent == self.staging:
                _fsync(part)
            (draft / table / part.name).hardlink_to(part)
            seal = self._seals.get(part.name, Seal())
            seals[part.name] = Seal.of(part) if seal.crc32 is None else seal
        return seals

    def _point_links_at(self, snapshot: int) -> None:
        for name, target in links(snapshot).items():
            link, path = self.staging / name, self.store.root / name
            if path.is_symlink() and path.readlink() == Path(target):
                continue
            link.symlink_to(target)
            if path.is_dir() and not path.is_symlink():  # As after `cp -rL`, which turns a link into a folder.
                path.rename(self.staging / "copy")
            link.replace(path)

    def _scan_verified(self, parts: list[Path]) -> pl.LazyFrame:
        """Tests checksums first. Damaged rows would otherwise be copied to a new part with a valid checksum."""
        for part in parts:
            if (seal := self._seals.get(part.name)) and (fault := fault_of(part, seal, is_thorough=True)):
                raise EtlError(explained([Damage(part, seal, fault)]))
        return scan_parts(parts)

    def _write_part(self, rows: pl.LazyFrame) -> Path:
        path = self.staging / new_part_name()
        rows.sink_parquet(path)
        return path

    def _compacted(self, table: str) -> list[Path]:
        """The table's parts with the small ones merged, as each slows every query. An empty table gets one part."""
        sizes = {part: part.stat().st_size for part in self.parts[table]}
        if table == "lines":  # Millions of blank lines make a tiny file, but take memory when they are read.
            sizes |= {part: max(size, 2 * rows_in(part)) for part, size in sizes.items() if size < _LINES_PART_BYTES}
        # "Small" grows with the table. A rebuild reads a part of `lines` whole, so those stay modest.
        limit = min(max(sum(sizes.values()) // 64, 200_000), _LINES_PART_BYTES if table == "lines" else 50_000_000)
        small = [part for part, size in sizes.items() if size < limit]
        if len(small) <= MOST_SMALL_PARTS:
            return list(sizes) or [self._write_part(TABLES[table].frame().lazy())]
        # Merging copies a part, while old snapshots keep the original. To save that space, a part is left alone until
        # the smaller ones add up to its size. Two places are kept for the merged part and the next commit's.
        for _ in range(MOST_SMALL_PARTS - 2):
            largest = max(small, key=sizes.__getitem__)
            if 2 * sizes[largest] > sum(sizes[part] for part in small):
                small.remove(largest)
        groups: list[list[Path]] = [[]]
        for part in small:
            if sum(sizes[member] for member in groups[-1]) >= 2 * limit:
                groups.append([])
            groups[-1].append(part)
        merged = [self._write_part(self._scan_verified(group)) if len(group) > 1 else group[0] for group in groups]
        return [part for part in sizes if part not in small] + merged


def _fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
