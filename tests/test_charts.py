"""The chart functions, on the sample logs and on variants of them."""

import json
import re
from datetime import date

import pytest
from bs4 import BeautifulSoup
from serving import cells
from support import log_text, stored

import pipeline
from pipeline import charts
from pipeline.charts import Filters, boards, markup

MODERN_PANIC = "terraform-1.15.5-provider-panic.log"
OLD_PANIC = "terraform-0.11.14-provider-panic.log"
CONSOLE_PANIC = "terraform-0.13.7-provider-panic-console.txt"
SLOW_APPLY = "terraform-1.15.5-slow-apply.log"


@pytest.fixture(scope="module")
def db(sample_store):
    with pipeline.connect(sample_store) as connection:
        yield connection


def run_of(db, name):
    return db.execute("select run_id from run_overview where ends_with(path, ?)", [name]).fetchone()[0]


def walk_of(db, name, walk):
    return next(row["walk_id"] for row in charts.run_walks(db, run_of(db, name)).rows if row["walk"] == walk)


def panic_of(db, name):
    return charts.run_crashes(db, run_of(db, name)).rows[0]["panic_id"]


def drawn(panel):
    return BeautifulSoup(panel._repr_html_(), "html.parser")


def page_at(db, address):
    return BeautifulSoup(markup.rendered(boards.draw(db, f"/etl/{address}", is_served=True)[1]), "html.parser")


def words(panel):
    """The texts that the drawn chart shows."""
    return [part.text for part in drawn(panel).select("figure :is(.label, .remark, .legend span, .scale span, b)")]


def overviews(db, filters):
    by_filters = (charts.top_signatures, charts.regressions, charts.eval_before_eof, charts.failures_by_provider)
    return [
        *(chart(db, filters) for chart in (*by_filters, charts.slow_rpcs)),
        *(chart(db, "apply", filters) for chart in (charts.work_by_type, charts.wait_beside_work)),
        *(charts.work_by_version(db, "apply", "random_string", filters, by) for by in ("core", "provider")),
    ]


def test_each_chart_is_valid_and_its_sql_gives_its_rows(db):
    filters = Filters("terraform", None, "random", date(2000, 1, 1), date(2100, 1, 1))
    run, walk, panic = run_of(db, MODERN_PANIC), walk_of(db, MODERN_PANIC, "apply"), panic_of(db, MODERN_PANIC)
    by_run = (charts.run_summary, charts.run_crashes, charts.run_walks, charts.run_plugins, charts.run_errors)
    panels = [
        *overviews(db, filters),
        *(
            chart(db, panic, filters)
            for chart in (charts.culprits, charts.signature_versions, charts.signature_reports)
        ),
        *(chart(db, panic) for chart in (charts.stack, charts.goroutine_buckets)),
        *(chart(db, run) for chart in by_run),
        *(chart(db, walk) for chart in (charts.timeline, charts.critical_path, charts.slowest_resources)),
        charts.log_lines(db, run, 100),
        charts.time_budget(db, run),
        charts.series_over_time(
            db, db.execute("select mode(series) from run_trends where duration_ms > 0").fetchone()[0]
        ),
        *(chart(db) for chart in (charts.crash_trends, charts.top_errors, charts.api_time, charts.throttling)),
    ]
    assert [panel.title for panel in panels if not panel.rows] == ["Regressions"]
    for panel in panels:
        assert charts.query(db, panel.sql).rows == panel.rows, panel.title
        assert panel.chart is None or panel.chart.to_dict(validate=True)


def test_shown_sql_runs_on_the_command_line(db, etl, sample_store):
    sql = charts.eval_before_eof(db, Filters(version="0.12.31", tool="terraform")).sql
    rows = json.loads(etl("sql", sql, "--format", "json", store=sample_store).stdout)
    assert [(row["eval_node"], row["failures"]) for row in rows] == [("EvalApply", 1)]
    assert charts.query(db, charts.eval_before_eof(db, Filters(provider="it's $tool")).sql).note == "No rows match."


