"""The parts that dashboards are built from. Only this module and `boards` need the `dashboard` extra."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import anywidget
import ipywidgets
import traitlets
from duckdb import DuckDBPyConnection

from pipeline.charts.filters import Filters
from pipeline.charts.panel import ROOT_CLASSES, Panel, as_html, asset, script
from pipeline.charts.queries import ask
from pipeline.present.text import one_line, shortened

_ALL = ("all", None)
_SNUG = {"description_width": "initial"}


class Canvas(anywidget.AnyWidget):
    """Shows panels, and reports what a click on a row or a mark chooses."""

    _esm = script() + asset("widget.js")
    _css = asset("panels.css")
    classes = traitlets.Unicode(ROOT_CLASSES).tag(sync=True)
    html = traitlets.Unicode().tag(sync=True)
    is_busy = traitlets.Bool().tag(sync=True)

    def __init__(self, on_pick: Callable[[str, str], None]) -> None:
        super().__init__()
        self.on_msg(lambda _widget, message, _buffers: on_pick(*message["pick"].split(":", 1)))

    @contextmanager
    def redrawn(self) -> Iterator[list[Panel]]:
        """Shows the panels added to the list. Old ones never stay up under new choices, even after an error."""
        self.is_busy = True
        panels: list[Panel] = []
        try:
            yield panels
        except Exception as error:
            panels = [Panel("", note=f"This could not be drawn: {error}. Run the notebook again from the top.")]
            raise
        finally:
            self.html, self.is_busy = as_html(panels), False

    def scroll_into_view(self) -> None:
        self.send({"scroll": True})


@contextmanager
def cleared_on_error(*canvases: Canvas) -> Iterator[None]:
    """For canvases that a later step redraws: an error would skip that step."""
    try:
        yield
    except Exception:
        for canvas in canvases:
            canvas.html = ""
        raise


class Menu:
    """A drop-down list. Filling it does not count as the user's choice."""

    def __init__(self, description: str, on_choice: Callable[[], None], width: int) -> None:
        self.widget = ipywidgets.Dropdown(description=description, style=_SNUG, layout={"width": f"{width}px"})
        self._is_filling = False
        self.widget.observe(lambda _: None if self._is_filling else on_choice(), "value")

    @property
    def value(self) -> Any:
        return self.widget.value

    @property
    def values(self) -> list[Any]:
        return [value for _, value in self.widget.options]

    def fill(self, options: Sequence[tuple[str, Any]], default: Any = None) -> None:
        """Keeps the choice if it is still offered, else takes the default or the first. Labels must differ."""
        values = [value for _, value in options]
        index = next((values.index(value) for value in (self.value, default) if value in values), 0)
        self._is_filling = True
        self.widget.options = [(shortened(one_line(label), 170), value) for label, value in options]
        self.widget.index = index if options else None
        self.widget.disabled = not options
        self._is_filling = False

    def deselect(self) -> None:
        self._is_filling = True
        self.widget.index = None
        self._is_filling = False

    def choose(self, value: Any) -> None:
        if value in self.values:
            self.widget.value = value


def search_box(description: str, hint: str, on_change: Callable[[], None]) -> ipywidgets.Text:
    box = ipywidgets.Text(description=description, placeholder=hint, continuous_update=False, style=_SNUG)
    box.layout.width = "340px"
    box.observe(lambda _: on_change(), "value")
    return box


def line_box(on_change: Callable[[], None]) -> ipywidgets.IntText:
    box = ipywidgets.IntText(description="Line", style=_SNUG, layout={"width": "160px"})
    box.observe(lambda _: on_change(), "value")
    return box


def row(*controls: ipywidgets.Widget) -> ipywidgets.HBox:
    return ipywidgets.HBox(controls, layout={"flex_flow": "row wrap", "margin": "8px 4px", "grid_gap": "2px 10px"})


class FilterBar:
    """Controls for `Filters`."""

    def __init__(self, db: DuckDBPyConnection, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        releases = ask(db, "filter_versions").rows
        self._releases = [(release["tool"], release["version"]) for release in releases if release["version"]]
        self._tool = Menu("Tool", self._tool_changed, 140)
        self._tool.fill([_ALL, *{(release["tool"],) * 2: None for release in releases}])
        self._version = Menu("Version", on_change, 230)
        self._offer_versions()
        self._provider = Menu("Provider", on_change, 190)
        self._provider.fill([_ALL, *((found["provider"],) * 2 for found in ask(db, "filter_providers").rows)])
        self._days = [
            ipywidgets.DatePicker(description=name, style=_SNUG, layout={"width": "185px"}) for name in ("From", "To")
        ]
        for day in self._days:
            day.observe(lambda _: on_change(), "value")
        self.widget = row(self._tool.widget, self._version.widget, self._provider.widget, *self._days)

    @property
    def filters(self) -> Filters:
        # A version always comes with its tool: Terraform 1.9.1 is not OpenTofu 1.9.1.
        tool, version = self._version.value or (self._tool.value, None)
        return Filters(tool, version, self._provider.value, self._days[0].value, self._days[1].value)

    def _offer_versions(self) -> None:
        releases = [release for release in self._releases if self._tool.value in (None, release[0])]
        self._version.fill([_ALL, *((" ".join(release), release) for release in releases)])

    def _tool_changed(self) -> None:
        self._offer_versions()
        self._on_change()
