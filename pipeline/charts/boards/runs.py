"""The boards that list runs and series, and those that show one run or one series."""

from pipeline.charts import links
from pipeline.charts.boards.controls import Box, Menu, any_of
from pipeline.charts.boards.page import Page
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels import api, budget, changes, comparison, conclusion, log, run, runs, signature, warnings
from pipeline.charts.panels.timeline import timeline
from pipeline.charts.panels.words import joined, phase_of
from pipeline.charts.queries import ask
from pipeline.present.text import counted, shortened
from pipeline.store.lookup import find_run
from pipeline.store.querying import Record

_LEVELS = {"": "all"} | {level: f"{level} and above" for level in ("DEBUG", "INFO", "WARN")} | {"ERROR": "ERROR"}
_TABS = {
    "timeline": "Time",
    "api": "API calls",
    "changes": "Changes",
    "errors": "Errors, warnings and plugins",
    "stack": "Stack",
    "log": "Log",
}
_NO_CLOCK = "The log has no clock, so there is no time budget and no timeline. `etl record` and TF_LOG=TRACE give both."


def all_runs(page: Page) -> None:
    if page.filter_bar():
        hint = "words, a label, a resource"
        page.controls(Box("Find run", "find", hint=hint), Menu("Sort by", "order", runs.ORDERS, "date"))
        order = page.text("order") if page.text("order") in runs.ORDERS else "date"
        page.show(runs.run_list, page.filters, order, page.text("find"), limit=50)


def all_series(page: Page) -> None:
    if page.filter_bar():
        keys = [row["key"] for row in ask(page.db, "label_keys").rows]
        if keys:
            page.controls(Menu("Split by label", "same", {"": "none"} | {key: key for key in keys}))
        page.show(budget.series_list, _same(page), page.filters, limit=50)


def one_series(page: Page) -> None:
    page.title = page.text("series")
    if page.filter_bar():
        page.show(budget.series_over_time, page.title, _same(page), page.filters, limit=20)


def _same(page: Page) -> list[str]:
    return [key for key in page.text("same").split(",") if key]


def one_run(page: Page) -> None:
    run_id = find_run(page.db, page.text("run"))
    page.title = f"Run {run_id}"
    summary = page.show(run.run_summary, run_id)
    page.show(conclusion.conclusion, run_id)
    with page.reporting_failure("Its series"):
        _standing(page, run_id)
    crashes, walks = run.run_crashes(page.db, run_id), run.run_walks(page.db, run_id)
    calls = api.api_time(page.db, run=run_id)
    changed = [chart for chart in (changes.run_changes, changes.run_drifts) if chart(page.db, run_id).rows]
    panics = [crash for crash in crashes.rows if crash["panic_id"]]
    has_clock = any(row["duration_ms"] is not None for row in summary.rows)
    is_offered = {"api": calls.rows, "changes": changed, "stack": panics}
    tabs = {name: label for name, label in _TABS.items() if is_offered.get(name, True)}
    preferred = (page.text("tab"), "timeline" * bool(walks.rows and has_clock), "stack", "changes", "log")
    tab = next(name for name in preferred if name in tabs)
    page.tabs({label: _to_tab(page, run_id, name, walks) for name, label in tabs.items()}, tabs[tab])
    if tab == "timeline":
        _time(page, run_id, walks, has_clock, has_crash=any(row["outcome"] == "crash" for row in summary.rows))
    elif tab == "api":
        _api(page, run_id)
    elif tab == "changes":
        for chart in changed:
            page.show(chart, run_id, limit=100)
    elif tab == "errors":
        page.add(crashes)
        page.show(run.run_errors, run_id, limit=50)
        page.show(warnings.run_warnings, run_id, limit=50)
        page.show(run.run_plugins, run_id)
    elif tab == "stack":
        _stack(page, panics)
    else:
        _log(page, run_id, crashes, has_calls=bool(calls.rows))


def _standing(page: Page, run_id: str) -> None:
    series, slowdown = comparison.standing(page.db, run_id, tuple(_same(page)))
    for panel in slowdown:
        page.add(panel, "slowdown")
    if series:
        page.offer({"All runs of its series": series})


