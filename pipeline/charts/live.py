"""Keeps a dashboard up to date.

Each ingest or mark makes a new snapshot of the store. A page records which snapshot it was drawn from, and its script
asks every few seconds whether that is still the newest.
"""

import htpy as h
from htpy import Node

from pipeline.charts import boards
from pipeline.charts.panel import Panel
from pipeline.errors import EtlError
from pipeline.store.manifest import MANIFEST
from pipeline.store.snapshots import Store


class LiveBoards:
    """Draws each page from the newest snapshot of a store."""

    def __init__(self, store: Store, *, is_served: bool) -> None:
        self._store, self._is_served = store, is_served
        self._drawn_from, self._db = self.newest(), store.connect()

    def newest(self) -> str:
        """The newest snapshot's number and time. The number alone repeats if the store is deleted and refilled."""
        snapshot = self._store.latest()
        try:
            return f"{snapshot}-{(self._store.folder(snapshot or 0) / MANIFEST).stat().st_mtime_ns}"
        except OSError:
            return "none"

    def draw(self, address: str) -> tuple[str, Node]:
        """A page's title and content."""
        newest = self.newest()
        try:
            if newest != self._drawn_from:
                self._db.close()
                self._drawn_from = ""
                self._db, self._drawn_from = self._store.connect(), newest
            title, page = boards.draw(self._db, address, is_served=self._is_served)
        except EtlError as error:
            title, page = "No store", Panel("", note=str(error)).element()
        board = h.div(".board", data_address=address, data_snapshot=newest)
        return title, board[h.p(".alert", role="alert"), page]