@pytest.mark.parametrize(
    ("chart", "view", "columns"),
    [
        (charts.api_time, "api_latency", "service, operation, attempts, throttled, backoff_ms"),
        (charts.top_errors, "error_signatures", "signature, reports, runs"),
        (charts.top_signatures, "crash_signatures", "signature, program, reports, runs, first_version, last_version"),
        (charts.eval_before_eof, "eval_before_eof", "eval_node, operation, failures, runs, share"),
    ],
)
def test_unfiltered_charts_agree_with_the_views(db, chart, view, columns):
    rows = [tuple(row[column] for column in columns.split(", ")) for row in chart(db).rows]
    assert rows == db.sql(f"select {columns} from {view}").fetchall()


@pytest.mark.parametrize(
    ("filters", "programs"),
    [
        (Filters(tool="opentofu"), ["opentofu"]),
        (Filters(tool="terraform", version="1.5.7"), ["terraform"]),
        (Filters(provider="random"), ["terraform-provider-random"] * 3),
        (Filters(provider="hashicorp/random"), ["terraform-provider-random"] * 3),
        (Filters(provider="terraform-provider-random"), ["terraform-provider-random"] * 3),
        (Filters(provider="null"), []),  # It was in runs that crashed, and did not crash.
    ],
)
def test_filters_choose_crashes(db, filters, programs):
    assert [row["program"] for row in charts.top_signatures(db, filters).rows] == programs


def test_dates_include_both_ends_and_admit_to_leaving_undated_runs_out(tmp_path):
    log = log_text(MODERN_PANIC)
    logs = {f"{day}.log": log.replace(log[:10], day) for day in ("2024-03-01", "2024-03-02", "2024-03-03")}
    logs["undated.txt"] = (
        "Terraform v1.5.7\nnull_resource.a: Creating...\nnull_resource.a: Creation complete after 2s\n"
    )
    with pipeline.connect(stored(tmp_path, logs)) as db:
        filters = Filters(since=date(2024, 3, 2), until=date(2024, 3, 3))
        (signature,) = charts.top_signatures(db, filters).rows
        assert signature["trend"] == [{"day": filters.since, "reports": 1}, {"day": filters.until, "reports": 1}]
        assert re.match("2 of 4 runs.* 1 undated run", charts.coverage(db, filters).caption)


def test_nothing_to_show_gives_a_note(db, empty_store):
    with pipeline.connect(empty_store) as empty:
        assert "etl ingest" in charts.coverage(empty).note
        assert "etl ingest" in charts.query(empty, "run_overview").note
        panels = overviews(empty, Filters()) + overviews(db, Filters(provider="azurerm"))
    assert all(panel.note and panel.chart is None for panel in panels)
    assert "No run matches provider azurerm" in charts.coverage(db, Filters(provider="azurerm")).note


def test_a_signature_leads_to_its_stack_culprit_and_reports(db):
    panic = panic_of(db, OLD_PANIC)
    assert any(row["function"].endswith("generateRandomBytes") for row in charts.stack(db, panic).rows)
    culprits = [(row["role"], row["resource_type"], row["crashes"]) for row in charts.culprits(db, panic).rows]
    assert culprits == [("culprit", "random_string", 2)]
    assert {row["file"] for row in charts.signature_reports(db, panic).rows} == {OLD_PANIC, CONSOLE_PANIC}


def test_a_marked_signature_shows_its_issue_its_fix_and_its_regression(etl, tmp_path):
    issue = "https://example.com/issues/12"
    store = stored(tmp_path, {name: log_text(name) for name in (OLD_PANIC, CONSOLE_PANIC)})
    with pipeline.connect(store) as db:
        panic = panic_of(db, OLD_PANIC)
    etl("mark", panic, "--issue", issue, "--fixed-in", "2.1.0", store=store)
    with pipeline.connect(store) as db:
        signatures = charts.top_signatures(db).html()
        assert f'href="{issue}"' in signatures
        assert ">2.1.0<" in signatures
        assert [row["program_version"] for row in charts.regressions(db).rows] == ["2.2.1"]
        assert charts.regressions(db, Filters("terraform", "0.11.14")).rows == []


