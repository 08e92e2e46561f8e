"""A page while a board builds it: the parameters of its URL, and the controls and panels added so far."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import htpy as h
from duckdb import DuckDBPyConnection
from htpy import Node

from pipeline.charts import markup
from pipeline.charts.boards.controls import Box, Menu, any_of
from pipeline.charts.filters import Filters, coverage
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.queries import ask
from pipeline.errors import EtlError
from pipeline.store.querying import Record

ROOT = "/etl/"
_FILTERS = ("tool", "release", "provider", "workspace", "label", "since", "until")
_MORE = 4  # Each "Show more" multiplies a panel's rows by this.


@lru_cache(1)  # The query scans the log lines, which takes about 0.1 s per million. A connection's rows never change.
def _filter_choices(db: DuckDBPyConnection) -> Record:
    return ask(db, "filter_choices").rows[0]


class Page:
    def __init__(self, db: DuckDBPyConnection, address: str) -> None:
        self.db = db
        self.title = ""
        parts = urlsplit(address)
        self.board = parts.path.removeprefix(ROOT)
        self._choices = dict(parse_qsl(parts.query, keep_blank_values=True))
        self._parts: list[Node] = []
        self._has_titled_panel = False
        self._drop_wrong_dates()

    def _drop_wrong_dates(self) -> None:
        for end in ("since", "until"):
            if day := self.text(end):
                try:
                    date.fromisoformat(day)
                except ValueError:
                    del self._choices[end]
                    self.add(Panel("", note=f"“{day}” is not a date such as 2024-03-01, so `{end}` is ignored."))

    def text(self, name: str) -> str:
        return self._choices.get(name, "").strip()

    def number(self, name: str) -> int | None:
        return int(self.text(name)) if self.text(name).isdecimal() else None

    def group(self, *names: str) -> dict[str, str | None]:
        """Reads the parameters that `links.to_group` wrote. None matches any value, and an empty string only a null."""
        return {name: self._choices.get(name) for name in names}

    @cached_property
    def filters(self) -> Filters:
        # A version always comes with its tool: Terraform 1.9.1 is not OpenTofu 1.9.1.
        tool, _, version = (self.text("release") or self.text("tool")).partition(" ")
        key, _, value = self.text("label").partition("=")
        since, until = (date.fromisoformat(day) if (day := self.text(end)) else None for end in ("since", "until"))
        provider, workspace = self.text("provider") or None, self.text("workspace") or None
        return Filters(tool or None, version or None, provider, since, until, workspace, {key: value} if key else None)

    def href(self, link: PageLink) -> str:
        """A link's URL. It carries this page's filters, so that they stay set from page to page."""
        choices = self.group(*_FILTERS) | dict(link.choices)
        query = urlencode({name: value for name, value in choices.items() if value is not None})
        anchor = link.anchor or ("tabs" if "tab" in link.choices else "")
        return f"{ROOT}{link.board}{query and '?' + query}{anchor and '#' + anchor}"

    def here(self, anchor: str = "", **changes: object) -> PageLink:
        """A link to this page with some parameters changed. None removes a parameter."""
        return PageLink(self.board, self._choices | changes, anchor)

    def add(self, panel: Panel, anchor: str = "") -> None:
        self._parts.append(h.div(id=anchor or None)[panel.element(self.href)])
        self._has_titled_panel |= bool(panel.title)

    def show(self, chart: Callable[..., Panel], *values: Any, limit: int | None = None, **named: Any) -> Panel:
        """Calls a panel function and adds its panel, or a note if it fails.

        If `limit` cuts rows off, a "Show more" link follows. That link raises the limit through a URL parameter named
        after the function, as in `?top_errors=100`.
        """
        name = chart.__name__
        if limit:
            named["limit"] = limit = self.number(name) or limit
        with self.reporting_failure(name.replace("_", " ").capitalize()):
            panel = chart(self.db, *values, **named)
            self.add(panel, name)
            if limit and panel.has_more:
                self.offer({"Show more": self.here(name, **{name: limit * _MORE})})
            return panel
        return Panel("")

    @contextmanager
    def reporting_failure(self, title: str = "") -> Iterator[None]:
        try:
            yield
        except EtlError as error:
            self.add(Panel(title, note=str(error)))
        except Exception as error:
            self.add(Panel(title, note=f"This could not be drawn. {error}"))

    def offer(self, links: Mapping[str, PageLink]) -> None:
        self._parts.append(h.p(".offers")[self._anchors(links)])

    def _anchors(self, links: Mapping[str, PageLink]) -> Node:
        return [markup.anchor(label, self.href(link)) for label, link in links.items()]

    def navigation(self, links: Mapping[str, PageLink], current: str) -> Node:
        return h.nav[
            [
                h.a(href=self.href(link), aria_current=label == current and "page")[label]
                for label, link in links.items()
            ]
        ]

    def tabs(self, links: Mapping[str, PageLink], current: str) -> None:
        self._parts.append(h.div("#tabs")[self.navigation(links, current)])

    def controls(
        self,
        *fields: Menu | Box,
        resetting: tuple[str, ...] = (),
        landing: str = "",
        offers: Mapping[str, PageLink] | None = None,
    ) -> None:
        """Adds a row of fields, followed by the links in `offers`.

        Changing a field loads this page again with the new value, and without the parameters in `resetting`. The
        browser then scrolls to the anchor `landing`, or else back to these fields if a titled panel is above them.
        """
        anchor = f"controls-{fields[0].name}"
        target = self.href(self.here(landing or anchor * self._has_titled_panel, **dict.fromkeys(resetting)))
        inputs = [field.element(self.text(field.name)) for field in fields]
        self._parts.append(h.form(id=anchor, data_target=target)[inputs, self._anchors(offers or {})])

    def filter_bar(self) -> bool:
        """Adds the filters and the count of the runs that pass them. Returns whether any do."""
        found = _filter_choices(self.db)
        releases = [release for release in found["releases"] or () if release.startswith(self.text("tool"))]
        if not self.text("release").startswith(self.text("tool")):
            self._choices.pop("release", None)
        menus = [
            any_of("Tool", "tool", found["tools"]),
            any_of("Version", "release", releases),
            any_of("Provider", "provider", found["providers"]),
            any_of("Workspace", "workspace", found["workspaces"]),
            any_of("Label", "label", found["labels"]),
        ]
        useful = [menu for menu in menus if len(menu.options) > 1 or self.text(menu.name)]
        self.controls(*useful, Box("From", "since", "date"), Box("To", "until", "date"))
        return bool(self.show(coverage, self.filters).rows)

    def element(self) -> Node:
        return h.main[self._parts]
