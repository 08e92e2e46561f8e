"""The dashboards.

A board is a function that fills one kind of page: `/etl/run?run=33a5` is drawn by the board named `run`. It reads all
its choices from the URL, so the server and a notebook show the same page for the same URL.
"""

from collections.abc import Callable
from dataclasses import dataclass

import htpy as h
from duckdb import DuckDBPyConnection
from htpy import Node

from pipeline.charts import markup
from pipeline.charts.boards import changes, crashes, latency, runs
from pipeline.charts.boards.page import Page
from pipeline.charts.links import PageLink
from pipeline.charts.panel import Panel
from pipeline.charts.panels.conclusion import caveats


@dataclass(frozen=True)
class Section:
    """An entry of the top menu."""

    title: str
    notebook: str
    boards: dict[str, Callable[[Page], None]]  # By name in the URL. The menu opens the first, which links to the rest.


_CRASHES, _LATENCY, _RUN = "1-crashes.ipynb", "2-walk-latency.ipynb", "3-one-run.ipynb"
_SECTIONS = [
    Section("Crashes", _CRASHES, {"crashes": crashes.signatures, "signature": crashes.one_signature}),
    Section("Provider deaths", _CRASHES, {"deaths": crashes.provider_deaths, "death": crashes.one_death}),
    Section(
        "Errors and warnings",
        _CRASHES,
        {"errors": crashes.all_errors, "error": crashes.one_error, "warning": crashes.one_warning},
    ),
    Section("Changes", _RUN, {"changes": changes.all_changes}),
    Section("Resources", _LATENCY, {"resources": latency.resources, "type": latency.one_type}),
    Section("Calls", _LATENCY, {"calls": latency.calls, "operation": latency.one_operation, "rpc": latency.one_rpc}),
    Section("Runs", _RUN, {"runs": runs.all_runs, "run": runs.one_run}),
    Section("Series", _RUN, {"series": runs.all_series, "one-series": runs.one_series}),
]


def draw(db: DuckDBPyConnection, address: str, *, is_served: bool) -> tuple[str, Node]:
    """The title and the HTML of the page at an address."""
    page = Page(db, address)
    for caveat in caveats(db):
        page.add(caveat)
    section = next((section for section in _SECTIONS if page.board in section.boards), None)
    if section is None:
        page.add(Panel("", note="There is no such page."))
    else:
        with page.reporting_failure():
            section.boards[page.board](page)
    section = section or _SECTIONS[0]
    menu = page.navigation({one.title: PageLink(next(iter(one.boards))) for one in _SECTIONS}, section.title)
    if is_served:
        books = {"Edit in JupyterLab": section.notebook, "SQL cookbook": "4-sql-cookbook.ipynb"}
        aside = [markup.anchor(label, f"/lab/tree/{book}") for label, book in books.items()]
    else:
        aside = [h.button(".back")["Back"]]
    return page.title or section.title, [h.header[menu, h.aside[aside]], page.element()]
