"""Rows as an HTML table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import htpy as h
from htpy import Node

from pipeline.charts import markup
from pipeline.charts.links import LINE_ANCHOR, Href, PageLink
from pipeline.present.text import shortened
from pipeline.store.querying import Record

_LONGEST_CELL = 2000


@dataclass(frozen=True)
class TableColumn:
    header: str
    value: str | Callable[[Record], object]  # A field's name, or a function of the row.
    # `word` and `number` never wrap. `text` and `code` also wrap between the parts of a name, and `log` wraps anywhere.
    style: Literal["text", "word", "number", "code", "log", "link"] = "text"
    missing: str = "unknown"  # Shown in place of a null.

    def text(self, row: Record) -> str | None:
        value = row[self.value] if isinstance(self.value, str) else self.value(row)
        return None if value is None else str(value)

    def cell(self, row: Record, address: str | None) -> Node:
        text = self.text(row)
        content: Node = self.missing
        if text is not None:
            spell = {"link": markup.web_link, "code": markup.name, "text": markup.name}.get(self.style)
            text = shortened(text, _LONGEST_CELL)
            content = spell(text) if spell else text
        cell = h.td(class_=[self.style, {"missing": text is None}], data_label=self.header)
        return cell[markup.anchor(content, address)]


@dataclass(frozen=True)
class PanelTable:
    columns: Sequence[TableColumn]
    rows: Sequence[Record]
    link: Callable[[Record], PageLink] | None = None
    is_marked: Callable[[Record], bool] | None = None

    def element(self, href: Href) -> Node:
        """A column that is blank in every row is left out."""
        columns = [one for one in self.columns if one.missing or any(one.text(row) for row in self.rows)]
        head = h.thead[h.tr[[h.th(class_=column.style)[column.header] for column in columns]]]
        return h.div(".scroll")[h.table[head, h.tbody[[self._row(row, columns, href) for row in self.rows]]]]

    def _row(self, row: Record, columns: list[TableColumn], href: Href) -> Node:
        address = href(self.link(row)) if self.link else None
        is_marked = bool(self.is_marked and self.is_marked(row))
        is_linked_line = is_marked and columns[-1].style == "log"
        line = h.tr(class_={"leads": bool(address), "marked": is_marked}, id=LINE_ANCHOR if is_linked_line else None)
        return line[[column.cell(row, None if n else address) for n, column in enumerate(columns)]]
