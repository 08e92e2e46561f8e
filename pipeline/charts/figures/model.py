"""A chart as values: rows of marks along one or more axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pipeline.charts.figures.axes import Axis, counts_axis, time_axis
from pipeline.charts.links import PageLink

# These colours are readable on both a light and a dark page.
BLUE, ORANGE, RED, GREY, PURPLE, GREEN = "#4482c7", "#e08a1e", "#d9483b", "#98a2ae", "#9480c9", "#3f9e78"
FAINT = "#98a2ae66"


@dataclass(frozen=True)
class Mark:
    """A bar from `start` to `end`, or without an end a dot."""

    series: str  # Its entry in the legend, which gives its colour.
    start: float
    end: float | None = None
    size: float = 13  # The bar's thickness or the dot's diameter, in pixels.
    sign: str = ""  # A character such as ✕, drawn in place of the dot.
    tip: str = ""
    axis: int = 0  # An index into the figure's `axes`.


@dataclass(frozen=True)
class FigureRow:
    label: str
    marks: Sequence[Mark]
    remark: str = ""
    tip: str = ""
    link: PageLink | None = None
    height: float = 0  # Its place on the figure's `upright` axis.


@dataclass(frozen=True)
class Figure:
    rows: Sequence[FigureRow]
    axes: Sequence[Axis]  # Horizontal axes, drawn side by side.
    palette: Mapping[str, str]  # The colour of each legend entry. The entry "" is drawn but not listed.
    moments: Mapping[float, str] = field(default_factory=dict)  # Labelled vertical lines, as for a crash.
    upright: Axis | None = None  # A vertical axis. If given, the rows share one plot and have no labels.

    @property
    def legend(self) -> dict[str, str]:
        seen = {mark.series for row in self.rows for mark in row.marks}
        return {series: colour for series, colour in self.palette.items() if series and series in seen}


def stacked(amounts: Mapping[str, float]) -> list[Mark]:
    marks, start = [], 0.0
    for series, amount in amounts.items():
        if amount:
            marks.append(Mark(series, start, start + amount))
            start += amount
    return marks


def longest(rows: Sequence[FigureRow]) -> float:
    return max((mark.end or mark.start for row in rows for mark in row.marks if not mark.axis), default=0)


def counts(rows: Sequence[FigureRow], unit: str, palette: Mapping[str, str] | None = None) -> Figure:
    return Figure(rows, [counts_axis(unit, longest(rows))], palette or {"": BLUE})


def durations(rows: Sequence[FigureRow], title: str, palette: Mapping[str, str], resolution_ms: float = 1) -> Figure:
    return Figure(rows, [time_axis(title, longest(rows), 0, resolution_ms)], palette)