def _to_tab(page: Page, run_id: str, tab: str, walks: Panel) -> PageLink:
    """A link to another tab, which keeps the chosen resource and phase.

    If the URL names a resource and a line but no phase, the phase is the last that began above that line.
    """
    resource, line_no = page.text("resource") or None, page.number("line") or 0
    begun = [walk["walk_id"] for walk in walks.rows if resource and walk["line_no"] <= line_no]
    walk_id = page.text("walk") or (begun[-1] if begun else None)
    kept = {"resource": resource, "walk": walk_id, "find": resource if tab == "timeline" else None}
    return PageLink("run", {"run": run_id, "tab": tab, **kept, **page.group("same")})


def _time(page: Page, run_id: str, walks: Panel, has_clock: bool, has_crash: bool) -> None:
    """The Time tab. The time budget comes first, unless the run crashed or the user came for one resource."""
    is_timeline_first = has_crash or bool(page.text("resource"))
    if not has_clock:
        page.add(Panel("", note=_NO_CLOCK))
    elif not is_timeline_first:
        page.show(budget.time_budget, run_id)
    if walks.rows:
        walk = max(walks.rows, key=lambda one: (one["walk_id"] == page.text("walk"), one["is_main"]))
        walk_id = walk["walk_id"]
        menu = Menu("Phase", "walk", {one["walk_id"]: _walk_label(one) for one in walks.rows}, walk_id)
        if has_clock:
            page.controls(menu, Box("Find resource", "find", hint="part of an address"))
            page.show(timeline, walk_id, page.text("find"))
        else:
            page.controls(menu)
        if has_crash and walk["is_main"]:
            page.show(run.in_flight, run_id, limit=25)
        page.show(run.slowest_resources, walk_id, limit=10)
        if has_clock:
            page.show(run.critical_path, walk_id)
    if has_clock and is_timeline_first:
        page.show(budget.time_budget, run_id)
    page.add(walks)


def _walk_label(walk: Record) -> str:
    resources = counted(walk["resources"], "resource")
    return joined(phase_of(walk["walk"]), resources, walk["has_crash"] and "crash", f"line {walk['line_no']}")


def _api(page: Page, run_id: str) -> None:
    group = page.group(*api.GROUPED_BY)
    if not any(group.values()):
        page.show(api.api_time, run=run_id, limit=15)
        page.show(api.throttling, run=run_id, limit=10)
    page.show(api.api_attempts, run_id, group, limit=50)


def _stack(page: Page, panics: list[Record]) -> None:
    panic = next((one for one in panics if one["panic_id"] == page.text("panic")), panics[0])
    if len(panics) > 1:
        options = {
            one["panic_id"]: shortened(joined(f"line {one['line_no']}", one["who"], one["message"]), 90)
            for one in panics
        }
        page.controls(Menu("Crash", "panic", options, panic["panic_id"]))
    page.show(signature.stack, panic["panic_id"])
    page.offer({"Read the log there": links.to_line(panic), "All runs with this signature": links.to_signature(panic)})
    page.show(signature.goroutine_buckets, panic["panic_id"], limit=100)


def _log(page: Page, run_id: str, crashes: Panel, has_calls: bool) -> None:
    search = log.Search(*(page.text(name) or None for name in ("find", "resource", "level", "process")))
    if search.resource:
        page.offer({"Its history in all runs": links.to_history({"address": search.resource})})
        page.show(run.resource_visits, run_id, search.resource, limit=6)
        if has_calls:
            page.show(api.resource_attempts, run_id, search.resource, limit=6)
    (choices,) = ask(page.db, "log_choices", run_id=run_id).rows
    page.controls(
        Box("Find text", "find"),
        Box("Resource", "resource", hint="an address", suggestions=choices["resources"] or ()),
        Menu("Level", "level", _LEVELS),
        any_of("Process", "process", choices["processes"]),
        resetting=("line", "start"),
    )
    troubles = {"first crash": crashes.rows, "first error": run.run_errors(page.db, run_id).rows}
    jumps = {f"Go to the {name}": links.to_line(rows[0]) for name, rows in troubles.items() if rows}
    line_no = page.number("line") or 0
    if not (line_no or search.is_narrowed):
        line_no = next((rows[0]["line_no"] for rows in troubles.values() if rows), 0)
    lines = log.log_page(page.db, run_id, search, line_no, page.number("start"))
    turns = {label: page.here("controls-find", start=start) for label, start in log.other_pages(lines).items()}
    page.controls(Box("Line", "line", "number"), resetting=("start",), landing=links.LINE_ANCHOR, offers=turns | jumps)
    page.add(lines)
    page.offer(turns)
