"""Rows as an HTML table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pipeline.charts import markup
from pipeline.charts.links import Href, Link
from pipeline.present.text import shortened
from pipeline.store.querying import Record

_LONGEST_CELL = 2000


@dataclass(frozen=True)
class Column:
    header: str
    value: str | Callable[[Record], object]  # A field's name, or a function of the row.
    # A word never wraps, code wraps between the parts of a name, and a line of log wraps anywhere.
    style: Literal["text", "word", "number", "code", "log", "link"] = "text"
    missing: str = "unknown"

    def text(self, row: Record) -> str | None:
        value = row[self.value] if isinstance(self.value, str) else self.value(row)
        return None if value is None else str(value)

    def cell(self, row: Record, address: str | None) -> str:
        text = self.text(row)
        spell = {"link": markup.web_link, "code": markup.name, "text": markup.name}.get(self.style, markup.escaped)
        content = self.missing if text is None else spell(shortened(text, _LONGEST_CELL))
        classes = self.style + " missing" * (text is None)
        return (
            f'<td class="{classes}" data-label="{markup.escaped(self.header)}">{markup.anchor(content, address)}</td>'
        )


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Record]
    link: Callable[[Record], Link] | None = None
    is_marked: Callable[[Record], bool] | None = None

    def html(self, href: Href) -> str:
        """A column that is blank in every row is left out."""
        columns = [one for one in self.columns if one.missing or any(one.text(row) for row in self.rows)]
        head = "".join(f'<th class="{column.style}">{markup.escaped(column.header)}</th>' for column in columns)
        body = "".join(self._row(row, columns, href) for row in self.rows)
        return f'<div class="scroll"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'

    def _row(self, row: Record, columns: list[Column], href: Href) -> str:
        address = href(self.link(row)) if self.link else None
        classes = ["leads"] * bool(address) + ["marked"] * bool(self.is_marked and self.is_marked(row))
        cells = "".join(column.cell(row, None if n else address) for n, column in enumerate(columns))
        return f'<tr class="{" ".join(classes)}">{cells}</tr>'
