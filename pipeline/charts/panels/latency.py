"""How long resources take, over many runs."""

from collections.abc import Mapping
from typing import Literal

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures.model import BLUE, FAINT, ORANGE, Figure, FigureRow
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.spread import between, point, spread, times
from pipeline.charts.panels.words import FAILURES, RUN, VISIT, joined, phase_of, spent
from pipeline.errors import EtlError
from pipeline.present.text import counted
from pipeline.store.querying import Record

NO_VISITS = (
    "These runs show no work on any resource. Timings need TF_LOG=TRACE, `-json`, or the console's output of an apply."
)

_WORK = "Work per resource"


def walks_with_visits(db: DuckDBPyConnection, filters: Filters) -> list[str]:
    return [row["walk"] for row in filters.ask(db, "latency_walks").rows]


def work_by_type(db: DuckDBPyConnection, walk: str, filters: Filters = EVERYTHING, limit: int = 25) -> Panel:
    """The distribution of work per visit for each resource type and action, in one kind of walk."""
    answer = filters.ask(db, "work_by_type", walk=_one(walk))
    timed, untimed = (sum(row[field] for row in answer.rows) for field in ("timed", "untimed"))
    return Panel.of(
        answer,
        f"Work per resource type: {phase_of(walk)} phase",
        f"Time holding a parallelism slot, from {counted(timed, 'timing')}; the grey line runs from the shortest "
        "to the longest. Failures stand apart, and logs with a whole-second clock get rows of their own."
        + (f" Left out: {untimed:,} with no time, or only an upper bound." if untimed else ""),
        if_empty=f"These runs show no resource in the {phase_of(walk)} phase.",
        limit=limit,
        draw=lambda rows: spread(rows, _WORK, lambda row: _type_label(row, rows), lambda row: _to_type(row, walk)),
    )


def wait_beside_work(db: DuckDBPyConnection, walk: str, filters: Filters = EVERYTHING, limit: int = 15) -> Panel:
    """The median wait for a parallelism slot beside the median work, for each resource type in one kind of walk."""

    def draw(types: list[Record]) -> Figure:
        rows = []
        for row in types:
            wait, work = point("median wait", row, "p50_wait_ms", size=14), point("median work", row, "p50_work_ms")
            remark = f"waits {spent(row, 'p50_wait_ms')} · works {spent(row, 'p50_work_ms')} · n={row['visits']:,}"
            rows.append(
                FigureRow(
                    _type_label(row, types), [between(wait, work), wait, work], remark, remark, _to_type(row, walk)
                )
            )
        return times(rows, "Time per resource", {"": FAINT, "median work": BLUE, "median wait": ORANGE})

    return Panel.of(
        filters.ask(db, "wait_beside_work", walk=_one(walk)),
        f"Wait beside work: {phase_of(walk)} phase",
        "Medians over the resources that succeeded, and whose log shows both. "
        "A long wait points at `-parallelism`, not at the provider.",
        if_empty=f"No log tells waiting from work in the {phase_of(walk)} phase. That takes TF_LOG=TRACE.",
        limit=limit,
        draw=draw,
    )


def work_by_version(
    db: DuckDBPyConnection,
    walk: str,
    resource_type: str,
    filters: Filters = EVERYTHING,
    by: Literal["core", "provider"] = "core",
) -> Panel:
    """One resource type's work in each release of core, or of its provider; write a data source as `data.TYPE`."""
    if by not in ("core", "provider"):
        raise EtlError(f"`by` is 'core' or 'provider', not {by!r}.")
    answer = filters.ask(db, "work_by_version", walk=_one(walk), resource_type=resource_type, by=by)

    def label(row: Record) -> str:
        return joined(_action(row, answer.rows), f"{row['program']} {row['version']}", _clock(row))

    def link(row: Record) -> PageLink:
        return PageLink("type", {**_to_type(row, walk).choices, "program": row["program"], "version": row["version"]})

    return Panel.of(
        answer,
        f"{resource_type} across {by} versions: {phase_of(walk)} phase",
        "Time holding a parallelism slot, in release order within each action and program. Runs of unknown version "
        "are left out. Configurations differ between runs, so a change is a lead and not a proof.",
        if_empty=f"No run that has it in its {phase_of(walk)} phase names its {by} version.",
        draw=lambda rows: spread(rows, _WORK, label, link),
    )


def slowest_visits(
    db: DuckDBPyConnection, walk: str, resource_type: str, group: Mapping[str, str | None], filters: Filters, limit: int
) -> Panel:
    """The resources in one row of `work_by_type` or `work_by_version`. `group` may name an action and a release."""
    return Panel.of(
        filters.ask(db, "slowest_visits", walk=walk, resource_type=resource_type, **group),
        joined(f"Slowest resources of type {resource_type}", f"{phase_of(walk)} phase", *group.values()),
        "By time holding a parallelism slot. Each opens its run, at the resource's own log lines.",
        if_empty=f"These runs show no such resource in the {phase_of(walk)} phase.",
        limit=limit,
        columns=[*VISIT, *RUN],
        link=links.to_resource,
        is_marked=lambda row: row["status"] in FAILURES,
    )


def _to_type(row: Record, walk: str) -> PageLink:
    return PageLink("type", {"type": row["resource_type"], "walk": walk, "action": row["action"] or ""})


def _one(walk: str) -> str:
    if not walk:
        raise EtlError("Name a walk, such as 'plan' or 'apply': times from different phases do not compare.")
    return walk


def _clock(row: Record) -> str | None:
    if row["resolution_ms"] is None:
        return "no clock"
    return None if row["resolution_ms"] == 1 else f"{spent(row, 'resolution_ms')} clock"


def _action(row: Record, rows: list[Record]) -> str | None:
    """Says "action unknown" only if another row has an action. In a phase such as `validate`, none has."""
    return row["action"] or ("action unknown" if any(other["action"] for other in rows) else None)


def _type_label(row: Record, rows: list[Record]) -> str:
    return joined(row["resource_type"], _action(row, rows), _clock(row))
