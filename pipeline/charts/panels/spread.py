"""A chart of the shortest, median, 95th percentile and longest time of each group, on a logarithmic axis."""

from collections.abc import Callable, Mapping, Sequence

from pipeline.charts.figures.axes import logarithmic_axis
from pipeline.charts.figures.model import BLUE, FAINT, ORANGE, RED, Figure, FigureRow, Mark, longest
from pipeline.charts.links import PageLink
from pipeline.charts.panels.words import joined, spent, tip
from pipeline.store.querying import Record

_FAILED = "longest that failed"
_PALETTE = {"": FAINT, "median": BLUE, "95th percentile": ORANGE, _FAILED: RED}
_FIELDS = {"Shortest": "min_ms", "Median": "p50_ms", "95th percentile": "p95_ms", "Longest": "max_ms"}
_ENOUGH_FOR_P95 = 20  # With fewer times the 95th percentile is just the longest, so the chart says "max".


def point(series: str, row: Record, field: str, size: float = 10) -> Mark:
    """A dot for a time. A log with whole seconds gives 0 for "under a second", which is drawn as ◀ at 1 s."""
    step = row.get("resolution_ms") or 1
    return Mark(series, max(row[field], step), size=size, sign="◀" * (row[field] < step))


def between(first: Mark, last: Mark) -> Mark:
    return Mark("", first.start, last.start, size=3)


def times(rows: Sequence[FigureRow], title: str, palette: Mapping[str, str]) -> Figure:
    return Figure(rows, [logarithmic_axis(title, longest(rows))], palette)


def spread(
    groups: list[Record], title: str, label: Callable[[Record], str], link: Callable[[Record], PageLink]
) -> Figure:
    """Each group is a row like those of `walk_latency`. Its `failed_ms`, if any, is the longest that a failure took."""
    rows = []
    for group in groups:
        words = {word: spent(group, field) for word, field in _FIELDS.items()}
        marks, remark = [], None if group["failed"] else f"not timed · n={group['untimed']:,}"
        if group["timed"]:
            marks = [between(point("", group, "min_ms"), point("", group, "max_ms"))]
            tail = f"max {words['Longest']}" if group["timed"] > 1 else None
            if group["timed"] >= _ENOUGH_FOR_P95:
                marks.append(point("95th percentile", group, "p95_ms", size=14))
                tail = f"p95 {words['95th percentile']}"
            marks.append(point("median", group, "p50_ms"))
            remark = joined(words["Median"], tail, f"n={group['timed']:,}")
        failures = group["failed"] and f"{group['failed']:,} failed"
        if (group.get("failed_ms") or 0) >= (group.get("resolution_ms") or 1):
            marks.append(Mark(_FAILED, group["failed_ms"], sign="✕"))
            if group["failed_ms"] > (group["max_ms"] or 0):
                failures = f"at least {spent(group, 'failed_ms')}, {'failed' if group['failed'] == 1 else failures}"
        counts = {"Timed": group["timed"], "Not timed": group["untimed"], "Failed": group["failed"]}
        rows.append(
            FigureRow(
                label(group),
                marks,
                joined(remark, failures),
                tip(words | counts | {"Runs": group["runs"]}),
                link(group),
            )
        )
    return times(rows, title, _PALETTE)
