"""Where a click leads. A panel names the place; the dashboard or the report that shows it gives the address."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from pipeline.store.querying import Record


@dataclass(frozen=True)
class PageLink:
    board: str
    choices: Mapping[str, object] = field(default_factory=dict)  # Those that are None are left out.
    anchor: str = ""


LINE_ANCHOR = "line"  # The id of the marked line in a log.

Href = Callable[[PageLink], str | None]


def nowhere(_link: PageLink) -> None:
    """For a panel on its own."""


def to_run(row: Record) -> PageLink:
    return PageLink("run", {"run": row["run_id"]})


def to_line(row: Record) -> PageLink:
    return PageLink("run", {"run": row["run_id"], "tab": "log", "line": row["line_no"]}, LINE_ANCHOR)


def to_resource(row: Record) -> PageLink:
    """The log of the row's `address` alone, where it has one. The other tabs keep to the resource and its walk."""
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
    """What lies behind a row that counts or sums. An empty choice stands for a null."""
    return PageLink(board, {name: row[name] or "" for name in fields})
