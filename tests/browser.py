"""A real Chromium, which notes each console error and each request that leaves the page's own origin."""

import os
import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field

import pytest
from playwright.sync_api import Page, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
needs_browser = pytest.mark.skipif(not CHROMIUM, reason="no browser: install chromium, or set CHROMIUM to its path")

# Each part would act, or vanish, if something took it for HTML, JavaScript or TeX.
MARKUP = """</script><img src=x onerror="window.ran=1"><b>$x^2$ '&amp;"""

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@dataclass
class Visit:
    page: Page
    errors: list = field(default_factory=list)
    outside_requests: list = field(default_factory=list)


@contextmanager
def visiting(address, width=1300, height=1000):
    origin = address if address.startswith("file:") else "/".join(address.split("/")[:3]) + "/"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        visit = Visit(browser.new_page(viewport={"width": width, "height": height}))

        def refuse(route):
            visit.outside_requests.append(route.request.url)
            route.abort()

        visit.page.set_default_timeout(90_000)
        visit.page.route(lambda url: not url.startswith((origin, "blob:", "data:")), refuse)
        visit.page.on("console", lambda message: visit.errors.append(message.text) if message.type == "error" else None)
        visit.page.on("pageerror", lambda error: visit.errors.append(str(error)))
        visit.page.goto(address)
        yield visit
        browser.close()


def wait_for_charts(page):
    """Until the page has charts, and each is drawn."""
    page.wait_for_function(
        """() => {
            const charts = [...document.querySelectorAll(".etl .chart")];
            const isBusy = document.querySelector(".etl.busy");
            return !isBusy && charts.length && charts.every((chart) => chart.querySelector("svg"));
        }"""
    )


def run_all_cells(page):
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
