"""The timeline of one phase.

Terraform's log calls the phase a graph walk, and its work on one resource or provider a visit of a vertex. The tables
and this code use those words too.
"""

from collections.abc import Iterator, Mapping

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures import model
from pipeline.charts.figures.axes import Axis, time_axis
from pipeline.charts.figures.model import Figure, FigureRow, Mark
from pipeline.charts.panel import Panel
from pipeline.charts.panels.words import FAILURES, joined, phase_of, spent, spoken, tip, work
from pipeline.charts.queries import ask
from pipeline.errors import EtlError
from pipeline.present.text import counted, duration, one_line
from pipeline.store.querying import Record

_WAIT, _WORK, _CRITICAL, _FAILED = "waiting for a slot", "work", "critical path", "failed"
_UNSPLIT, _BOUND, _OPEN, _NO_END = "wait and work together", "upper bound", "never ended", "end not logged"
_PALETTE = {
    _WAIT: model.FAINT,
    _WORK: model.BLUE,
    _CRITICAL: model.ORANGE,
    _UNSPLIT: model.PURPLE,
    _BOUND: f"{model.BLUE}66",
    _FAILED: f"{model.RED}aa",
    _OPEN: f"{model.RED}55",
    _NO_END: model.GREY,
}
_NAMED_ROWS = 40
_PLOT_PIXELS = 300
_LEAST_BAR = 1 / 120  # A share of the axis. Bars are stretched by it, so that very short ones can be seen.


def timeline(db: DuckDBPyConnection, walk_id: str, containing: str | None = None) -> Panel:
    """When each vertex of a walk waited and worked, with the critical path and the moment of any crash."""
    walks = ask(db, "walk", walk_id=walk_id).rows
    if not walks:
        raise EtlError(f"No walk has the id {walk_id!r}. `run_walks` lists those of a run.")
    (walk,) = walks
    title = f"Timeline of the {phase_of(walk['walk'])} phase"
    answer = ask(db, "timeline", walk_id=walk_id, containing=containing or "")
    visits = [row for row in answer.rows if row["offset_ms"] is not None]
    if not visits:
        note = f"Nothing here has “{containing}” in its name." if containing else "The log shows no work in this phase."
        if answer.rows:
            note = (
                "This log does not say when work on its resources began, so they cannot be placed. TF_LOG=TRACE does."
            )
        return Panel(title, note=note, sql=answer.sql, rows=answer.rows)

    crashes = [row for row in ask(db, "run_crashes", run_id=walk["run_id"]).rows if row["walk_id"] == walk_id]
    timed_crashes = [crash for crash in crashes if crash["offset_ms"] is not None]
    resolution_ms = max(visit["resolution_ms"] or 1 for visit in visits)
    unplaced = len(answer.rows) - len(visits)
    sentences = [
        f"{counted(len(visits), 'row')} in order of starting, each with its time of work.",
        bool(containing) and f"Only names with “{containing}” are shown.",
        "◆ marks the critical path, and ✕ work that failed or never ended.",
        resolution_ms >= 1000 and "This log's clock shows whole seconds, so each end may be off by one.",
        unplaced and f"Left out: {unplaced:,} with no start time.",
        len(timed_crashes) < len(crashes) and "The log does not give the time of a crash in this phase.",
        len(visits) > _NAMED_ROWS
        and f"The upper chart has them all. The lower names {_NAMED_ROWS}: failures, then the critical path, "
        "then those that worked longest.",
    ]
    caption = " ".join(sentence for sentence in sentences if isinstance(sentence, str))
    figures = _draw(visits, timed_crashes, resolution_ms)
    return Panel(title, caption, sql=answer.sql, rows=answer.rows, figures=figures)


