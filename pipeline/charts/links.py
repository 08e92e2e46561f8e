"""Where a click leads.

A panel does not know whether it is shown in a dashboard or in the report. So it describes its target as a `PageLink`,
and whatever shows the panel turns that into a URL with an `Href` function.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from pipeline.store.querying import Record


@dataclass(frozen=True)
class PageLink:
    """`PageLink("run", {"run": "33a5", "tab": "log"}, "line")` is `/etl/run?run=33a5&tab=log#line`."""

    board: str
    choices: Mapping[str, object] = field(default_factory=dict)  # Those that are None are left out.
    anchor: str = ""


LINE_ANCHOR = "line"  # The id of the marked line in a log.

Href = Callable[[PageLink], str | None]


def nowhere(_link: PageLink) -> None:
    """The `Href` of a panel that is shown outside a dashboard, where there is no page to link to."""


def to_run(row: Record) -> PageLink:
    return PageLink("run", {"run": row["run_id"]})


def to_line(row: Record) -> PageLink:
    return PageLink("run", {"run": row["run_id"], "tab": "log", "line": row["line_no"]}, LINE_ANCHOR)


def to_resource(row: Record) -> PageLink:
    """Opens the run's log, narrowed to the row's resource if it has one.

    The link names the phase too, so that the Time tab can show the same resource in the same phase.
    """
    return PageLink(
        "run", {**to_line(row).choices, "resource": row["address"], "walk": row.get("walk_id")}, LINE_ANCHOR
    )


def to_history(row: Record) -> PageLink:
    return PageLink("changes", {"resource": row["address"]})


def to_series(series: str, same: Iterable[str]) -> PageLink:
    """`same` names the labels that the series is split by."""
    return PageLink("one-series", {"series": series, "same": ",".join(same) or None})


def to_signature(row: Record) -> PageLink:
    return PageLink("signature", {"panic": row["panic_id"]})


def to_group(board: str, row: Record, fields: Iterable[str]) -> PageLink:
    """Opens the list of items that a bar counts, by passing on the fields that the bar is grouped by.

    A null field becomes an empty parameter, as in `eval_node=`. Leaving it out would mean "any value".
    """
    return PageLink(board, {name: row[name] or "" for name in fields})
