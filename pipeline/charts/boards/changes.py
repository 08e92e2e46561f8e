"""The boards of what runs changed."""

from pipeline.charts.boards.controls import Box
from pipeline.charts.boards.page import Page
from pipeline.charts.panels import changes


def all_changes(page: Page) -> None:
    if not page.filter_bar():
        return
    history = Box("History of", "resource", hint="a whole address")
    if resource := page.text("resource"):
        page.title = f"History of {resource}"
        page.controls(history, offers={"All changes": page.here(resource=None)})
        page.show(changes.resource_history, resource, page.filters, limit=50)
    else:
        page.controls(Box("Find change", "find", hint="part of an address"), history)
        for chart in (changes.destructive_changes, changes.recurring_changes, changes.drifted_resources):
            page.show(chart, page.filters, page.text("find"), limit=15)