def _spans(visit: Record) -> Iterator[tuple[str, float, float]]:
    """The legend entry, start and end of each of a visit's bars: the wait for a slot, if any, and then the work.

    If the log does not show when the work ended, its bar ends where it starts.
    """
    start = visit["offset_ms"]
    working = start + (visit["wait_ms"] or 0)
    if working > start:
        yield _WAIT, start, working
    if visit["status"] == "unfinished":
        last = max(start + (visit["open_ms"] or 0), working + (visit["worked_ms"] or 0))
        yield _WAIT if visit["is_queued"] else _OPEN, working, last
    elif visit["duration_ms"] is None:
        yield _FAILED if visit["status"] in FAILURES else _NO_END, working, working
    elif visit["is_upper_bound"]:
        yield _BOUND, working, start + visit["duration_ms"]
    elif visit["status"] in FAILURES:
        yield _FAILED, working, start + visit["duration_ms"]
    elif visit["work_ms"] is None:
        yield _UNSPLIT, working, start + visit["duration_ms"]
    else:
        yield _CRITICAL if visit["path_position"] else _WORK, working, working + visit["work_ms"]


def _length(visit: Record) -> str:
    if visit["is_queued"]:
        return "never got a slot"
    if visit["is_upper_bound"]:
        return "at most " + duration(visit["duration_ms"] + (visit["resolution_ms"] or 0), visit["resolution_ms"])
    return work(visit) or (_NO_END if visit["duration_ms"] is None else f"{spent(visit, 'duration_ms')} with any wait")


def _draw(visits: list[Record], crashes: list[Record], resolution_ms: float) -> list[Figure]:
    moments = {crash["failure_id"]: crash["offset_ms"] for crash in crashes}
    ends = [0, *moments.values(), *(end for visit in visits for _, _, end in _spans(visit))]
    first = min(*ends, *(visit["offset_ms"] for visit in visits))
    axis = time_axis("From the start of the phase", max(ends), first, resolution_ms)
    lines = {
        crash["offset_ms"]: f"{one_line(crash['who'] or 'unknown program')}: {spoken(crash['cause'] or 'crash')}"
        for crash in crashes
    }

    def rows(shown: list[Record], thickness: float) -> list[FigureRow]:
        return [_row(visit, n, _bars(visit, axis, moments, thickness)) for n, visit in enumerate(shown, 1)]

    named = Figure(rows(_most_telling(visits), 13), [axis], _PALETTE, lines)
    if len(visits) <= _NAMED_ROWS:
        return [named]
    upright = Axis("In order of starting", len(visits) + 1, 0, {1: "1", len(visits): f"{len(visits):,}"})
    every = rows(visits, max(1, _PLOT_PIXELS / len(visits) - 0.5))
    every.sort(key=lambda row: row.marks[-1].size)  # Failures and the critical path are thicker, and go on top.
    return [Figure(every, [axis], _PALETTE, lines, upright), named]


def _bars(visit: Record, axis: Axis, moments: Mapping[str, float], thickness: float) -> list[Mark]:
    """The bars of one visit. `moments` has the time of each crash.

    With whole-second timestamps, work that a crash cut off can seem to end before the crash. Its bar is stretched to
    cross the crash's line.
    """
    least = (axis.high - axis.low) * _LEAST_BAR
    bars = []
    for series, start, end in _spans(visit):
        if series != _WAIT and (moment := moments.get(visit["failure_id"])) is not None:
            start, end = max(min(start, moment - least), axis.low), max(end, moment + least)
        size = max(thickness, 4) if series in (_CRITICAL, _FAILED, _OPEN) else thickness
        bars.append(Mark(series, start, max(end, start + least / 2), size))
    return bars


def _row(visit: Record, place: int, bars: list[Mark]) -> FigureRow:
    signs = "✕ " * (visit["status"] in FAILURES and not visit["is_queued"]) + "◆ " * bool(visit["path_position"])
    facts = {"Name": visit["vertex"], "Wait": spent(visit, "wait_ms"), "Work": _length(visit)}
    link = links.to_resource(visit) if visit["kind"] == "resource" else links.to_line(visit)
    return FigureRow(signs + joined(visit["vertex"], visit["action"]), bars, _length(visit), tip(facts), link, place)


def _most_telling(visits: list[Record]) -> list[Record]:
    def rank(visit: Record) -> tuple[bool, bool, bool, float]:
        status = visit["status"]
        has_failed = status in FAILURES and not visit["is_queued"]
        return status != "panicked", not has_failed, not visit["path_position"], -(visit["worked_ms"] or 0)

    kept = {id(visit) for visit in sorted(visits, key=rank)[:_NAMED_ROWS]}
    return [visit for visit in visits if id(visit) in kept]
