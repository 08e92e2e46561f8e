"""Builds the DuckDB catalog: a view over each table's parts, then the views in sql/."""

import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import duckdb
import platformdirs
import polars as pl

from pipeline.settings import DUCKDB_CONFIG
from pipeline.store import views
from pipeline.store.background import in_background
from pipeline.store.damage import Damage, explained
from pipeline.store.manifest import CATALOG, Manifest, Seal, catalog_digest, digest
from pipeline.store.views import literal
from pipeline.tables import TABLES
from pipeline.tables.schema import SQL_TYPES, Table

# DuckDB 1.1 and later can open this storage version.
_WRITING = {**DUCKDB_CONFIG, "storage_compatibility_version": "v1.0.0"}
_OWN_PATH = "current_setting('temp_directory')"  # The main database's path, with `.tmp` added.


def qualified(table: Table) -> str:
    return f"internal.{table.name}" if table.is_internal else table.name


def write(path: Path, root: Path, manifest: Manifest, damage: Sequence[Damage] = (), **config: str) -> None:
    """Writes a snapshot's catalog. Only the tables' views and the folder differ from one catalog to the next."""
    path.write_bytes(_blank())
    with duckdb.connect(path, config=_WRITING | config) as db:
        db.execute("begin")
        _point_at(db, _folder(root, manifest.snapshot), manifest, damage)


def write_shared(path: Path, root: Path, manifest: Manifest) -> None:
    """A catalog that reads every part in the folder that it is opened in, so that many snapshots can link to it.

    When another database attaches it, it cannot learn its own folder, and must fail rather than read the wrong parts.
    So its views call a macro by the full name `catalog.internal.own_folder_...`, which exists only if the file is
    opened directly. DuckDB would drop `catalog.` from a view that is created in a database of that name. So `path` has
    another name, and an attached stand-in provides the macro while the views are created.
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


def _point_at(db: duckdb.DuckDBPyConnection, folder: str, manifest: Manifest, damage: Sequence[Damage]) -> None:
    """Makes each table a view of its parts, and commits. `folder` is SQL."""
    db.execute(f"create or replace macro internal.snapshot_folder() as {folder}")
    for table in TABLES.values():
        db.execute(f"create or replace view {qualified(table)} as {_rows(table, folder, manifest, damage)}")
    db.execute("commit; checkpoint")  # Closing would swallow a failure to write.


@cache
def _blank() -> bytes:
    """A catalog whose tables are stand-ins, to be pointed at a snapshot's parts.

    Binding all the views takes a third of a second, so the result is kept in the user's cache folder. It holds nothing
    of any store. If the folder cannot be used, or the file is damaged, the catalog is simply made again.
    """
    stand_ins = (f"create view {qualified(table)} as {_select(table, {})}" for table in TABLES.values())
    script = _script(stand_ins, view_options="")
    cached = platformdirs.user_cache_path("etl") / f"catalog-{digest(duckdb.__version__ + script)}"
    with suppress(OSError, zlib.error):
        return zlib.decompress(cached.read_bytes())
    with tempfile.TemporaryDirectory(prefix="etl-") as folder:
        path = Path(folder) / CATALOG
        with duckdb.connect(path, config=_WRITING) as db:
            db.execute(f"{script}; checkpoint")
        blank = path.read_bytes()
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.write_bytes(zlib.compress(blank, 1))
    return blank


def temporary(root: Path, manifest: Manifest, damage: Sequence[Damage]) -> duckdb.DuckDBPyConnection:
    """Today's catalog over a snapshot whose own is old or damaged. It is a file, as only a file can be read-only."""
    with tempfile.TemporaryDirectory(prefix="etl-") as folder:
        # It keeps the name `catalog`, which queries may spell out. The folder is deleted once the file is open, so a
        # query that needs the disk gets another.
        path, spill = Path(folder) / CATALOG, f"{folder}.tmp"
        write(path, root, manifest, damage, temp_directory=spill)
        return duckdb.connect(path, read_only=True, config=DUCKDB_CONFIG | {"temp_directory": spill})


class InMemory:
    """The same tables and views, over frames that are not stored.

    DuckDB makes them in the background from the start, so that the caller can parse its input meanwhile.
    """

    def __init__(self) -> None:
        tables = (f"create table {qualified(table)} ({_declared_columns(table)})" for table in TABLES.values())
        # A command asks few of the views. Binding each only when it is asked saves a fifth of a triage's time.
        script = "set enable_progress_bar = false;" + _script(tables, view_options="with (defer_binding) ")
        self._db = in_background(lambda: duckdb.connect(config=DUCKDB_CONFIG).execute(script))

    def filled_with(self, frames: Mapping[str, pl.DataFrame]) -> duckdb.DuckDBPyConnection:
        """`frames` are by table. A table that is not given is empty."""
        db = self._db.result()
        for name, frame in frames.items():
            if frame.height:
                # A bare Arrow stream spares `triage` the import of pyarrow.
                db.register("frame", frame.__arrow_c_stream__())
                db.execute(f"insert into {qualified(TABLES[name])} by name from frame")
                db.unregister("frame")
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
        # The error is in every column too. With nulls there, DuckDB would skip it for a query that filters on one.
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
    """`values` has SQL for some of the columns. The others are null."""
    columns = (f'{values.get(name, "null")}::{SQL_TYPES[kind]} as "{name}"' for name, kind in table.schema.items())
    return f"select {', '.join(columns)}"


def _declared_columns(table: Table) -> str:
    return ", ".join(f'"{name}" {SQL_TYPES[kind]}' for name, kind in table.schema.items())


def _paths(folder: str, table: Table, parts: Iterable[str]) -> str:
    """SQL for the list of the parts' paths, with any glob characters in the folder's name escaped.

    It avoids `list_transform`: this storage version saves a lambda in a syntax that DuckDB 2.0 warns of.
    """
    prefix = f"regexp_replace({folder}, '[\\[*?]', '[\\0]', 'g') || '/{table.name}/'"
    # Each name follows a space, which becomes a separator and the folder. The empty first item is then dropped.
    names = literal("".join(f" {part}" for part in parts))
    return f"string_split(replace({names}, ' ', chr(0) || {prefix}), chr(0))[2:]"


def columns_of(table: Table) -> dict[str, str]:
    """As a manifest records them."""
    return {name: str(kind) for name, kind in table.schema.items()}


def _script(tables: Iterable[str], view_options: str) -> str:
    """SQL that runs these statements for the tables, and then creates every view and macro in sql/."""
    created = (
        view.sql.replace(f"create view {view.name} ", f"create view {view.name} {view_options}")
        for view in views.load()
    )
    opening = ("begin", "create schema internal", "create macro internal.snapshot_folder() as null")
    return "\n;\n".join([*opening, *tables, *created, "commit"])
