"""What every chart function returns, and how it becomes HTML for a notebook, a dashboard or the report."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING

import htpy as h
from htpy import Node
from markupsafe import Markup

from pipeline.charts import markup
from pipeline.charts.figures import drawing
from pipeline.charts.figures.model import Figure
from pipeline.charts.links import Href, PageLink, nowhere
from pipeline.charts.queries import Answer
from pipeline.charts.table import PanelTable, TableColumn
from pipeline.present.document import Element
from pipeline.store.querying import Record

if TYPE_CHECKING:
    from altair import TopLevelMixin


class _Chart:
    """The attribute `Panel.chart`: the Altair chart that the user passed in, or else one made from the figures.

    It is made only when it is read, because importing Altair takes a second and the pages do not need it.
    """

    def __set__(self, panel: Panel, chart: TopLevelMixin | None) -> None:
        vars(panel)["given_chart"] = chart

    def __get__(self, panel: Panel | None, _owner: type) -> TopLevelMixin | None:
        if panel is None:
            return None
        given: TopLevelMixin | None = vars(panel)["given_chart"]
        if given is not None or not panel.figures:
            return given
        from pipeline.charts.figures import vega

        return vega.chart(panel.figures)


@dataclass(frozen=True, repr=False)
class Panel:
    """One answer, which a notebook displays: its Altair `chart`, all its `rows`, and the `sql` that gives them."""

    title: str
    caption: str = ""
    note: str = ""
    sql: str = ""
    rows: list[Record] = field(default_factory=list)
    chart: _Chart = _Chart()
    table: PanelTable | None = None
    _: KW_ONLY
    figures: Sequence[Figure] = ()
    text: Sequence[Element] = ()
    has_more: bool = False

    @classmethod
    def of(
        cls,
        answer: Answer,
        title: str,
        caption: str,
        *,
        if_empty: str,
        note: str = "",
        limit: int | None = None,
        containing: str = "",
        text: Sequence[Element] = (),
        draw: Callable[[list[Record]], Figure | list[Figure]] | None = None,
        columns: Sequence[TableColumn] = (),
        link: Callable[[Record], PageLink] | None = None,
        is_marked: Callable[[Record], bool] | None = None,
    ) -> Panel:
        """Makes a panel from a query's rows: a chart if `draw` is given, and a table if `columns` are.

        With no rows, the panel shows the note `if_empty`. `containing` is a search: a row is kept if each word is in
        one of its cells, or in its field `also_has`. A query fills that field with the words that it found in text
        that the table does not show, such as a crash's stack frames.
        """
        found = [row for row in answer.rows if _has_words(row, columns, containing)] if containing else answer.rows
        if not found:
            why = f"Of {len(answer.rows):,}, none has “{containing}”." if answer.rows else if_empty
            return cls(title, note=why, sql=answer.sql, text=text)
        shown = found[:limit]
        if len(found) < len(answer.rows):
            caption += f" The search leaves {len(found):,} of {len(answer.rows):,}."
        if has_more := len(shown) < len(found):
            caption += f" Showing the first {len(shown):,} of {len(found):,} rows."
        drawn = draw(shown) if draw else []
        return cls(
            title,
            caption,
            note,
            sql=answer.sql,
            rows=found,
            table=PanelTable(columns, shown, link, is_marked) if columns else None,
            figures=drawn if isinstance(drawn, list) else [drawn],
            text=text,
            has_more=has_more,
        )

    def html(self, href: Href = nowhere) -> str:
        return markup.rendered(self.element(href))

    def element(self, href: Href = nowhere) -> Node:
        return h.section[
            self.title and h.h3[markup.name(self.title)],
            self.sql and h.details(".sql")[h.summary["SQL"], h.pre[self.sql]],
            self.caption and h.p(".caption")[markup.prose(self.caption)],
            markup.sentences(self.text),
            self.note and h.p(".note")[markup.prose(self.note)],
            self._drawing(href),
            self.table.element(href) if self.table else None,
        ]

    def _drawing(self, href: Href) -> Node:
        if (given := vars(self)["given_chart"]) is None:
            return [drawing.element(figure, href) for figure in self.figures]
        import vl_convert  # Altair's own renderers would fetch Vega from a CDN.

        # Vega has escaped the texts in its SVG.
        return h.div(".scroll")[Markup(vl_convert.vegalite_to_svg(given.to_dict(), allowed_base_urls=[]))]

    def _repr_html_(self) -> str:
        return markup.rendered(markup.embedded(self.element()))

    def __repr__(self) -> str:
        return f"Panel(title={self.title!r}, caption={self.caption!r}, note={self.note!r})"


def _has_words(row: Record, columns: Sequence[TableColumn], words: str) -> bool:
    text = " ".join([*(column.text(row) or column.missing for column in columns), *row.get("also_has", ())]).lower()
    return all(word in text for word in words.lower().split())