def test_versions_are_in_release_order_within_each_tool(tmp_path):
    log = log_text(SLOW_APPLY)
    logs = {f"{version}.log": log.replace("1.15.5", version) for version in ("1.10.0", "1.9.0", "1.10.0-rc1")}
    logs["tofu.log"] = log.replace("Terraform version: 1.15.5", "OpenTofu version: 1.9.5")
    with pipeline.connect(stored(tmp_path, logs)) as db:
        labels = [word for word in words(charts.work_by_version(db, "apply", "time_sleep")) if "create" in word]
    releases = ["terraform 1.9.0", "terraform 1.10.0-rc1", "terraform 1.10.0", "opentofu 1.9.5"]
    assert labels == [f"create · {release}" for release in releases]


def test_a_provider_is_found_under_a_longer_name_than_its_prefix(tmp_path):
    log = log_text(SLOW_APPLY).replace("provider-time", "provider-time-beta").replace("/time", "/time-beta")
    with pipeline.connect(stored(tmp_path, {"beta.log": log})) as db:
        (row,) = charts.work_by_version(db, "apply", "time_sleep", Filters(provider="time-beta"), "provider").rows
    assert (row["program"], row["version"], row["timed"]) == ("time-beta", "0.13.1", 4)


def test_work_leaves_out_the_wait_and_other_walks(db):
    filters = Filters("terraform", "1.15.5", "time")
    (applied,) = charts.work_by_type(db, "apply", filters).rows
    (planned,) = charts.work_by_type(db, "plan", filters).rows
    (both,) = charts.wait_beside_work(db, "apply", filters).rows
    assert applied["timed"] == 4
    assert 1000 <= applied["min_ms"] <= applied["max_ms"] < 1100
    assert planned["max_ms"] < 100
    assert both["p50_wait_ms"] > 900
    with pytest.raises(pipeline.EtlError, match="Name a walk"):
        charts.work_by_type(db, None)


def test_a_whole_second_clock_has_its_own_rows_and_no_false_precision(db):
    panel = charts.work_by_type(db, "plan", Filters(provider="random"))
    times = {row["resolution_ms"]: row["p50_ms"] for row in panel.rows if row["resource_type"] == "random_id"}
    assert times[1000] == 0 < times[1] < 100
    assert {"random_id · create · 1 s clock", "<1 s · n=1", f"{times[1]:.0f} ms · n=1"} <= set(words(panel))


def test_upper_bounds_are_neither_percentiles_nor_points(db):
    walk, bounds = db.execute("select walk, count(*) from resource_timings where is_upper_bound group by 1").fetchone()
    panel = charts.work_by_type(db, walk, Filters("terraform", "0.11.14"))
    assert sum(row["untimed"] for row in panel.rows) == bounds
    points = drawn(panel).select("svg :is(circle, text)")
    assert len(points) == sum(row["timed"] > 0 for row in panel.rows) < len(panel.rows)
    assert "upper bound" in words(charts.timeline(db, walk_of(db, OLD_PANIC, walk)))


def test_the_timeline_shows_the_critical_path_the_failures_and_the_crash(db):
    walk = walk_of(db, MODERN_PANIC, "apply")
    expected = {"random: panic", "✕ random_id.token · create", "✕ ◆ random_string.token[1] · create", "failed"}
    assert expected <= set(words(charts.timeline(db, walk)))
    (culprit,) = charts.timeline(db, walk, containing="RANDOM_ID").rows
    (crash,) = charts.run_crashes(db, run_of(db, MODERN_PANIC)).rows
    assert culprit["offset_ms"] <= crash["offset_ms"] <= culprit["offset_ms"] + culprit["duration_ms"]
    assert "random: panic" not in words(charts.timeline(db, walk_of(db, MODERN_PANIC, "plan")))


