"""Where the time of a run went, and how a series of runs changes."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from pipeline.charts import links
from pipeline.charts.figures import model
from pipeline.charts.figures.axes import Axis, time_axis
from pipeline.charts.figures.model import Figure, FigureRow, Mark, durations, stacked
from pipeline.charts.filters import EVERYTHING, Filters
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.comparison import doubts, warning
from pipeline.charts.panels.words import count_column, joined, phase_of, run_length, spent, tip
from pipeline.charts.queries import ask
from pipeline.charts.table import TableColumn
from pipeline.present.phases import phase_name
from pipeline.present.profile.recordings import BAD_ENDINGS
from pipeline.store.lookup import find_run
from pipeline.store.querying import Record

_PHASES = {
    "install": "#a9744f",
    "state_lock": model.RED,
    "state_read": "#4fb3c4",
    "validate": "#b5c25a",
    "refresh": model.PURPLE,
    "plan": model.BLUE,
    "approval": "#d978ad",
    "apply": model.ORANGE,
    "destroy": "#e6c14a",
    "state_write": model.GREEN,
    "other": model.FAINT,
}
_RARE_WALKS = "rarer phases"
_PALETTE = {phase_name(phase): colour for phase, colour in _PHASES.items()} | {_RARE_WALKS: model.GREY}
_MEDIAN, _USUAL, _SLOWER, _FAILED = "median of the earlier runs", "run", "slower than its series", "did not end well"
_RUN_COLOURS = {_USUAL: model.BLUE, _SLOWER: model.ORANGE, _FAILED: model.RED, _MEDIAN: model.GREY}
_PLOTTED = 200
_NO_SERIES = "No run here has a date and a length. `etl record` captures both."
_NOT_COMPARED = "not compared"
_HIDDEN_MEDIAN = (
    f"A run is “{_NOT_COMPARED}” if the filters hide half or more of the earlier runs that its median comes from. "
    "Clear Tool, Version and Provider to compare it with all of them. The Label filter gives its runs their own median."
)


def _series_of(phase: str) -> str:
    return phase_name(phase) if phase in _PHASES else _RARE_WALKS


def time_budget(db: DuckDBPyConnection, run: str) -> Panel:
    """The phases that a run's length is made of."""

    def bar(row: Record) -> FigureRow:
        length = f"{'at least ' if row['is_open'] else 'at most ' * row['is_upper_bound']}{spent(row, 'duration_ms')}"
        return FigureRow(
            phase_of(row["phase"]),
            [Mark("", 0, row["duration_ms"])],
            joined(length, row["share"] and f"{row['share']:.0%}"),
            link=links.to_line(row) if row["line_no"] else None,
        )

    return Panel.of(
        ask(db, "time_budget", run_id=find_run(db, run)),
        "Time budget",
        "The phases add up to the run's length. “Other” is starting up, reading the configuration, building graphs, "
        "and whatever the log does not show.",
        if_empty="The log has no clock, so the run's length is unknown.",
        draw=lambda rows: durations([*map(bar, rows)], "", {"": model.BLUE}, rows[0]["resolution_ms"]),
    )


def series_list(db: DuckDBPyConnection, same: Sequence[str], filters: Filters, limit: int) -> Panel:
    same = _compared_by(same, filters)
    answer = filters.ask(db, "series_list", keys=same)
    mixed = doubts(db, _compared_ids(answer.rows[:limit]), same)
    return Panel.of(
        answer,
        "Series",
        "A series is the runs with one command, workspace and unit, and the same values of any labels that you choose. "
        "It is marked if its latest run was slower than the earlier ones by more than they vary among themselves.",
        if_empty=_NO_SERIES,
        note=_note(answer.rows[:limit], "see “Caution”" if mixed else None),
        limit=limit,
        columns=[
            TableColumn("Series", "series"),
            count_column("Runs", "runs"),
            TableColumn("Latest run", "day", "word"),
            TableColumn("Outcome", "outcome", "word"),
            TableColumn("It took", run_length, "number"),
            TableColumn("Median before", _median, "number", missing="none"),
            TableColumn(
                "Change", lambda row: _change(row) or ("slower" if row["is_slower"] else None), "number", missing=""
            ),
            TableColumn("Caution", lambda row: mixed.get(row["run_id"]), missing=""),
        ],
        link=lambda row: links.to_series(row["series"], same),
        is_marked=lambda row: bool(row["is_slower"]),
    )


def _compared_ids(runs: Sequence[Record]) -> list[str]:
    return [run["run_id"] for run in runs if not run["has_hidden_median"]]


def _median(run: Record) -> str | None:
    return _NOT_COMPARED if run["has_hidden_median"] else spent(run, "median_ms")


