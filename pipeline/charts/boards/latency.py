"""The boards of the time that resources and calls take."""

from pipeline.charts.boards.controls import Menu
from pipeline.charts.boards.page import Page
from pipeline.charts.panel import Panel
from pipeline.charts.panels import api, latency, rpcs
from pipeline.charts.panels.words import phase_of


def resources(page: Page) -> None:
    if not page.filter_bar():
        return
    walks = latency.walks_with_visits(page.db, page.filters)
    if not walks:
        page.add(Panel("", note=latency.NO_VISITS))
        return
    walk = page.text("walk") or walks[0]
    page.controls(Menu("Phase", "walk", {name: phase_of(name) for name in walks}, walk))
    page.show(latency.work_by_type, walk, page.filters, limit=25)
    page.show(latency.wait_beside_work, walk, page.filters, limit=15)


def one_type(page: Page) -> None:
    walk, page.title = page.text("walk"), page.text("type")
    if page.filter_bar():
        group = page.group("action", "program", "version")
        page.show(latency.slowest_visits, walk, page.title, group, page.filters, limit=15)
        for by in ("core", "provider"):
            page.show(latency.work_by_version, walk, page.title, page.filters, by)


def calls(page: Page) -> None:
    if page.filter_bar():
        if page.show(api.api_time, page.filters, limit=15).rows:
            page.show(api.throttling, page.filters, limit=10)
        page.show(rpcs.slow_rpcs, page.filters, limit=15)


def one_operation(page: Page) -> None:
    if page.filter_bar():
        page.show(api.operation_runs, page.group(*api.GROUPED_BY), page.filters, limit=50)


def one_rpc(page: Page) -> None:
    if page.filter_bar():
        page.show(rpcs.slowest_rpcs, page.group(*rpcs.GROUPED_BY), page.filters, limit=25)