def test_visits_without_a_start_are_not_drawn_at_zero(db):
    panel = charts.timeline(db, walk_of(db, CONSOLE_PANIC, "apply"))
    assert panel.chart is None
    assert "cannot be placed" in panel.note


def test_a_timeline_of_2000_resources_draws_all_and_names_the_slowest(tmp_path):
    def line(ms, text):
        return f"2024-03-01T10:00:{ms / 1000:06.3f}Z {text}\n"

    log = line(0, "[INFO]  Terraform version: 1.9.0") + line(0, "[DEBUG] Starting graph walk: walkApply")
    at = 0
    for n in range(2000):
        vertex = f'[TRACE] vertex "null_resource.a[{n}]"'
        log += line(at, f"{vertex}: starting visit (*terraform.NodeApplyableResourceInstance)")
        log += line(at, f"{vertex}: belongs to")
        at += 900 if n == 1234 else 10
        log += line(at, f"{vertex}: visit complete")
    with pipeline.connect(stored(tmp_path, {"large.log": log})) as db:
        panel = charts.timeline(db, walk_of(db, "large.log", "apply"))
    names = [word for word in words(panel) if "null_resource" in word]
    assert len(names) == 40
    assert "null_resource.a[1234]" in names
    assert len(drawn(panel).select(".plot .bar")) >= 2000


def test_a_signature_is_found_by_a_pasted_message_or_frame(db):
    trace = log_text(MODERN_PANIC).partition("panic: ")[2].splitlines()
    first = next(n for n, line in enumerate(trace) if "goroutine " in line) + 1
    for line in (f"panic: {trace[0]}", *trace[first : first + 6]):
        found = [row["signature"] for row in charts.top_signatures(db, containing=line).rows]
        assert any("idResource.Create" in signature for signature in found), line
    assert {row["program"] for row in charts.top_signatures(db, containing="no such frame").rows} == set()


def test_an_error_is_found_under_the_provider_that_its_record_names(tmp_path):
    log = "2024-03-01T10:00:00.000Z [INFO]  Terraform version: 1.9.0\n"
    log += "2024-03-01T10:00:01.000Z [ERROR] sdk.proto: Response contains error diagnostic: tf_rpc=ConfigureProvider "
    log += (
        'tf_provider_addr=registry.terraform.io/acme/cloud diagnostic_severity=ERROR diagnostic_summary="No region"\n'
    )
    with pipeline.connect(stored(tmp_path, {"error.log": log})) as db:
        assert db.execute("select failed_program from errors").fetchall() == [("terraform-provider-cloud",)]
        assert [row["reports"] for row in charts.top_errors(db, Filters(provider="cloud")).rows] == [1]
        assert charts.top_errors(db, Filters(provider="aws")).rows == []
        assert charts.coverage(db, Filters(provider="cloud")).rows
        assert [option.text for option in page_at(db, "errors").select("[name=provider] option")] == ["all", "cloud"]


def test_a_part_of_a_log_gives_a_least_length_and_is_not_called_faster(tmp_path):
    log = log_text(SLOW_APPLY)
    nights = {f"{day}.log": log.replace(log[:10], f"2024-03-0{day}") for day in range(1, 6)}
    nights["5.log"] = nights["5.log"][: nights["5.log"].index("\n", log.index("applying the planned Create change"))]
    nights["excerpt.log"] = "".join(log.splitlines(keepends=True)[-300:])
    with pipeline.connect(stored(tmp_path, nights)) as db:
        (cut,) = (row for row in page_at(db, "series").select("tbody tr") if "2024-03-05" in row.text)
        assert cells(cut, "", "It took")[0].startswith("at least ")
        assert "%" not in cut.text
        run = page_at(db, f"run?run={run_of(db, 'excerpt.log')}")
        (length,) = cells(run, "", "Length")
        assert length.startswith("at least ")
        assert f"The run took {length}." in run.text
        assert cells(page_at(db, "runs?find=excerpt.log"), "", "Length") == [length]


