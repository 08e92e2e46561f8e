"""`etl report`, and what a browser makes of it."""

import json

import pytest
from browser import MARKUP, needs_browser, visiting, wait_for_charts
from support import SAMPLES, ask, log_text, stored

ISSUE = "https://example.com/issues/1"


@needs_browser
def test_the_overview_draws_its_charts_with_no_error_and_no_request(etl, sample_store, tmp_path):
    etl("report", store=sample_store, cwd=tmp_path)
    with visiting((tmp_path / "report.html").as_uri()) as visit:
        wait_for_charts(visit.page)
        for title in ("Top crash signatures", "What precedes a provider EOF", "Work per resource type: apply walks"):
            section = visit.page.locator("section", has=visit.page.get_by_role("heading", name=title))
            assert section.locator("svg .role-mark path").count() > 1
        visit.page.locator("svg text", has_text="apply · EvalApply").hover()
        assert "Deaths" in visit.page.locator("#vg-tooltip-element.visible").inner_text()
    assert visit.errors == visit.outside_requests == []
    assert str(SAMPLES) not in (tmp_path / "report.html").read_text("utf-8")


@needs_browser
def test_markup_in_a_log_stays_text(etl, tmp_path):
    log = log_text("terraform-1.15.5-provider-panic.log").replace("runtime error: makeslice: len out of range", MARKUP)
    log = log.replace('"random_id.token"', r'"random_id.token[\"</script><b>\"]"')
    issues = [{"number": 1, "title": MARKUP, "url": ISSUE, "body": log}, {"url": "javascript:ran=1", "body": log + "."}]
    store = stored(tmp_path, {"issues.json": json.dumps(issues)})
    (run_id,), _ = ask(store, "select run_id from runs")
    for options in ([], ["--run", run_id]):
        etl("report", "-o", tmp_path / "report.html", *options, store=store)
        with visiting((tmp_path / "report.html").as_uri()) as visit:
            page = visit.page
            wait_for_charts(page)
            assert MARKUP in page.locator("td").all_text_contents()
            page.locator("svg text:visible", has_text="<b>").first.hover()
            assert "<b>" in page.locator("#vg-tooltip-element.visible").inner_text()
            assert page.locator("img, b, a[href^=javascript]").count() == 0
            assert page.evaluate("() => window.ran") is None
        assert visit.errors == visit.outside_requests == []


def test_filters_narrow_the_overview(etl, sample_store):
    page = etl("report", "-o", "-", "--tool", "opentofu", "--version", "v1.11.5", store=sample_store).stdout
    assert "1 of 8 runs (tool opentofu, version 1.11.5)" in page
    assert "decodeRequiredProvidersBlock" in page
    assert "makeslice" not in page


def test_an_empty_store_gives_a_page_that_says_so(etl, empty_store):
    done = etl("report", "-o", "-", store=empty_store)
    assert "holds no runs" in done.stdout
    assert "holds no runs" in done.stderr


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [
        (["--run", "zzz"], 1, "No run has an id"),
        (["--run", "1", "--provider", "aws"], 2, "takes no filters"),
        (["--version", "1.9.0"], 2, "needs --tool"),
        (["--since", "yesterday"], 2, "--since"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(etl, sample_store, tmp_path, options, code, cause):
    done = etl("report", *options, store=sample_store, cwd=tmp_path, check=False)
    assert done.returncode == code
    assert cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_report_cannot_overwrite_the_store(etl, empty_store):
    done = etl("report", "-o", empty_store / "catalog.duckdb", store=empty_store, check=False)
    assert "inside the store" in done.stderr
    assert ask(empty_store, "select count(*) from runs") == [(0,)]
