"""The pages that `etl dashboard` serves, and where their links lead."""

import re

import pytest
from serving import cells, serving
from support import SAMPLES, ask, log_text, write_logs

import pipeline

SLOW_APPLY = "terraform-1.15.5-slow-apply.log"
MODULES = "1.9.8-modules.log"
CONSOLE_PANIC = "terraform-0.13.7-provider-panic-console.txt"
CORE_PANIC = "opentofu-1.11.5-core-panic-in-walk.log"
PLANS = ("terraform-1.15.5-plain.log", "terraform-1.15.5-colour.log", "terraform-0.11.14-colour.log")


def _plan(day, seconds):
    lines = [
        (0, "[INFO]  Terraform version: 1.9.8"),
        (0, '[INFO]  CLI args: []string{"terraform", "plan"}'),
        (1, '[TRACE] backend/local: requesting state manager for workspace "prod"'),
        (2, "[DEBUG] Starting graph walk: walkPlan"),
        (2, '[TRACE] vertex "aws_vpc.main": starting visit (*terraform.NodePlannableResourceInstance)'),
        (seconds, '[TRACE] vertex "aws_vpc.main": visit complete'),
    ]
    return "".join(f"2024-03-{day:02}T02:00:{second:02}.000Z {text}\n" for second, text in lines)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("boards")
    trace = log_text(CONSOLE_PANIC)
    logs = {name: log_text(name) for name in (MODULES, CORE_PANIC, *PLANS)}
    logs |= {f"cut-{n}.txt": trace[: trace.index("helper/schema.(*Resource)")] + "\n" * n for n in range(1, 9)}
    logs |= {f"other-{n}.txt": trace.replace("generateRandomBytes", f"makeSecret{chr(97 + n)}") for n in range(24)}
    pipeline.ingest([SAMPLES, write_logs(home / "logs", logs)], store=home / "store", jobs=1)
    for day, seconds in enumerate((20, 21, 19, 20, 50), 1):
        nightly = write_logs(home / "nightly", {f"night-{day}.log": _plan(day, seconds)}) / f"night-{day}.log"
        pipeline.ingest(nightly, store=home / "store", jobs=1, labels={"stack": "net", "night": str(day)})
    with serving(home / "store", home) as server:
        yield server


def run_page(server, name, choices=""):
    ((run_id,),) = ask(server.store, "select run_id from run_overview where ends_with(path, ?)", name)
    return server.page(f"/etl/run?run={run_id[:8]}{choices}")


def test_every_kind_of_page_draws_and_can_be_reached_from_the_first(server):
    waiting, seen = ["/etl/crashes"], set()
    while waiting:
        address = waiting.pop()
        kind = (address.partition("?")[0], *re.findall("tab=\\w+|resource=", address))
        if kind not in seen:
            seen.add(kind)
            page = server.page(address)
            assert "could not be drawn" not in page.text, address
            assert not any("`" in words.text for words in page.select("p")), address
            own_words = " ".join(part.text for part in page.select("h3, th, label, .caption, .note, .legend, .scale"))
            assert not re.search(r"(?i)\b(walk|visit|vertex)", own_words), address
            waiting += [link["href"] for link in page.select("a[href^='/etl/']")]
    boards = {"crashes", "signature", "deaths", "death", "resources", "type", "calls", "rpc", "runs", "run"}
    boards |= {"series", "one-series", "errors", "error", "operation", "changes", "warning"}
    assert {kind[0].removeprefix("/etl/") for kind in seen} >= boards


def test_every_signature_can_be_reached_or_found(server):
    ((count,),) = ask(server.store, "select count(*) from crash_signatures")
    first = server.page("/etl/crashes")
    assert len(cells(first, "#top_signatures", "Signature")) < count
    assert len(cells(server.follow(first, "Show more"), "#top_signatures", "Signature")) == count
    assert cells(server.page("/etl/crashes?find=secretx+RANDOM"), "", "Signature") == [
        "makeSecretx: makeslice: len out of range"
    ]


def test_a_signature_shows_the_fullest_stack_of_the_version_that_was_clicked(server):
    signature = server.follow(server.page("/etl/crashes"), "generateRandomBytes")
    for version, name in (("2.2.1", CONSOLE_PANIC), ("2.0.0", "terraform-0.11.14-provider-panic.log")):
        page = server.follow(signature, version, "#signature_versions")
        assert page.select_one("#stack h3").text.endswith(version)
        assert cells(page, "#signature_runs .marked", "File") == [name]
    assert name in server.follow(page, "-r", "#signature_runs .marked").select_one("#run_summary").text


def test_a_death_leads_to_its_line(server):
    deaths = server.follow(server.page("/etl/deaths"), "time", "#failures_by_provider")
    assert cells(deaths, "", "Cause") == ["killed"]
    assert "signal: killed" in server.follow(deaths, "-r", "table").select_one(".marked .log").text


