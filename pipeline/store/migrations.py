"""Reads the manifest of an older format as today's, one step for each format.

No step writes, so a read-only store opens too. The next commit stores the result. A table or column that a snapshot
lacks needs no step: the catalog and the writer take it as empty.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline.settings import DUCKDB_CONFIG, FORMAT
from pipeline.store.manifest import CATALOG, Seal

ManifestJson = dict[str, Any]


def migrated(stored: ManifestJson, folder: Path) -> ManifestJson:
    for step in range(stored["format"], FORMAT):
        stored = STEPS[step](stored, folder)
    return stored


def _from_format_1(stored: ManifestJson, folder: Path) -> ManifestJson:
    """Format 1's manifest does not list the parts, so their names are read from the SQL of the catalog's views.

    Every table has at least one part. If none is found, the name `*.parquet` is listed, and is then reported as
    missing.
    """
    import duckdb

    listed: dict[str, list[str]] = defaultdict(list)
    with suppress(duckdb.Error), duckdb.connect(folder / CATALOG, read_only=True, config=DUCKDB_CONFIG) as db:
        for table, sql in db.execute("select view_name, sql from duckdb_views() where not internal").fetchall():
            listed[table] += re.findall(r"'(\w+\.parquet)'", sql)

    def names(table: str) -> list[str]:
        return listed[table] or sorted(part.name for part in folder.glob(f"{table}/*.parquet")) or ["*.parquet"]

    column = re.compile(r"(\w+) (\w+(?:\(.*?\))?)")
    return {
        **{name: stored[name] for name in ("format", "snapshot", "parser_version", "views")},
        "default_rules": "0b6026f2d58916fc",  # The digest of the only rules that came with format 1.
        "columns": {table: dict(column.findall(text)) for table, text in stored["columns"].items()},
        "parts": {table: dict.fromkeys(names(table), Seal()) for table in stored["columns"]},
    }


# By the format that each starts from. Each format has a stored fixture in tests/stores.
STEPS: dict[int, Callable[[ManifestJson, Path], ManifestJson]] = {1: _from_format_1}
