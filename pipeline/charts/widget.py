"""A dashboard in a notebook. Only this module and `server` need the `dashboard` extra."""

from typing import Any

import anywidget
import ipywidgets
from IPython.core.getipython import get_ipython

from pipeline.charts import markup
from pipeline.charts.live import LiveBoards
from pipeline.store.snapshots import Store

# For each cell, the execution that made its dashboards. A reload fetches every open widget, and fails on too many.
_open: dict[str, tuple[str, list["Dashboard"]]] = {}


class _Remote(anywidget.AnyWidget):
    """Shows nothing. It tells the kernel what is clicked or chosen on the page beside it."""

    _esm = markup.asset("pages.js") + markup.asset("widget.js")


class Dashboard(ipywidgets.VBox):  # type: ignore[misc]
    """The page is a plain HTML widget, since anywidget gives up on a browser that is busy for two seconds.
    If it gives up on the remote, a button that the remote would have hidden makes another."""

    def __init__(self, store: Store, address: str) -> None:
        self._page = ipywidgets.HTML(layout={"margin": "0"})
        self._retry = ipywidgets.Button(
            description="The links and menus have not started. Start them", layout={"width": "auto"}
        )
        self._retry.add_class("etl-retry").on_click(lambda _: self._start_remote())
        self._remote: _Remote | None = None
        super().__init__()
        self.add_class("etl-notebook")
        self._live = LiveBoards(store, is_served=False)
        self._show(address)
        self._start_remote()
        self._close_earlier_ones()

    def _show(self, address: str) -> None:
        self._page.value = markup.rendered(markup.embedded(self._live.draw(address)[1]))

    def _start_remote(self) -> None:
        if self._remote:
            self._remote.close()
        self._remote = _Remote()
        self._remote.on_msg(self._answer)
        self.children = [self._retry, self._page, self._remote]

    def _answer(self, remote: _Remote, request: dict[str, Any], _buffers: object) -> None:
        if "address" in request:
            self._show(request["address"])
        remote.send({"id": request["id"], "snapshot": self._live.newest()})

    def _close_earlier_ones(self) -> None:
        kernel = getattr(get_ipython(), "kernel", None)
        request = kernel.get_parent() if kernel else {}
        if cell := request.get("metadata", {}).get("cellId"):
            execution, dashboards = _open.get(cell, ("", []))
            if execution != request["header"]["msg_id"]:
                while dashboards:
                    dashboards.pop().close()
            _open[cell] = request["header"]["msg_id"], [*dashboards, self]

    def close(self) -> None:
        """Layouts and styles are widgets too."""
        layouts = [widget.layout for widget in (self, *self.children)]
        for part in (*layouts, self._page.style, self._retry.style, *self.children):
            part.close()
        super().close()