def test_filters_go_along_and_a_version_of_another_tool_is_dropped(server):
    page = server.follow(server.page("/etl/crashes?tool=opentofu&release=terraform+1.5.7"), "Runs", "header")
    assert cells(page, "", "Command") == ["opentofu 1.11.5 apply"] * 2
    assert [option.text for option in page.select("[name=release] option")] == ["all", "opentofu 1.11.5"]
    assert "No run matches until 2001-01-01" in server.page("/etl/resources?until=2001-01-01").text


def test_latency_follows_the_walk_and_the_provider(server):
    page = server.page("/etl/resources?walk=plan&provider=time")
    assert {label.text.split()[0] for label in page.select(".label a")} == {"time_sleep"}
    assert "time_sleep across provider versions: plan phase" in server.follow(page, "time_sleep").text


@pytest.mark.parametrize(
    ("order", "column"), [("length", "duration_ms"), ("resources", "resources"), ("date", "started_at")]
)
def test_runs_are_sorted(server, order, column):
    values = dict(ask(server.store, f"select run_id, {column} from run_overview"))
    listed = [values[run] for run in cells(server.page(f"/etl/runs?order={order}"), "", "Run") if values[run]]
    assert listed == sorted(listed, reverse=True) != sorted(listed)


@pytest.mark.parametrize(
    ("words", "files"),
    [
        ("Terraform+0.12.31+crash", ["terraform-0.12.31-provider-panic.log"]),
        ("random_id.token", ["terraform-1.15.5-provider-panic.log"]),
        ("night=4+prod", ["night-4.log · prod · night=4, stack=net"]),
        ("nonesuch", []),
    ],
)
def test_runs_are_found_by_any_words_by_label_and_by_resource(server, words, files):
    assert cells(server.page(f"/etl/runs?find={words}"), "", "From") == files


def test_a_resource_has_its_own_lines_and_not_those_of_a_longer_address(server):
    addresses = [address for (address,) in ask(server.store, "select distinct address from resource_timings")]
    address = min(one for one in addresses if '"' in one and one.startswith("module.") and "time_sleep" in one)
    lines = cells(run_page(server, MODULES, f"&tab=log&resource={address}&find=vertex"), "", "Text")
    assert any("visit complete" in line for line in lines)
    assert all(address in line.replace('\\"', '"') for line in lines)
    suffix = address[address.index("time_sleep") :]
    assert cells(run_page(server, MODULES, f"&tab=log&resource={suffix}&find=module."), "", "Text") == []


def test_a_resource_has_the_providers_lines_about_its_calls(server):
    page = run_page(server, "terraform-1.15.5-provider-panic.log", "&tab=log&resource=random_id.token&find=tf_req_id")
    assert {kind for line in cells(page, "", "Text") for kind in re.findall(r"tf_resource_type=(\w+)", line)} == {
        "random_id"
    }


def test_the_log_is_paged_and_narrowed_by_level_and_process(server):
    page, numbers = run_page(server, SLOW_APPLY, "&tab=log&level=DEBUG&process=core"), []
    while True:
        numbers += map(int, cells(page, "", "Line"))
        if not page.find("a", string="Later"):
            break
        page = server.follow(page, "Later")
    query = """select line_no from lines join sources using (source_id)
        where ends_with(path, ?) and level <> 'TRACE' and process = 'core' order by line_no"""
    expected = [line_no for (line_no,) in ask(server.store, query, SLOW_APPLY)]
    assert [number for number in numbers if number in expected] == expected
    assert len(expected) > 100
    assert not any("[TRACE]" in text for text in cells(page, "", "Text"))


@pytest.mark.parametrize(("choice", "runs"), [("workspace=prod", 5), ("label=stack%3Dnet", 5), ("label=night%3D2", 1)])
def test_a_workspace_or_a_label_narrows_the_runs(server, choice, runs):
    page = server.page(f"/etl/runs?{choice}")
    assert len(cells(page, "", "Run")) == runs
    assert len(page.select(f"[name={choice.partition('=')[0]}] option")) > 2


def test_a_series_shows_its_slow_night_and_leads_to_that_runs_budget(server):
    listed = server.page("/etl/series?same=stack&workspace=prod")
    assert cells(listed, ".marked", "Change") == ["+150%"]
    series = server.follow(listed, "stack=net", "table")
    heights = [float(dot["cy"].rstrip("%")) for dot in series.select(".plot circle")]
    assert heights[4] < heights[1] < heights[0] == heights[3] < heights[2]
    budget = server.follow(series, "2024-03-05", ".rows").select_one("#time_budget")
    assert re.search(r"plan\s*48.0 s · 96%", budget.text)


def test_an_error_leads_to_its_line(server):
    runs = server.follow(server.page("/etl/errors?provider=time"), "transport is closing")
    assert cells(runs, "", "File") == ["terraform-0.13.7-provider-killed.log"] * len(cells(runs, "", "Run"))
    assert "transport is closing" in server.follow(runs, "-r", "table").select_one(".marked .log").text