def _note(runs: Sequence[Record], doubt: str | None) -> str:
    hidden = _HIDDEN_MEDIAN if any(run["has_hidden_median"] for run in runs) else ""
    return f"{warning(doubt)}\n{hidden}".strip()


def _compared_by(same: Sequence[str], filters: Filters) -> list[str]:
    """The label keys to split a series by. They include the Label filter's, to keep hidden runs out of the medians."""
    return sorted({*same, *(filters.labels or ())})


def series_over_time(
    db: DuckDBPyConnection, series: str, same: Sequence[str] = (), filters: Filters = EVERYTHING, limit: int = 20
) -> Panel:
    """The length of each run of a `series` of `run_trends`, and the phases of the latest; `same` names label keys."""
    compared_by = _compared_by(same, filters)
    answer = filters.ask(db, "series_runs", series=series, keys=same, compared_keys=compared_by)
    plotted = answer.rows[:_PLOTTED]
    run_ids = _compared_ids(plotted)
    mixed = doubts(db, run_ids, compared_by)
    doubt = next((f"for run {run_id}, {mixed[run_id]}" for run_id in run_ids if run_id in mixed), None)
    return Panel.of(
        answer,
        f"Series: {series}",
        f"The length of each run, up to the latest {_PLOTTED}. Below that, their phases, latest first.",
        if_empty="No run of this series passes the filters and has a date and a length.",
        note=_note(plotted, doubt),
        limit=limit,
        draw=lambda latest: [_lengths(plotted[::-1], compared_by), _phases(latest, compared_by)],
    )


def _change(run: Record) -> str | None:
    """How far a run's length is from the median, such as `+45%`.

    There is none if either time is too short for the log's clock. Nor is a run called faster because it failed early,
    or because its log shows only a part of it.
    """
    if run["change"] is None or min(run["duration_ms"], run["median_ms"]) < run["resolution_ms"]:
        return None
    if (run["outcome"] in BAD_ENDINGS or run["is_length_lower_bound"]) and not run["is_slower"]:
        return None
    return f"{run['change']:+.0%}"


def _to_run(run: Record, same: Sequence[str]) -> PageLink:
    return PageLink("run", {"run": run["run_id"], "same": ",".join(same) or None})


def _legend_entry(run: Record) -> str:
    return _FAILED if run["outcome"] in BAD_ENDINGS else _SLOWER if run["is_slower"] else _USUAL


def _tip(run: Record) -> str:
    facts = {"Run": run["run_id"], "Started": f"{run['started_at']:%Y-%m-%d %H:%M}", "Outcome": run["outcome"]}
    return tip(facts | {"Length": run_length(run), "Median before": _median(run)})


def _lengths(runs: list[Record], same: Sequence[str]) -> Figure:
    medians = [
        FigureRow("", [Mark(_MEDIAN, n - 0.5, n + 0.5, size=2)], height=run["median_ms"])
        for n, run in enumerate(runs)
        if run["median_ms"] is not None
    ]
    dots = [
        FigureRow(
            "", [Mark(_legend_entry(run), n, size=9)], tip=_tip(run), link=_to_run(run, same), height=run["duration_ms"]
        )
        for n, run in enumerate(runs)
    ]
    last = len(runs) - 1
    days = {float(n): f"{runs[n]['started_at']:%Y-%m-%d}" for n in (0, last // 2, last)}
    across = Axis("Runs, evenly spaced", -0.5 - last / 20, last + 0.5 + last / 10, days)
    upright = time_axis("Length", max(row.height for row in (*medians, *dots)))
    return Figure([*medians, *dots], [across], _RUN_COLOURS, upright=upright)


def _remark(run: Record) -> str:
    """Such as `6.4 s · slower, +45%` or `1.9 s · crash`."""
    if run["outcome"] in BAD_ENDINGS:
        return joined(run_length(run), run["outcome"])
    if run["is_slower"]:
        return joined(run_length(run), ", ".join(filter(None, ["slower", _change(run)])))
    return joined(run_length(run), run["has_hidden_median"] and _NOT_COMPARED)


def _phases(runs: list[Record], same: Sequence[str]) -> Figure:
    rows = []
    for run in runs:
        amounts = dict.fromkeys(_PALETTE, 0.0)
        for part in run["phases"] or ():
            amounts[_series_of(part["phase"])] += part["ms"]
        parts = {phase_of(part["phase"]): spent(run | part, "ms") for part in run["phases"] or ()}
        label = joined(f"{run['started_at']:%Y-%m-%d %H:%M}", run["run_id"])
        rows.append(FigureRow(label, stacked(amounts), _remark(run), tip(parts), _to_run(run, same)))
    return durations(rows, "Length", _PALETTE)
