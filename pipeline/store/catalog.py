"""Builds the DuckDB catalog: a view over each table's parts, then the views in sql/."""

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import duckdb
import polars as pl

from pipeline.settings import DUCKDB_CONFIG
from pipeline.store import views
from pipeline.store.damage import Damage, explained
from pipeline.store.manifest import CATALOG, MANIFEST, Manifest, Seal, catalog_digest
from pipeline.store.views import literal
from pipeline.tables import TABLES
from pipeline.tables.schema import Table

# DuckDB 1.1 and later can open this storage version.
_WRITING = {**DUCKDB_CONFIG, "storage_compatibility_version": "v1.0.0"}
_OWN_PATH = "current_setting('temp_directory')"  # The main database's path, with `.tmp` added.


def qualified(table: Table) -> str:
    return f"internal.{table.name}" if table.is_internal else table.name


def write(path: Path, root: Path, manifest: Manifest, earlier: Path | None = None) -> None:
    """`earlier` is a catalog with today's views and columns. Starting from it spares binding each view again."""
    if earlier:
        with suppress(OSError, duckdb.Error):  # It may be lost or damaged.
            # One that changed after its commit may hold a user's own tables or views.
            if earlier.stat().st_mtime_ns <= earlier.with_name(MANIFEST).stat().st_mtime_ns:
                return _write_over(earlier.read_bytes(), path, root, manifest)
    return _write_over(_blank(), path, root, manifest)


def write_shared(path: Path, root: Path, manifest: Manifest) -> None:
    """A catalog that reads every part in the folder that it is opened in, so that many snapshots can link to it.

    Under ATTACH it cannot know its folder, and must fail. So its views call a macro of the database `catalog`, which
    is this file only when it is opened itself. DuckDB would drop that name from a view of a database so named, so
    `path` has another name, and a stand-in provides the macro while the views are bound.
    """
    macro = f"internal.{_shared_macro()}()"
    # Opened by the link at the store's top, as after going back one commit, its folder is `current`.
    beside = rf"regexp_replace({_OWN_PATH}, '{CATALOG}\.tmp$', 'current')"
    folder = rf"regexp_replace({beside}, '(^|/)(current|snapshots/\d+)/current$', '\1\2')"
    stand_in = literal(f"{root}/snapshots/{manifest.snapshot}")
    path.write_bytes(_blank())
    with duckdb.connect(path, config=_WRITING) as db:
        db.execute("attach ':memory:' as catalog; create schema catalog.internal")
        db.execute(f"create macro catalog.{macro} as {stand_in}; begin; create macro {macro} as {folder}")
        any_parts = {table: {"*.parquet": Seal()} for table in manifest.parts}
        _point_at(db, f"catalog.{macro}", replace(manifest, parts=any_parts), ())


def is_shared(path: Path) -> bool:
    """Whether `write_shared` made it, with today's views."""
    return _shared_macro().encode() in path.read_bytes()


def _shared_macro() -> str:
    return f"own_folder_{catalog_digest()}"


def _write_over(
    base: bytes, path: Path, root: Path, manifest: Manifest, damage: Sequence[Damage] = (), **config: str
) -> None:
    """Only the tables' views and the folder differ from one catalog to the next."""
    path.write_bytes(base)
    with duckdb.connect(path, config=_WRITING | config) as db:
        db.execute("begin")
        _point_at(db, _folder(root, manifest.snapshot), manifest, damage)


def _point_at(db: duckdb.DuckDBPyConnection, folder: str, manifest: Manifest, damage: Sequence[Damage]) -> None:
    """Makes each table a view of its parts, and commits. `folder` is SQL."""
    db.execute(f"create or replace macro internal.snapshot_folder() as {folder}")
    for table in TABLES.values():
        db.execute(f"create or replace view {qualified(table)} as {_rows(table, folder, manifest, damage)}")
    db.execute("commit; checkpoint")  # Closing would swallow a failure to write.


@cache
def _blank() -> bytes:
    """A catalog whose tables are stand-ins. A view is bound as it is made, which over these takes half the time."""
    with tempfile.TemporaryDirectory(prefix="etl-") as folder:
        path = Path(folder) / CATALOG
        with duckdb.connect(path, config=_WRITING) as db:
            db.execute("begin; create schema internal")
            for table in TABLES.values():
                db.execute(f"create view {qualified(table)} as {_select(table, {})}")
            _create_views(db)
            db.execute("commit; checkpoint")
        return path.read_bytes()


