"""The boards of crashes, provider deaths, errors and warnings."""

from pipeline.charts.boards.controls import Box, Menu
from pipeline.charts.boards.page import Page
from pipeline.charts.panels import crashes, deaths, errors, signature, warnings
from pipeline.charts.panels.words import spoken
from pipeline.grammar.causes import CATEGORIES
from pipeline.store.lookup import find_panic


def signatures(page: Page) -> None:
    if page.filter_bar():
        page.controls(Box("Find signature", "find", hint="a message, a frame, an issue"))
        page.show(crashes.top_signatures, page.filters, limit=12, containing=page.text("find"))
        if not page.text("find"):
            page.show(crashes.crash_trends, page.filters, limit=12)
            page.show(crashes.regressions, page.filters, limit=25)


def one_signature(page: Page) -> None:
    panic_id = find_panic(page.db, page.text("panic"))
    page.title = page.show(crashes.known_signature, panic_id).title
    page.show(signature.stack, panic_id)
    if page.filter_bar():
        page.show(signature.signature_versions, panic_id, page.filters)
        page.show(signature.culprits, panic_id, page.filters)
        page.show(signature.signature_runs, panic_id, page.filters, limit=25)


def provider_deaths(page: Page) -> None:
    if page.filter_bar():
        page.show(deaths.eval_before_eof, page.filters)
        page.show(deaths.failures_by_provider, page.filters, limit=40)


def one_death(page: Page) -> None:
    if page.filter_bar():
        page.show(deaths.each_death, page.group(*deaths.GROUPED_BY), page.filters, limit=50)


def all_errors(page: Page) -> None:
    if page.filter_bar():
        categories = {"": "all"} | {name: spoken(name) for name in (*sorted(CATEGORIES), errors.NO_CATEGORY)}
        page.controls(
            Box("Find error or warning", "find", hint="words, resource type, issue"),
            Menu("Category of error", "category", categories),
        )
        find, category = page.text("find"), page.text("category") or None
        page.show(errors.top_errors, page.filters, limit=25, containing=find, category=category)
        if not category:
            page.show(warnings.top_warnings, page.filters, limit=25, containing=find)


def one_error(page: Page) -> None:
    known = page.show(errors.known_error, page.text("error"))
    page.title = known.title
    if known.rows and page.filter_bar():
        page.show(errors.error_runs, page.text("error"), page.filters, limit=50)


def one_warning(page: Page) -> None:
    page.title = page.group("warning")["warning"] or ""
    if page.filter_bar():
        page.show(warnings.warning_runs, page.title, page.filters, limit=50)
