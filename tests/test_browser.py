"""The dashboards and the report in a real browser. The tests share it, and one server."""

import json
import re

import nbformat
import pytest
from browser import MARKUP, chromium, visiting
from playwright.sync_api import expect
from serving import cells, serving
from support import ROOT, SAMPLES, ask, log_text, stored, write_logs

import pipeline

MARKED_UP = log_text("terraform-1.15.5-provider-panic.log").replace(
    "runtime error: makeslice: len out of range", MARKUP
)
OLD_PANIC = "terraform-0.12.31-provider-panic.log"

# Texts that are drawn smaller than 11 px or off the page, and words of names that are split over two lines.
UNREADABLE = """() => {
    const faults = [], texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
        const text = texts.currentNode, parent = text.parentElement;
        if (!parent.checkVisibility() || parent.closest(".log")) continue;
        for (const word of text.data.matchAll(/\\w+/g)) {
            range.setStart(text, word.index);
            range.setEnd(text, word.index + word[0].length);
            const boxes = range.getClientRects(), [box] = boxes;
            const isSplit = boxes.length > 1 && word[0].length < 45;
            if (box && (isSplit || box.height < 11 || box.left < 0 || box.right > innerWidth)) faults.push(word[0]);
        }
    }
    return faults;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("browser")
    names = (OLD_PANIC, "terraform-1.15.5-slow-apply.log", "opentofu-1.11.5-core-panic.log")
    with serving(stored(home, {"markup.log": MARKED_UP} | {name: log_text(name) for name in names}), home) as server:
        yield server


def run_of(store, name):
    return ask(store, "select run_id from run_overview where ends_with(path, ?)", name)[0][0]


def test_the_printed_address_opens_drawn_even_in_a_slow_browser(browser, server):
    with visiting(browser, server.address) as visit:
        page = visit.page
        expect(page.locator("#top_signatures .bar")).to_have_count(3)
        assert "token" not in page.url
        assert "import pipeline" not in page.inner_text("body")

        page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 10})
        page.get_by_label("Tool").select_option("opentofu")
        expect(page.get_by_text("(tool opentofu)")).to_be_visible()
        expect(page.locator("#top_signatures .bar")).to_have_count(1)
        page.get_by_label("Tool").select_option("all")
        expect(page.locator("#top_signatures .bar")).to_have_count(3)
        assert page.get_by_label("Tool").locator(":checked").text_content() == "all"
    assert visit.errors == []


def test_a_resource_type_leads_to_a_log_line(browser, server):
    with visiting(browser, server.address) as visit:
        page = visit.page
        page.get_by_role("link", name="Resources").click()
        page.locator("#work_by_type .line", has_text="time_sleep").first.locator(".tracks").click()
        address = page.locator("#slowest_visits tbody td").first.inner_text()
        page.locator("#slowest_visits tbody td").nth(2).click()
        expect(page.locator("tr.marked .log")).to_contain_text(f'vertex "{address}": starting visit')

        page.get_by_label("Find text").fill("VISIT COMPLETE")
        page.keyboard.press("Enter")
        expect(page.locator("td.log").first).to_contain_text("visit complete")
        page.locator("td.log").last.click()
        expect(page.get_by_label("Resource", exact=True)).to_have_value("")
        expect(page.locator("tr.marked .log")).to_contain_text(f'vertex "{address}": visit complete')
        expect(page.locator("tr.marked")).to_be_in_viewport()
        passed_on = page.url.removeprefix(server.address.partition("/etl/")[0])
    assert address in server.page(passed_on).select_one("tr.marked").text
    assert visit.errors == []


def test_the_crash_line_crosses_the_bars_that_it_ended(browser, server):
    with visiting(browser, server.at(f"/etl/run?run={run_of(server.store, OLD_PANIC)}"), color_scheme="dark") as visit:
        page, crossed = visit.page, []
        for row in page.locator("#timeline .leads").all():
            bar, crash = (
                row.locator(mark).last.evaluate("line => [line.x1, line.x2].map(x => x.baseVal.value)")
                for mark in (".bar", ".moment")
            )
            crossed += [row.locator(".label").inner_text().strip("✕◆ ").split()[0]] * (bar[0] < crash[0] < bar[1])
        listed = page.locator('#in_flight td[data-label="Resource"]').all_inner_texts()
        assert (
            sorted(crossed)
            == sorted(listed)
            == ["random_id.suffix", "random_string.suffix[0]", "random_string.suffix[1]"]
        )
        assert page.locator("h3").first.evaluate("title => getComputedStyle(title).color") == "rgb(255, 255, 255)"


def test_an_open_page_says_when_a_mark_has_outdated_it(browser, server, etl):
    with visiting(browser, server.address) as visit:
        ((panic,),) = ask(server.store, "select panic_id from panics where program = 'opentofu'")
        etl("mark", panic, "--fixed-in", "1.12.3", store=server.store)
        expect(visit.page.get_by_role("alert")).to_contain_text("out of date")
        visit.page.get_by_role("button", name="Show the new data").click()
        expect(visit.page.locator("#top_signatures").get_by_role("cell", name="1.12.3")).to_be_visible()
        expect(visit.page.get_by_role("alert")).to_be_hidden()


def test_a_notebook_follows_its_controls_after_several_runs_and_a_slow_reload(browser, server):
    book = nbformat.read(ROOT / "notebooks" / "1-crashes.ipynb", as_version=4)
    counting = "import ipywidgets\nprint('open widgets:', len(ipywidgets.widgets.widget._instances))"
    book.cells += map(nbformat.v4.new_code_cell, ['charts.query(db, "select message from panics")', counting])
    nbformat.write(book, server.home / "dashboards" / "1-crashes.ipynb")
    with visiting(browser, server.address, height=1600) as visit:
        page, counts = visit.page, set()
        page.get_by_role("link", name="Edit in JupyterLab").click()
        page.get_by_text("| Idle").wait_for()
        for turn in range(1, 4):
            page.get_by_role("menuitem", name="Run", exact=True).click()
            page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
            expect(page.locator(".jp-InputPrompt").last).to_have_text(f"[{3 * turn}]:")
            counts.add(page.locator(".jp-OutputArea").get_by_text("open widgets:").inner_text())
        assert len(counts) == 1
        assert MARKUP in page.locator('td[data-label="message"]').all_text_contents()
        with page.expect_response(lambda response: response.request.method == "PUT" and ".ipynb" in response.url):
            page.keyboard.press("Control+s")

        # A browser so slow that anywidget gives up on the first widget.
        page.add_init_script("""
            const {timeout} = AbortSignal;
            AbortSignal.timeout = (ms) => timeout.call(AbortSignal, ms === 2000 ? (window.isCalm ? 90000 : 0) : ms);
            const address = URL.createObjectURL;
            const endless = new Blob(["await new Promise(() => {})"], {type: "text/javascript"});
            URL.createObjectURL = (blob) => address(window.isCalm ? blob : endless);
        """)
        page.reload()
        expect(page.locator("#top_signatures .bar")).to_have_count(3)
        page.evaluate("window.isCalm = true")
        page.get_by_role("button", name="Start them").click()
        expect(page.get_by_role("button", name="Start them")).to_be_hidden()

        page.get_by_label("Provider").select_option("random")
        expect(page.locator("#top_signatures .bar")).to_have_count(2)
        page.locator("#top_signatures .line", has_text="idResource.Create").locator(".remark").click()
        expect(page.locator("#stack > section > pre")).to_have_text(MARKUP)
        assert page.locator(".etl img, .etl pre b, .etl mjx-container").count() == 0

        page.get_by_role("button", name="Back").click()
        page.get_by_label("Find signature").fill("CreateID")
        page.keyboard.press("Enter")
        expect(page.locator("#top_signatures .bar")).to_have_count(1)

        (server.home / "late.log").write_text(log_text("1.5.7-ui.jsonl"))
        pipeline.ingest(server.home / "late.log", store=server.store, jobs=1)
        expect(page.locator(".etl .alert")).to_contain_text("out of date")
        page.get_by_role("button", name="Back").click()
        expect(page.locator("#coverage")).to_contain_text("of 5 runs (provider random)")
        expect(page.locator(".etl .alert")).to_be_hidden()


def on_night(night, name):
    """A recorded log, as if it were of that day of March."""
    log = log_text(name)
    return log.replace(log[:10], f"2024-03-{night:02}")


@pytest.fixture(scope="module")
def stacks(browser, tmp_path_factory):
    """`db` takes 4.4 s a night, until one resource takes 3 s longer. `net` is quicker, and crashes at last."""
    home = tmp_path_factory.mktemp("stacks")
    nights = {
        "db": dict.fromkeys((11, 12, 13, 14), "1.9.8-before.log") | {15: "1.9.8-after.log"},
        "net": dict.fromkeys(range(1, 8), "opentofu-1.9.1-replace.log") | {8: "terraform-1.15.5-provider-panic.log"},
    }
    for stack, names in nights.items():
        logs = {f"{stack}-{night}.log": on_night(night, name) for night, name in names.items()}
        pipeline.ingest(write_logs(home / stack, logs), store=home / "store", jobs=1, labels={"stack": stack})
    with serving(home / "store", home) as server:
        yield server


def test_one_stack_of_a_series_is_judged_by_its_own_nights_and_the_slow_one_names_its_resource(browser, stacks):
    with visiting(browser, stacks.at("/etl/series")) as visit:
        page = visit.page
        expect(page.locator(".note")).to_contain_text("unrelated configurations")
        page.get_by_role("link", name="apply").first.click()
        page.get_by_label("Label", exact=True).select_option("stack=db")
        expect(page.locator(".rows .leads")).to_have_count(5)
        expect(page.locator(".note")).to_have_count(0)
        remarks = page.locator(".rows .leads .remark").all_inner_texts()
        assert remarks == ["6.4 s · slower, +45%", *["4.4 s"] * 4]

        page.locator(".rows .leads a").first.click()
        expect(page.locator("#slowdown")).to_contain_text("against a median of 4.4 s in 4 earlier runs")
        expect(page.locator("#slowdown tr", has_text="time_sleep.db")).to_contain_text(re.compile("1.0 s.*4.0 s"))
        page.get_by_role("link", name="All runs of its series").click()
        expect(page.locator(".rows .leads")).to_have_count(5)
    assert visit.errors == []


@pytest.mark.parametrize("choice", ["tool=terraform", "release=terraform+1.9.8"])
def test_no_run_is_called_slower_than_runs_that_a_filter_hides(stacks, choice):
    listed = stacks.page(f"/etl/series?{choice}")
    assert listed.select("tr.marked") == []
    series = stacks.follow(listed, "apply", "table")
    remarks = [remark.text for remark in series.select(".rows .leads .remark")]
    assert remarks[:5] == ["6.4 s · not compared", *["4.4 s · not compared"] * 4]
    assert "the filters hide half or more" in series.select_one(".note").text


def test_the_provider_filter_hides_a_median_too(stacks):
    assert cells(stacks.page("/etl/series?provider=random"), "", "Median before") == ["not compared"]


def test_the_first_day_shown_is_compared_with_the_days_before_it(stacks):
    assert cells(stacks.page("/etl/series?same=stack&since=2024-03-15&tool=terraform"), ".marked", "Change") == ["+45%"]


def test_a_run_that_is_opened_by_its_id_is_set_against_its_own_stack(stacks):
    steady, slow = (stacks.page(f"/etl/run?run={run_of(stacks.store, f'db-{night}.log')}") for night in (14, 15))
    assert steady.select("#slowdown") == []
    assert "+45%" in slow.select_one("#slowdown").text


def test_the_list_of_series_says_that_a_latest_run_crashed(browser, stacks):
    with visiting(browser, stacks.at("/etl/series?same=stack")) as visit:
        expect(visit.page.locator("tr", has_text="stack=net")).to_contain_text("crash")
        expect(visit.page.locator("tr.marked", has_text="stack=db")).to_contain_text("+45%")


def test_keys_change_a_date_or_a_menu_without_a_reload_until_enter(browser, stacks):
    with visiting(browser, stacks.at("/etl/runs?since=2024-03-01"), locale="en-US") as visit:
        page, opened = visit.page, []
        page.on("request", lambda request: request.is_navigation_request() and opened.append(request.url))
        page.get_by_label("From").focus()
        page.keyboard.type("03122024")
        page.keyboard.press("Enter")
        expect(page.locator("#coverage")).to_contain_text("4 of 13 runs (since 2024-03-12)")
        expect(page.get_by_label("From")).to_be_focused()
        page.get_by_label("Sort by").focus()
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_text("By size in resources")).to_be_visible()
        expect(page.get_by_label("Sort by")).to_be_focused()
        assert len(opened) == 2


def test_a_slow_visit_opens_at_its_line_and_the_time_tab_keeps_to_it(browser, stacks):
    with visiting(browser, stacks.at("/etl/type?type=time_sleep&walk=plan&label=stack%3Ddb"), height=600) as visit:
        page = visit.page
        address = page.locator("#slowest_visits td a").first.inner_text()
        page.locator("#slowest_visits td a").first.click()
        expect(page.locator("tr.marked:has(.log)")).to_be_in_viewport()
        page.get_by_role("link", name="Time", exact=True).click()
        expect(page.locator("#timeline h3")).to_have_text("Timeline of the plan phase")
        expect(page.get_by_label("Find resource")).to_have_value(address)


@pytest.fixture(scope="module")
def reports(etl, sample_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    etl("report", store=sample_store, cwd=folder)
    etl("report", "--run", run_of(sample_store, OLD_PANIC), "-o", "run.html", store=sample_store, cwd=folder)
    return folder / "report.html", folder / "run.html"


@pytest.mark.parametrize("width", [420, 850, 1200])
def test_reports_stay_readable_from_a_file_at_any_width(browser, reports, width):
    for report in reports:
        with visiting(browser, report.as_uri(), width) as visit:
            visit.page.evaluate("document.querySelectorAll('.fold').forEach(fold => fold.open = true)")
            assert visit.page.locator(".bar").count() > 5
            assert visit.page.evaluate(UNREADABLE) == []
            assert visit.page.evaluate("document.documentElement.scrollWidth") <= width
            assert "`" not in visit.page.inner_text("body")
        assert visit.errors == []
        assert str(SAMPLES) not in report.read_text("utf-8")


def test_a_signatures_row_in_the_report_opens_its_stack(browser, reports):
    with visiting(browser, reports[0].as_uri()) as visit:
        frame = visit.page.locator(".marked td", has_text="random.CreateID")
        expect(frame).to_be_hidden()
        visit.page.locator("tr", has_text="CreateID: makeslice").first.locator("td").nth(1).click()
        expect(frame).to_be_in_viewport()
        visit.page.reload()
        expect(frame).to_be_in_viewport()


def test_markup_in_a_log_stays_text_in_the_report(browser, etl, tmp_path):
    log = MARKED_UP.replace('"random_id.token"', r'"random_id.token[\"</script><b>\"]"')
    issues = [
        {"number": 1, "title": MARKUP, "url": "https://example.com/issues/1", "body": log},
        {"url": "javascript:ran=1", "body": log + "."},
    ]
    store = stored(tmp_path, {"issues.json": json.dumps(issues)})
    (run_id,), _ = ask(store, "select run_id from runs")
    for options in ([], ["--run", run_id]):
        etl("report", "-o", tmp_path / "report.html", *options, store=store)
        with visiting(browser, (tmp_path / "report.html").as_uri()) as visit:
            assert MARKUP in visit.page.locator("td").all_text_contents()
            assert visit.page.locator("img, b:not(.moment), a[href^=javascript]").count() == 0
            assert visit.page.evaluate("() => window.ran") is None
        assert visit.errors == []
