"""Writes every public table and view as one plain Parquet file, to a folder or under s3://."""

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

import duckdb
import pyarrow
from pyarrow import fs, parquet

from pipeline.errors import EtlError, because
from pipeline.present.reference import Relation, relations
from pipeline.read.s3 import S3, s3_of
from pipeline.store import catalog
from pipeline.store.snapshots import OWN_NAMES, Store
from pipeline.store.views import literal

_EXPORT_KEY = "etl_export"  # A key in each file's metadata, by which a later export knows what it may replace.
# One thread keeps the rows' order, and the memory the same on any machine. What does not fit spills to $TMPDIR.
_MEMORY_SETTINGS = "set threads = 1; set memory_limit = '400MB'; set preserve_insertion_order = false"
_FORMAT = f"format parquet, compression snappy, row_group_size_bytes '32MB', kv_metadata {{{_EXPORT_KEY}: '1'}}"


def export(store: Store, destination: str) -> dict[str, int]:
    """Returns the number of rows in each file. All are from one snapshot, and are written before any is replaced."""
    store.check_path()
    manifest = store.manifest()
    files = {f"{relation.name}.parquet": relation for relation in relations() if relation.kind != "macro"}
    is_local = not destination.startswith(S3)
    folder = _local_folder(destination, store) if is_local else destination.removeprefix(S3).rstrip("/")
    try:
        system = fs.LocalFileSystem() if is_local else s3_of(destination)
        _check_replaceable(system, (f"{folder}/{name}" for name in files), destination)
        if is_local:
            Path(folder).mkdir(parents=True, exist_ok=True)
        # DuckDB puts its temporary files beside the catalog, and the store may be read-only. So use a copy elsewhere.
        with (
            catalog.temporary(store.root, manifest, store.damage()) as db,
            tempfile.TemporaryDirectory(prefix=".etl-export-", dir=folder if is_local else None) as staging,
        ):
            db.execute("set enable_progress_bar = false")
            counts = {
                relation.name: _write_parquet(db, relation, f"{staging}/{name}") for name, relation in files.items()
            }
            for name in files:
                if is_local:
                    Path(staging, name).replace(Path(folder, name))
                else:
                    fs.copy_files(f"{staging}/{name}", f"{folder}/{name}", destination_filesystem=system)
    except (OSError, pyarrow.ArrowInvalid) as error:
        raise EtlError(f"The export to {destination} failed{because(error)}: {error}") from error
    return counts


def _local_folder(destination: str, store: Store) -> str:
    if not destination or re.match(r"[A-Za-z][A-Za-z0-9+.-]+://", destination):
        raise EtlError(f"An export goes to a folder or to s3://, and not to {destination!r}.")
    folder = Path(destination).expanduser().resolve()
    if any(folder.is_relative_to(store.root / name) for name in OWN_NAMES):
        raise EtlError(f"{destination} is part of the store. Name another folder.")
    if folder.exists() and not folder.is_dir():
        raise EtlError(f"{destination} is a file. Name a folder.")
    return os.fspath(folder)


def _check_replaceable(system: fs.FileSystem, paths: Iterable[str], destination: str) -> None:
    present = [info for info in system.get_file_info(list(paths)) if info.type != fs.FileType.NotFound]
    if foreign := [info.base_name for info in present if not (info.is_file and _is_exported(system, info.path))]:
        raise EtlError(
            f"{destination} holds {', '.join(foreign)}, which no export wrote. Nothing was written. "
            "Name another folder, or move that away."
        )


def _is_exported(system: fs.FileSystem, path: str) -> bool:
    try:
        metadata = parquet.read_metadata(path, filesystem=system)
    except pyarrow.ArrowInvalid:
        return False
    # A file that someone edited, as with pyarrow, may still have our key. It then names another writer.
    return _EXPORT_KEY.encode() in (metadata.metadata or {}) and str(metadata.created_by).startswith("DuckDB")


def _write_parquet(db: duckdb.DuckDBPyConnection, relation: Relation, path: str) -> int:
    # DuckDB gives a sum of integers 128 bits, and would write that to Parquet as a float.
    columns = ", ".join(f'"{name}"{"::bigint" * (kind == "HUGEINT")} as "{name}"' for name, kind, _ in relation.columns)
    copy = f"copy (select {columns} from {relation.name}) to {literal(path)} ({_FORMAT})"
    try:
        ((rows,),) = db.execute(f"{_MEMORY_SETTINGS}; {copy}").fetchall()
    except duckdb.OutOfMemoryException:  # Some steps of a query cannot move their data to disk.
        ((rows,),) = db.execute(f"reset memory_limit; {copy}").fetchall()
    return int(rows)
