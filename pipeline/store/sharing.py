"""Saves disk space by hard-linking one catalog into all replaced snapshots. It would be most of what each one keeps.

The latest snapshot needs its own: that names its parts and its folder, so a reader who opened it through the link
`current` stays on one snapshot when the link moves. A replaced snapshot is only opened by its own path, so a general
catalog will do. A reader who still has the old catalog open keeps that file.
"""

import os
from contextlib import suppress
from pathlib import Path

import duckdb

from pipeline.errors import EtlError
from pipeline.store import catalog
from pipeline.store.history import commits_in
from pipeline.store.manifest import CATALOG
from pipeline.store.snapshots import Store


def share_catalogs(store: Store, staging: Path) -> None:
    """Works back to the last snapshot that has the shared catalog already. One of another release keeps its own."""
    latest, shared, unshared = store.latest() or 0, None, []
    # This only saves room, so neither a full disk nor damage to an old snapshot makes the command fail.
    with suppress(OSError, EtlError, duckdb.Error):
        for number in (number for number in reversed(store.snapshots()) if number < latest):
            path = store.folder(number) / CATALOG
            # A folder into which another copy was synced has parts that are not the snapshot's.
            is_mixed = len(commits_in(store, number)) != 1
            if is_mixed or not path.exists() or not store.manifest(number).has_todays_catalog:
                continue
            if catalog.is_shared(path):
                shared = path
                break
            unshared.append(path)
        for path in unshared:
            if shared is None:
                shared = staging / "shared.duckdb"
                catalog.write_shared(shared, store.root, store.manifest())
            times = path.parent.stat()
            (staging / CATALOG).hardlink_to(shared)
            (staging / CATALOG).replace(path)
            os.utime(path.parent, ns=(times.st_atime_ns, times.st_mtime_ns))  # `Writer.expire` goes by them.