def test_a_throttled_operation_leads_to_its_run_its_attempts_and_their_lines(server):
    ((count,),) = ask(server.store, "select count(*) from api_calls where operation = 'ListResourceRecordSets'")
    runs = server.follow(server.page("/etl/calls"), "ListResourceRecordSets", "#api_time")
    assert cells(runs, "", "Attempts") == [str(count)]
    attempts = server.follow(runs, "-r", "table")
    assert set(cells(attempts, "#api_attempts", "Operation")) == {"Route 53 · ListResourceRecordSets"}
    assert "HTTP Request Sent" in server.follow(attempts, "", "#api_attempts .marked").select_one(".marked .log").text


def test_a_resource_has_its_api_calls_and_their_whole_records(server):
    query = """select address, api_calls.line_no from api_calls join vertices using (vertex_id)
        where address like '%record%' and response_line_no is not null order by all limit 1"""
    ((address, line_no),) = ask(server.store, query)
    page = run_page(server, "throttled-plan.log.xz", f"&tab=log&resource={address}&line={line_no}")
    assert str(line_no) in cells(page, "#resource_attempts", "Line")
    assert "HTTP Request Sent" in page.select_one(".marked .log").text
    assert any(text.startswith("  | <") for text in cells(page, "", "Text"))


@pytest.mark.parametrize("name", PLANS)
def test_a_resources_log_has_its_whole_diff_and_no_other(server, name):
    query = "select address from changes join run_overview using (run_id) where ends_with(path, ?) and address like ?"
    ((address,),) = ask(server.store, f"{query} and action = 'replace'", name, "random_id.%")
    lines = cells(run_page(server, name, f"&tab=log&resource={address}"), "", "Text")
    (heading,) = (n for n, line in enumerate(lines) if "must be replaced" in line or "new resource required" in line)
    assert address in lines[heading]
    assert any("byte_length" in line and "forces" in line for line in lines[heading:])
    assert not any("random_pet" in line or "null_resource" in line for line in lines)


def test_a_destroyed_resource_leads_to_its_history_and_its_diff(server):
    listed = server.page("/etl/changes?find=ingest&provider=random")
    assert set(cells(listed, "#destructive_changes", "Why")) == {"it is not in the configuration"}
    history = server.follow(listed, "random_pet.ingest")
    ((count,),) = ask(server.store, "select count(*) from changes where address = 'random_pet.ingest'")
    assert len(cells(history, "#resource_history", "Action")) == count
    assert "will be destroyed" in server.follow(history, "ingest", "table").select_one(".marked .log").text
    assert "local_file.web" in cells(server.page("/etl/changes"), "#drifted_resources", "Resource")


def test_a_console_plan_opens_with_its_account_and_its_changes(server):
    page = run_page(server, PLANS[0])
    assert page.select_one(".headline").text.startswith("Plan: 9 to add, 2 to change, 7 to destroy")
    assert cells(page, "#run_changes", "Action").count("replace") == 4
    assert page.select(".note") == []
    assert "no longer be managed" in server.follow(page, "warnings", "#tabs").select_one("#run_warnings").text


def test_a_warning_leads_to_its_line(server):
    runs = server.follow(server.page("/etl/errors?find=no+longer+managed"), "no longer be managed", "#top_warnings")
    assert "Warning" in server.follow(runs, "-r", "table").select_one(".marked .log").text


def test_errors_are_narrowed_by_category_and_each_has_its_id(server):
    query = "select signature, example_id from error_signatures where category is null"
    expected = dict(ask(server.store, query))
    page = server.page("/etl/errors?category=uncategorised")
    assert set(cells(page, "#top_errors", "Signature")) == set(expected) != set()
    assert cells(server.page("/etl/errors?category=quota"), "", "Signature") == []
    known = server.follow(page, min(expected), "table")
    assert cells(known, "#known_error", "Id") == [expected[min(expected)]]


def test_the_culprit_of_a_core_panic_leads_to_the_panic(server):
    query = "select panic_id, line_no from panics join run_overview using (run_id) where ends_with(path, ?)"
    ((panic, line_no),) = ask(server.store, query, CORE_PANIC)
    log = server.follow(server.page(f"/etl/signature?panic={panic}"), "", "#culprits .marked")
    assert cells(log, "#line", "Line") == [str(line_no)]
    assert any("goroutine" in line for line in cells(log, "", "Text"))


def test_a_wrong_address_says_so(server):
    assert "no such page" in server.page("/etl/nowhere").text
    assert "No run has an id" in server.page("/etl/run?run=zzz").text
    page = server.page("/etl/runs?since=yesterday")
    assert "“yesterday” is not a date" in page.text
    assert "ValueError" not in page.text
    assert cells(page, "", "Run")
