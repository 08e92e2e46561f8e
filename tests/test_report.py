"""`etl report`."""

import json
import re

import pytest
from bs4 import BeautifulSoup
from support import ask, log_text, said, stored

import pipeline
from pipeline.charts import boards, markup


def test_filters_narrow_the_overview(etl, sample_store):
    page = etl("report", "-o", "-", "--tool", "opentofu", "--version", "v1.11.5", store=sample_store).stdout
    assert " runs (tool opentofu, version 1.11.5)" in page
    assert "decodeRequiredProvidersBlock" in page
    assert "makeslice" not in page


def read(etl, store, *options):
    page = BeautifulSoup(etl("report", "-o", "-", *options, store=store).stdout, "html.parser")
    return page.select_one(".etl")


def test_the_overview_opens_with_its_findings(etl, sample_store):
    opening = read(etl, sample_store).select_one("section").text
    ((signature,),) = ask(sample_store, "select signature from crash_signatures limit 1")
    assert f"The most reported crash is {signature}" in opening
    ((deaths, applying),) = ask(
        sample_store, "select count(*), count(*) filter (operation = 'apply') from provider_failures"
    )
    assert f"Of {deaths} provider deaths, {applying} came during apply" in opening
    assert re.search(r"Route 53 throttled \d+ of \d+ attempts", opening)


def test_a_run_opens_in_the_words_of_triage_and_profile(etl, sample_store):
    ((run_id,),) = ask(sample_store, "select run_id from runs where version = '0.12.31'")
    printed = " ".join(
        (etl("show", run_id, store=sample_store).stdout + etl("profile", run_id, store=sample_store).stdout).split()
    )
    sentences = [line.text for line in read(etl, sample_store, "--run", run_id).select_one("section").select("p, li")]
    assert "panicked" in sentences[0]
    assert any(sentence.startswith("The run took") for sentence in sentences)
    assert "Is it known?" in sentences
    printed = printed.replace("https://", "").replace("`", "")
    assert [sentence for sentence in sentences if sentence not in printed] == []


def test_a_failed_run_shows_its_error_first(etl, tmp_path):
    log = "aws_vpc.main: Creating...\n\nError: creating EC2 VPC: VpcLimitExceeded\n\n  with aws_vpc.main,\n"
    store = stored(tmp_path, {"failed.txt": log})
    ((run_id,),) = ask(store, "select run_id from runs")
    assert "VpcLimitExceeded" in read(etl, store, "--run", run_id).select_one("section").text


def test_a_crash_in_a_comment_goes_by_the_comments_date_and_labels_narrow_it(etl, tmp_path):
    url = "https://github.com/example/terraform-provider-random/issues/7"
    trace = re.sub(r"(?m)^\d{4}.*?_x4: ", "", log_text("terraform-0.13.7-provider-panic-console.txt"))
    comment = {"body": trace, "createdAt": "2024-06-10T08:00:00Z", "url": f"{url}#issuecomment-1"}
    issue = {"number": 7, "url": url, "body": "It fails.", "createdAt": "2021-01-05T08:00:00Z", "comments": [comment]}
    store = stored(tmp_path, {"issues.json": json.dumps([issue])})
    etl("ingest", tmp_path / "logs", "--label", "team=core", store=store)
    found = ["--since", "2024-06-01", "--provider", "hashicorp/random", "--label", "team=core"]
    assert "generateRandomBytes" in read(etl, store, *found).text
    for options in (["--until", "2024-05-31"], ["--label", "team=web"], ["--workspace", "prod"]):
        assert "No run matches" in read(etl, store, *options).text


def _on_day(log, day):
    return re.sub(r"\d{4}([-/])\d\d[-/]\d\d", lambda date: day.replace("-", date[1]), log)


def test_the_latest_regression_and_a_rising_crash_come_first(etl, tmp_path):
    trace = log_text("terraform-0.13.7-provider-panic-console.txt")
    seen = [("aOld", "2022-06-01"), ("zCurrent", "2024-06-01"), ("rising", "2024-01-01")]
    seen += [("rising", "2024-06-02")] * 3 + [(f"once{letter}", "2024-06-03") for letter in "ABCDEFGHIJKLM"]
    issues = [
        {
            "number": n,
            "url": f"https://github.com/example/terraform-provider-random/issues/{n}",
            "createdAt": f"{day}T08:00:00Z",
            "body": _on_day(trace, day).replace("generateRandomBytes", function) + "\n" * n,
        }
        for n, (function, day) in enumerate(seen, 1)
    ]
    store = stored(tmp_path, {"issues.json": json.dumps(issues)})
    for (panic,) in ask(store, "select panic_id from panics where signature similar to '(aOld|zCurrent).*'"):
        said("mark", panic, "--fixed-in", "2.0.0", "--store", store)
    report = read(etl, store)
    assert re.match("zCurrent.* came back .* 2024-06-01", report.select_one("section li").text)
    trends = report.find("h3", string="New, rising or back").parent
    assert [cell.text for cell in trends.select('td[data-label="Trend"]')] == ["regressed", "rising", *["new"] * 13]
    with pipeline.connect(store) as db:
        _, page = boards.draw(db, f"/etl/signature?panic={panic}", is_served=True)
    assert "It has regressed" in markup.rendered(page)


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