def test_a_series_warns_of_unrelated_runs_behind_any_of_its_medians(tmp_path):
    names = ["opentofu-1.9.1-replace.log"] * 3 + ["1.9.8-before.log"] * 21
    logs = {
        f"{day}.log": log_text(name).replace(log_text(name)[:10], f"2024-03-{day:02}")
        for day, name in enumerate(names, 1)
    }
    with pipeline.connect(stored(tmp_path, logs)) as db:
        ((series,),) = db.sql("select distinct series from run_trends").fetchall()
        assert "unrelated configurations" in charts.series_over_time(db, series).note


def test_an_issue_and_its_comment_are_one_report(tmp_path):
    url, log = "https://github.com/example/terraform-provider-random/issues/7", log_text(CONSOLE_PANIC)
    comment = {"body": log, "createdAt": "2024-06-10T08:00:00Z", "url": f"{url}#issuecomment-1"}
    issue = {"number": 7, "url": url, "body": log, "createdAt": "2021-01-05T08:00:00Z", "comments": [comment]}
    with pipeline.connect(stored(tmp_path, {"issues.json": json.dumps([issue])})) as db:
        (signature,) = charts.top_signatures(db).rows
        assert (signature["reports"], signature["runs"]) == (1, 2)
        assert charts.signature_reports(db, signature["panic_id"]).caption.startswith("1 report ")


def test_a_query_says_when_the_store_has_changed_under_it(tmp_path):
    store = stored(tmp_path, {CONSOLE_PANIC: log_text(CONSOLE_PANIC)})
    with pipeline.connect(store) as db:
        assert charts.query(db, "from runs").note == ""
        stored(tmp_path, {"later.txt": log_text("1.9.8-panic-console.txt")})
        assert "The store has changed" in charts.query(db, "from runs").html()


def test_a_query_cannot_write_and_its_mistakes_are_notes(db, tmp_path):
    assert "only" in charts.query(db, f"copy runs to '{tmp_path / 'runs.csv'}'").note.lower()
    assert list(tmp_path.iterdir()) == []
    assert "no_such_view" in charts.query(db, "from no_such_view").note
    assert charts.query(db, "from range(5)", limit=3).caption.startswith("The first 3 rows")


def test_a_charts_altair_form_draws_the_same_words_and_can_be_restyled(db):
    walk = walk_of(db, MODERN_PANIC, "apply")
    for panel, word in ((charts.timeline(db, walk), "random: panic"), (charts.work_by_type(db, "apply"), "1 s")):
        mine = charts.Panel("Mine", chart=panel.chart.properties(title="Restyled"))
        assert {word, "Restyled", *words(panel)} - {""} <= {text.text for text in drawn(mine).select("svg text")}


def test_bars_with_one_signature_are_told_apart_and_dates_have_a_year(db):
    labels = [label.text for label in drawn(charts.top_signatures(db)).select(".label") if label.text]
    assert len(set(labels)) == len(labels) > 4
    days = drawn(charts.top_signatures(db)).select(".scale")[1].select("span")
    assert len(days) > 1
    assert all(re.search(r"\b20\d\d\b", day.text) for day in days)


def test_a_provider_that_did_not_die_does_not_speak_for_the_others(db):
    for chart in (charts.eval_before_eof, charts.failures_by_provider):
        assert re.match(
            "The provider null did not die.* \\d+ deaths of other", chart(db, Filters(provider="null")).note
        )


