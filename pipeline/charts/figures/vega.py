"""A figure as an Altair chart, for users to restyle or save. Text from logs enters it only as data."""

import json
from collections.abc import Sequence
from typing import Any

import altair as alt

from pipeline.charts.figures.axes import Axis
from pipeline.charts.figures.model import RED, Figure
from pipeline.store.querying import Record

_WIDTH, _PLOT_HEIGHT, _ROW_HEIGHT = 520, 300, 21


def chart(figures: Sequence[Figure]) -> alt.TopLevelMixin:
    drawn = []
    for figure in figures:
        tracks = [_track(figure, n) for n in range(len(figure.axes))]
        drawn.append(tracks[0] if len(tracks) == 1 else alt.hconcat(*tracks))
    return drawn[0] if len(drawn) == 1 else alt.vconcat(*drawn)


def _track(figure: Figure, n: int) -> Any:
    width = _WIDTH // len(figure.axes)
    x = alt.X("start:Q", **_along(figure.axes[n]))
    if figure.upright:
        y, height = alt.Y("y:Q", **_along(figure.upright)), _PLOT_HEIGHT
    else:
        y = alt.Y("y:O", axis=None, scale=alt.Scale(domain=list(range(len(figure.rows)))))
        height = _ROW_HEIGHT * len(figure.rows)
    rows = [
        {"y": row.height if figure.upright else place, "label": row.label, "remark": row.remark, "tip": row.tip}
        for place, row in enumerate(figure.rows)
    ]
    data = [
        base | vars(mark) | {"tip": mark.tip or row.tip}
        for base, row in zip(rows, figure.rows, strict=True)
        for mark in row.marks
        if mark.axis == n
    ]
    legend = alt.Legend(values=list(figure.legend), orient="top", title=None) if figure.legend else None
    colour = alt.Color("series:N", legend=legend).scale(domain=list(figure.palette), range=[*figure.palette.values()])
    marks = _source(data).encode(x=x, y=y, color=colour, tooltip="tip:N")
    size = alt.ExprRef("datum.size")
    layers = [
        marks.transform_filter("isValid(datum.end)").mark_rule(strokeWidth=size).encode(x2="end:Q"),
        marks.transform_filter("!isValid(datum.end) && !datum.sign").mark_circle(
            size=alt.ExprRef("pow(datum.size, 2)"), opacity=1
        ),
        marks.transform_filter("datum.sign").mark_text().encode(text="sign:N"),
    ]
    if figure.moments:
        moments = _source([{"start": at, "label": words} for at, words in figure.moments.items()]).encode(x=x)
        layers.append(moments.mark_rule(color=RED, strokeWidth=2, strokeDash=[5, 3]))
        layers.append(moments.mark_text(color=RED, dy=-8).encode(y=alt.value(0), text="label:N"))
    if n == 0 and not figure.upright:
        text = _source(rows).encode(y=y)
        layers.append(text.mark_text(align="right", dx=-10).encode(x=alt.value(0), text="label:N"))
        layers.append(text.mark_text(align="left", dx=12).encode(x=alt.value(width), text="remark:N"))
    return alt.LayerChart(layer=layers, width=width, height=height)


def _along(axis: Axis) -> dict[str, Any]:
    labels = f"{json.dumps(list(axis.ticks.values()))}[indexof({list(axis.ticks)}, datum.value)]"
    return {
        "axis": alt.Axis(title=axis.title, values=list(axis.ticks), labelExpr=labels),
        "scale": alt.Scale(type="log" if axis.is_logarithmic else "linear", domain=[axis.low, axis.high], nice=False),
    }


def _source(data: Sequence[Record]) -> alt.Chart:
    # Altair would validate and copy a list value by value, which is slow. It leaves a JSON string alone.
    return alt.Chart({"values": json.dumps(data), "format": {"type": "json"}})
