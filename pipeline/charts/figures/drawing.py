"""Draws a figure with no script. Labels are ordinary text, which wraps, and marks are placed by percentages."""

import htpy as h
from htpy import Element, Node

from pipeline.charts import markup
from pipeline.charts.figures.axes import Axis
from pipeline.charts.figures.model import Figure, FigureRow, Mark
from pipeline.charts.links import Href

_LINE = h.div(".line")


def element(figure: Figure, href: Href) -> Node:
    parts: list[Node] = []
    if legend := [h.span[h.i(style=f"background:{colour}"), series] for series, colour in figure.legend.items()]:
        parts.append(h.div(".legend")[legend])
    if figure.moments:
        moment, words = min(figure.moments.items())
        share = figure.axes[0].share(moment)
        side = f"margin-left:{share:.1%}" if share < 0.5 else f"margin-right:{1 - share:.1%};text-align:right"
        parts.append(_line("", h.b(".moment", style=side)[words]))
    if figure.upright:
        parts.append(_plot(figure, figure.upright, href))
    else:
        parts += [_row(figure, row, href) for row in figure.rows]
    parts.append(_line("", [_scale(axis) for axis in figure.axes]))
    return h.figure(class_="plot" if figure.upright else "rows")[parts]


def _line(label: Node, tracks: Node, remark: str = "", frame: Element = _LINE) -> Node:
    return frame[h.div(".label")[label], h.div(".tracks")[tracks], h.div(".remark")[remark]]


def _row(figure: Figure, row: FigureRow, href: Href) -> Node:
    address = href(row.link) if row.link else None
    tracks = [
        _track(figure, axis, [_mark(figure, mark, "50%") for mark in row.marks if mark.axis == n])
        for n, axis in enumerate(figure.axes)
    ]
    frame = h.div(class_=["line", {"leads": bool(address)}], title=row.tip)
    return _line(markup.anchor(markup.name(row.label), address), tracks, row.remark, frame)


def _plot(figure: Figure, upright: Axis, href: Href) -> Node:
    def down(value: float) -> str:
        return f"{1 - upright.share(value):.2%}"

    drawn: list[Node] = [h.line(".grid", x2="100%", y1=down(tick), y2=down(tick)) for tick in upright.ticks]
    for row in figure.rows:
        marks = [_mark(figure, mark, down(row.height)) for mark in row.marks]
        drawn.append(markup.anchor(h.g[h.title[row.tip], marks], href(row.link) if row.link else None))
    ticks = [h.span(style=f"top:{down(tick)}")[text] for tick, text in upright.ticks.items()]
    return _line([h.em[upright.title], ticks], _track(figure, figure.axes[0], drawn), frame=h.div(".line.area"))


def _track(figure: Figure, axis: Axis, marks: Node) -> Node:
    def across(kind: str, value: float) -> Node:
        x = f"{axis.share(value):.2%}"
        return h.line(class_=kind, x1=x, x2=x, y2="100%")

    grid = [across("grid", tick) for tick in axis.ticks]
    return h.div(".track")[h.svg[grid, marks, [across("moment", moment) for moment in figure.moments]]]


def _mark(figure: Figure, mark: Mark, y: str) -> Node:
    axis, colour = figure.axes[mark.axis], figure.palette[mark.series]
    x = f"{axis.share(mark.start):.2%}"
    tip = mark.tip and h.title[mark.tip]
    if mark.end is not None:
        end = f"{axis.share(mark.end):.2%}"
        return h.line(".bar", x1=x, x2=end, y1=y, y2=y, stroke=colour, stroke_width=f"{mark.size:g}")[tip]
    if mark.sign:
        return h.text(x=x, y=y, fill=colour)[tip, mark.sign]
    return h.circle(cx=x, cy=y, r=f"{mark.size / 2:g}", fill=colour)[tip]


def _scale(axis: Axis) -> Node:
    ticks = [h.span(style=f"left:{axis.share(tick):.2%}")[text] for tick, text in axis.ticks.items()]
    return h.div(".scale")[ticks, axis.title]
