"""Follows a store from snapshot to snapshot, so that a dashboard never shows old data unawares."""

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
        """Names the snapshot by its time too, since a store that is made anew counts from 1 again."""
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