def test_a_crash_that_a_json_stream_reports_late_is_placed_at_the_visit_that_it_ended(tmp_path):
    def record(second, kind, message, **fields):
        at = f"2024-03-01T10:00:{second:09.6f}Z"
        envelope = {"@level": "info", "@message": message, "@module": "terraform.ui", "@timestamp": at, "type": kind}
        return json.dumps(envelope | fields) + "\n"

    said = {
        "apply_start": "Creating...",
        "apply_errored": "Creation errored after 1s",
        "apply_complete": "Creation complete after 8s [id=b]",
    }

    def hook(second, kind, address):
        resource = {"addr": address, "resource_type": address.split(".")[0]}
        return record(second, kind, f"{address}: {said[kind]}", hook={"resource": resource, "action": "create"})

    detail = (
        "The plugin encountered an error, and failed to respond to the plugin.(*GRPCProvider).ApplyResourceChange call."
    )
    error = {"severity": "error", "summary": "Plugin did not respond", "detail": detail, "address": "random_id.a"}
    log = record(0, "version", "Terraform 1.9.0", terraform="1.9.0", ui="1.2")
    log += record(0.5, "change_summary", "Plan: 2 to add, 0 to change, 0 to destroy.", changes={"operation": "plan"})
    log += hook(1, "apply_start", "time_sleep.b") + hook(2, "apply_start", "random_id.a")
    log += hook(2.5, "apply_errored", "random_id.a") + hook(9, "apply_complete", "time_sleep.b")
    log += record(9.1, "diagnostic", "Error: Plugin did not respond", diagnostic=error)
    with pipeline.connect(stored(tmp_path, {"ui.jsonl": log})) as db:
        (row,) = (
            row
            for row in drawn(charts.timeline(db, walk_of(db, "ui.jsonl", "apply"))).select(".line")
            if "random_id" in row.text
        )
    start, crash, end = (
        float(row.select_one(kind)[x][:-1]) for kind, x in ((".bar", "x1"), (".moment", "x1"), (".bar", "x2"))
    )
    assert start < crash < end < 25


def test_the_visit_that_failed_after_longest_comes_first(tmp_path):
    def line(minute, vertex, text):
        return f'2024-03-01T10:{minute:02}:00.000Z [TRACE] vertex "{vertex}": {text}\n'

    address = "module.platform.module.databases.module.reporting.aws_db_instance.replica_in_the_second_region"
    log = "2024-03-01T10:00:00.000Z [INFO]  Terraform version: 1.9.0\n"
    log += '2024-03-01T10:00:00.000Z [INFO]  CLI args: []string{"terraform", "apply"}\n'
    log += "2024-03-01T10:00:00.000Z [DEBUG] Starting graph walk: walkApply\n"
    for vertex in (address, "aws_vpc.main"):
        log += line(0, vertex, "starting visit (*terraform.NodeApplyableResourceInstance)") + line(
            0, vertex, "belongs to"
        )
    log += line(2, "aws_vpc.main", "visit complete")
    log += f'2024-03-01T10:24:00.000Z [ERROR] vertex "{address}" error: timeout while waiting\n'
    log += line(24, address, "visit complete, with errors")
    with pipeline.connect(stored(tmp_path, {"failed.log": log})) as db:
        walk = walk_of(db, "failed.log", "apply")
        slowest, types = charts.slowest_resources(db, walk), charts.work_by_type(db, "apply")
        assert f"✕ {address}" in words(charts.timeline(db, walk))
    assert [cell.text for cell in drawn(slowest).select("tbody tr")[0]][:2] == [address, "at least 24 min, failed"]
    assert words(types)[2:4] == ["aws_db_instance", "at least 24 min, failed"]


def test_the_console_gives_a_failed_visit_its_lower_bound(tmp_path):
    log = """aws_vpc.main: Creating...
aws_eks_node_group.main: Creating...
aws_vpc.main: Creation complete after 2m5s [id=vpc-1]
aws_eks_node_group.main: Still creating... [24m10s elapsed]

Error: waiting for EKS Node Group: CREATE_FAILED

  with aws_eks_node_group.main,
"""
    with pipeline.connect(stored(tmp_path, {"console.txt": log})) as db:
        shown = words(charts.work_by_type(db, "apply"))
    assert shown[2:4] == ["aws_eks_node_group · create · 1 s clock", "at least 24 min 10 s, failed"]