def temporary(root: Path, manifest: Manifest, damage: Sequence[Damage]) -> duckdb.DuckDBPyConnection:
    """Today's catalog over a snapshot whose own will not do. It is a file only so that it can be read-only."""
    with tempfile.TemporaryDirectory(prefix="etl-") as folder:
        # The same name, for queries that spell it out. The folder goes, so a large query spills beside it.
        path, spill = Path(folder) / CATALOG, f"{folder}.tmp"
        _write_over(_blank(), path, root, manifest, damage, temp_directory=spill)
        return duckdb.connect(path, read_only=True, config=DUCKDB_CONFIG | {"temp_directory": spill})


def in_memory(frames: Mapping[str, pl.DataFrame]) -> duckdb.DuckDBPyConnection:
    """The same tables and views over frames that are not stored. A table that is not given is empty."""
    db = duckdb.connect(config=DUCKDB_CONFIG)
    db.execute("set enable_progress_bar = false; create schema internal")
    for name, table in TABLES.items():
        _register(db, frames[name] if name in frames else table.frame())
        db.execute(f"create table {qualified(table)} as from frame")
    db.unregister("frame")
    # A command asks few of the views. Binding each only when it is asked saves a fifth of a triage's time.
    _create_views(db, "with (defer_binding) ")
    return db


def _folder(root: Path, snapshot: int) -> str:
    """SQL for the snapshot's folder.

    A path in a view resolves against the working directory, so the folder is derived from the one setting that
    holds the database's own path; that survives a move. Under ATTACH the setting is another database's, and the
    path at commit serves. Parts have unique names, so a wrong folder fails loudly.
    """
    catalog = literal(rf"(^|/)(current/|snapshots/\d+/)?{CATALOG}\.tmp$")
    return (
        f"case when regexp_matches({_OWN_PATH}, {catalog}) then regexp_replace({_OWN_PATH}, {catalog}, '\\1') "
        f"else {literal(f'{root}/')} end || 'snapshots/{snapshot}'"
    )


def _rows(table: Table, folder: str, manifest: Manifest, damage: Sequence[Damage]) -> str:
    """SQL for a table as it is declared today. What its parts lack is null, or empty."""
    if faults := [one for one in damage if one.table == table.name]:
        # In every column too, or the optimizer would see that a filter on one keeps no row.
        failure = f"error({literal(explained(faults))})::varchar"
        return f"{_select(table, dict.fromkeys(table.schema, failure))} where {failure} = ''"
    if table.name not in manifest.parts:
        return f"{_select(table, {})} where false"
    stored = manifest.columns[table.name]
    origin = f"from read_parquet({_paths(folder, table, manifest.parts[table.name])}, hive_partitioning = false)"
    if list(stored.items()) == list(columns_of(table).items()):
        return origin
    quoted = {name: f'"{name}"' for name in stored}
    return f"{_select(table, quoted)} {origin}"


def _select(table: Table, values: Mapping[str, str]) -> str:
    types = _sql_types()[table.name]
    return "select " + ", ".join(f'{values.get(name, "null")}::{kind} as "{name}"' for name, kind in types.items())


@cache
def _sql_types() -> dict[str, dict[str, str]]:
    """By table and column."""
    types = {}
    with duckdb.connect(config=DUCKDB_CONFIG) as db:
        for table in TABLES.values():
            _register(db, table.frame())
            types[table.name] = {name: kind for name, kind, *_ in db.execute("describe frame").fetchall()}
    return types


def _paths(folder: str, table: Table, parts: Iterable[str]) -> str:
    """With no lambda: this storage version keeps one in a syntax that DuckDB 2.0 warns of."""
    prefix = f"regexp_replace({folder}, '[\\[*?]', '[\\0]', 'g') || '/{table.name}/'"
    return f"string_split({prefix} || replace({literal(' '.join(parts))}, ' ', chr(0) || {prefix}), chr(0))"


def columns_of(table: Table) -> dict[str, str]:
    """As a manifest records them."""
    return {name: str(kind) for name, kind in table.schema.items()}


def _register(db: duckdb.DuckDBPyConnection, frame: pl.DataFrame) -> None:
    """A bare Arrow stream spares `triage` the import of pyarrow."""
    db.register("frame", frame.__arrow_c_stream__())


def _create_views(db: duckdb.DuckDBPyConnection, options: str = "") -> None:
    db.execute("create macro internal.snapshot_folder() as null")
    for view in views.load():
        db.execute(view.sql.replace(f"create view {view.name} ", f"create view {view.name} {options}"))
