"""A dashboard in a notebook. Only this module and `server` need the `dashboard` extra."""

from typing import Any

import anywidget
import ipywidgets
from IPython.core.getipython import get_ipython

from pipeline.charts import markup
from pipeline.charts.live import LiveBoards
from pipeline.store.snapshots import Store

# By notebook cell: the id of its latest execution, and the dashboards that this made. Running a cell again closes its
# earlier dashboards, because JupyterLab fetches every open widget on a reload, and fails if there are too many.
_open: dict[str, tuple[str, list["Dashboard"]]] = {}


class _Remote(anywidget.AnyWidget):
    """An invisible remote control, whose script tells the kernel what the user clicks or chooses."""

    _esm = markup.asset("pages.js") + markup.asset("widget.js")


class Dashboard(ipywidgets.VBox):  # type: ignore[misc]
    """A page, the `_Remote` that makes its links and menus work, and a button for when that fails to load.

    anywidget abandons a widget that takes over two seconds to load, as happens in a busy browser. The page is therefore
    a plain HTML widget, which always shows. The button makes a new `_Remote`, and is hidden once one has loaded.
    """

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
        """Closes the layouts and styles too, which ipywidgets keeps open as widgets of their own."""
        layouts = [widget.layout for widget in (self, *self.children)]
        for part in (*layouts, self._page.style, self._retry.style, *self.children):
            part.close()
        super().close()
