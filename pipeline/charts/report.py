"""The report: the dashboards' panels as one HTML file that loads nothing."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import htpy as h
from duckdb import DuckDBPyConnection
from htpy import Node

from pipeline.charts import markup
from pipeline.charts.filters import Filters, coverage
from pipeline.charts.links import Href, PageLink, nowhere
from pipeline.charts.panel import Panel
from pipeline.charts.panels import (
    api,
    budget,
    changes,
    comparison,
    conclusion,
    crashes,
    deaths,
    errors,
    latency,
    log,
    rpcs,
    run,
    signature,
    warnings,
)
from pipeline.charts.panels.timeline import timeline
from pipeline.charts.panels.words import joined, phase_of
from pipeline.present.document import Items, Phrase

_SIGNATURES = 100
_DETAILED = 10  # This many signatures also list their culprits and reports. As many errors and warnings are shown.
_DUMPS = 5
_SLOWER_SERIES = 3


class _Half(NamedTuple):
    """The overview is built in two threads: one for failures, and one for times. This is the result of either."""

    findings: list[list[Phrase]]
    chapters: dict[str, list[Node]]


def overview(db: DuckDBPyConnection, filters: Filters) -> str:
    title = "Crashes and latency"
    runs = coverage(db, filters)
    if not runs.rows:
        return _page(title, [runs], {})
    # DuckDB spends nearly all the time planning the queries, on one core per connection. Two connections use two cores.
    with ThreadPoolExecutor(1) as pool, db.cursor() as own:
        pending = pool.submit(_failures, own, filters)
        times, failures = _times(db, filters), pending.result()
    findings = Panel("", text=[Items([*failures.findings, *times.findings])])
    return _page(title, [findings, runs, *conclusion.caveats(db)], failures.chapters | times.chapters)


def _failures(db: DuckDBPyConnection, filters: Filters) -> _Half:
    # Up to two dozen queries read this view. A temporary table of the same name takes its place, and saves a second.
    db.execute("create temp table crash_reports as from crash_reports")
    top, regressions = crashes.top_signatures(db, filters, _SIGNATURES), crashes.regressions(db, filters, _SIGNATURES)
    trends = crashes.crash_trends(db, filters, _SIGNATURES)
    stacks = {row["panic_id"]: row for panel in (top, trends, regressions) for row in panel.rows[:_SIGNATURES]}

    def href(link: PageLink) -> str | None:
        return f"#{link.choices['panic']}" if link.choices.get("panic") in stacks else None

    folds = []
    for rank, (panic, row) in enumerate(stacks.items()):
        panels = [signature.stack(db, panic)]
        if rank < _DETAILED:
            panels += [signature.culprits(db, panic, filters), signature.signature_reports(db, panic, filters, 10)]
        folds.append(_folded(joined(crashes.signature_label(row), row["program"]), panels, anchor=panic))
    calls, recurring = deaths.eval_before_eof(db, filters), errors.top_errors(db, filters, _DETAILED)
    chapters = {
        "Crashes": _elements([top, trends, regressions], href),
        "Stacks": folds,
        "Provider deaths": _elements([calls, deaths.failures_by_provider(db, filters)]),
        "Errors and warnings": _elements([recurring, warnings.top_warnings(db, filters, _DETAILED)]),
    }
    return _Half([*conclusion.failure_findings(top, regressions, recurring, calls)], chapters)


def _times(db: DuckDBPyConnection, filters: Filters) -> _Half:
    walks, throttling = list(_latency(db, filters)), api.throttling(db, filters)
    chapters = {
        "Resources": _elements(walks),
        "Calls": _elements([api.api_time(db, filters), throttling, rpcs.slow_rpcs(db, filters)]),
        "Series": _elements(_series(db, filters)),
    }
    return _Half([*conclusion.time_findings(walks[0], throttling)], chapters)


def _latency(db: DuckDBPyConnection, filters: Filters) -> Iterator[Panel]:
    walks = latency.walks_with_visits(db, filters)
    if not walks:
        yield Panel("", note=latency.NO_VISITS)
    for walk in walks:
        types = latency.work_by_type(db, walk, filters, limit=15)
        yield from (types, latency.wait_beside_work(db, walk, filters, limit=8))
        if walk == walks[0] and (slowest := types.rows[0]["resource_type"]):
            yield latency.work_by_version(db, walk, slowest, filters)


def _series(db: DuckDBPyConnection, filters: Filters) -> Iterator[Panel]:
    """The list of series, then a chart for each of the first few whose latest run was slower."""
    same = list(filters.labels or ())
    yield (listed := budget.series_list(db, same, filters, limit=25))
    for row in [row for row in listed.rows if row["is_slower"]][:_SLOWER_SERIES]:
        yield budget.series_over_time(db, row["series"], same, filters, limit=10)


def one_run(db: DuckDBPyConnection, run_id: str) -> str:
    summary, died = run.run_summary(db, run_id), run.run_crashes(db, run_id)
    failed, walks = run.run_errors(db, run_id), run.run_walks(db, run_id)
    dumps = [
        _folded(
            f"The dump at line {crash['line_no']}",
            [signature.stack(db, crash["panic_id"]), signature.goroutine_buckets(db, crash["panic_id"])],
            is_open=not n,
        )
        for n, crash in enumerate([crash for crash in died.rows if crash["panic_id"]][:_DUMPS])
    ]
    timelines = []
    for walk in walks.rows:
        if (is_main := walk["is_main"]) or walk["resources"]:
            panels = [chart(db, walk["walk_id"]) for chart in (timeline, run.slowest_resources, run.critical_path)]
            timelines.append(
                _folded(f"The {phase_of(walk['walk'])} phase at line {walk['line_no']}", panels, is_open=is_main)
            )
    calls = api.api_time(db, run=run_id)
    line_no = next((row["line_no"] for row in (*died.rows, *failed.rows)), summary.rows[0]["last_line"])
    crash = [died] * bool(died.rows) + ([run.in_flight(db, run_id)] if summary.rows[0]["outcome"] == "crash" else [])
    changed = [chart(db, run_id) for chart in (changes.run_changes, changes.run_drifts, warnings.run_warnings)]
    chapters = {
        "What crashed": _elements(crash) + dumps,
        "Errors": _elements([failed]) if failed.rows else [],
        "Changes and warnings": _elements(panel for panel in changed if panel.rows),
        "Time": _elements([budget.time_budget(db, run_id), walks]) + timelines,
        "API calls": _elements([calls, api.throttling(db, run=run_id)]) if calls.rows else [],
        "Plugins": _elements([run.run_plugins(db, run_id)]),
        "Log": _elements([log.log_lines(db, run_id, line_no, before=20, after=30)]),
    }
    lead = [conclusion.conclusion(db, run_id), replace(summary, title="", sql=""), *conclusion.caveats(db)]
    lead += comparison.standing(db, run_id).slowdown
    return _page(summary.title, lead, chapters)


def _elements(panels: Iterable[Panel], href: Href = nowhere) -> list[Node]:
    return [panel.element(href) for panel in panels]


def _folded(summary: str, panels: list[Panel], is_open: bool = False, anchor: str | None = None) -> Node:
    return h.details(".fold", open=is_open, id=anchor)[h.summary[markup.name(summary)], _elements(panels)]


def _page(title: str, lead: list[Panel], chapters: Mapping[str, list[Node]]) -> str:
    """An empty chapter is left out."""
    filled = [(f"chapter-{n}", name, content) for n, (name, content) in enumerate(chapters.items()) if content]
    menu = h.nav[[markup.anchor(name, f"#{anchor}") for anchor, name, _ in filled]]
    body: list[Node] = [[h.h2(id=anchor)[name], content] for anchor, name, content in filled]
    return markup.web_page(title, [h.h1[title], _elements(lead), menu, body], "startReport();")
