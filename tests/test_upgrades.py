"""A store of every earlier format opens whole, and answers every command and chart of this release."""

import html
import inspect
import json

import duckdb
import polars as pl
import pytest
import typer
from commands import etl
from store_support import files_of, unpacked
from support import SAMPLES, ask, every_row, log_text, stored

import pipeline
from pipeline import charts
from pipeline.charts import launcher
from pipeline.cli import app
from pipeline.present.reference import relations
from pipeline.settings import FORMAT, SIGNATURE_RULES
from pipeline.store import writer
from pipeline.store.snapshots import Store
from pipeline.tables import PARSED, TABLES

FORMATS = range(1, FORMAT + 1)
RUN, PANIC = "33a5d8df162fad-r1", "33a5d8df162fad-p2125"
LOG = str(SAMPLES / "opentofu-1.11.5-core-panic.log")
COMMANDS = typer.main.get_command(app).commands
# Each store holds two logs: a provider's panic in 0.12.31, and a panic of 1.5.7 that is marked as fixed in 1.6.0.
PROVIDERS, CORES = (
    "CreateID: makeslice: len out of range",
    "cty.Value.AsString < decodeRequiredProvidersBlock: value is null",
)
KNOWN = [(CORES, "terraform", "1.5.7", "1.6.0"), (PROVIDERS, "terraform-provider-random", "2.2.1", None)]
SIGNATURES = "select signature, program, first_version, fixed_in from crash_signatures order by program"
WITH_OPENTOFU = [(CORES, "opentofu", "1.11.5", None), *KNOWN]

# The arguments of each command that writes, and the store's signatures after it.
WRITERS = {
    "ingest": ([LOG], WITH_OPENTOFU),
    "mark": ([PANIC, "--fixed-in", "2.3.0"], [KNOWN[0], (*KNOWN[1][:3], "2.3.0")]),
    "forget": (["80e1876f3e2939"], KNOWN[1:]),
    "rebuild": ([], KNOWN),
    "record": (["--", "cat", LOG], WITH_OPENTOFU),
}


@pytest.fixture(scope="module", params=FORMATS)
def read_only(request, tmp_path_factory):
    """Permissions do not bind root, so it is also checked that nothing changed."""
    store = unpacked(request.param, tmp_path_factory.mktemp("old"))
    before = files_of(store)
    for path in before:
        path.chmod(0o555)
    yield store
    for path in before:
        path.chmod(0o755)
    assert files_of(store) == before


def answer(store, *command):
    return json.loads(etl(*command, "--format", "json", store=store).stdout)


def test_every_command_is_asked_here():
    asked = {name.split("_")[1] for name in globals() if name.startswith("test_")}
    assert COMMANDS.keys() - WRITERS.keys() - asked == set(), "Add a test that is named after the new command."


def test_sql_gives_the_signatures_and_the_two_headline_answers(read_only):
    assert [tuple(row.values()) for row in answer(read_only, "sql", SIGNATURES)] == KNOWN
    (death,) = answer(read_only, "sql", "eval_before_eof")
    assert (death["eval_node"], death["operation"], death["failures"]) == ("EvalApply", "apply", 1)
    latencies = answer(read_only, "sql", "from walk_latency where walk = 'apply' and resource_type = 'null_resource'")
    assert [(row["action"], row["max_ms"]) for row in latencies] == [("create", 1000)]


def test_views_lists_todays_views_and_offers_a_rebuild(read_only):
    done = etl("views", store=read_only)
    assert "recurring_changes" in done.stdout and "`etl rebuild` brings them up to date" in done.stderr


def test_triage_finds_the_stored_crash_and_its_fix(read_only):
    (crash,) = answer(read_only, "triage", LOG)["crashes"]
    assert (crash["signature"], crash["program"], crash["known"]["reports"]) == (CORES, "opentofu", 0)
    assert [(one["signature"], one["score"]) for one in crash["similar"]] == [(CORES, 1)]
    assert "1.6.0" in json.dumps(crash["similar"])


def test_show_gives_the_panic_its_culprit_and_its_lines(read_only):
    text = etl("show", PANIC, store=read_only).stdout
    wanted = [
        "terraform-provider-random 2.2.1",
        PROVIDERS,
        "resource_id.go:74",
        "Culprit: random_id.suffix",
        ">   2125",
    ]
    assert [words for words in wanted if words not in text] == []


def test_profile_gives_the_runs_length_its_phases_and_what_failed(read_only):
    found = answer(read_only, "profile", RUN)
    assert [found["run"][key] for key in ("version", "outcome", "duration_ms")] == ["0.12.31", "crash", 4000]
    budget = {part["phase"]: part["duration_ms"] for part in found["budget"] if part["duration_ms"]}
    assert budget == {"plan": 1000, "apply": 1000, "other": 2000}
    failed = sorted(one["address"] for one in found["failed"])
    assert failed == ["random_id.suffix", "random_string.suffix[0]", "random_string.suffix[1]"]


def test_compare_finds_the_stored_run_as_long_as_its_log_read_today(read_only):
    found = answer(read_only, "compare", RUN, SAMPLES / "terraform-0.12.31-provider-panic.log")
    assert [found["total"][key] for key in ("before_ms", "after_ms", "is_real")] == [4000, 4000, False]
    assert found["phases"]["changed"] == found["resources"]["changed"] == []


def test_redact_masks_a_file_whatever_the_store(read_only):
    assert etl("redact", "-", store=read_only, input="password=hunter2\n").stdout == "password=[masked]\n"


def test_export_writes_the_stored_rows_and_new_tables_empty(read_only, tmp_path):
    etl("export", tmp_path, store=read_only)
    rows = {name: pl.read_parquet(tmp_path / f"{name}.parquet") for name in ("runs", "lines", "changes")}
    assert sorted(rows["runs"]["version"]) == ["0.12.31", "1.5.7"]
    assert (rows["lines"].height, rows["changes"].height) == (2281, 0)


def test_report_shows_both_crashes(read_only):
    page = html.unescape(etl("report", "-o", "-", store=read_only).stdout).replace("<wbr>", "")
    assert "makeslice: len out of range" in page and "decodeRequiredProvidersBlock" in page
    assert "could not be drawn" not in page


def test_dashboard_copies_its_notebooks_and_serves_the_store(read_only, tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr(launcher, "serve", lambda folder, store, *rest: served.append(store.root))
    etl("dashboard", store=read_only, cwd=tmp_path)
    assert (served, len(list(tmp_path.glob("dashboards/*.ipynb")))) == ([read_only], 4)


@pytest.mark.parametrize("name", WRITERS)
def test_every_command_that_writes_does_its_work_and_keeps_the_rest(tmp_path, name):
    store = unpacked(1, tmp_path)
    arguments, signatures = WRITERS[name]
    # `record` forks, which would hang in a process that has used polars.
    etl(name, *arguments, env={"ETL_STORE": str(store)}, afresh=name == "record")
    assert ask(store, SIGNATURES) == signatures
    kept = "select count(*), (select count(*) from vertices) > 0 from lines where source_id = '33a5d8df162fad'"
    assert ask(store, kept) == [(2214, True)]
    assert json.loads((store / "current" / "manifest.json").read_text())["format"] == FORMAT


def test_every_chart_is_drawn(read_only):
    with pipeline.connect(read_only) as db:
        ((walk_id,),) = db.execute("select max(walk_id) from walks where walk = 'apply'").fetchall()
        values = {"db": db, "run": RUN, "panic": PANIC, "walk_id": walk_id, "walk": "apply", "line_no": 2125}
        values |= {"resource_type": "random_id", "sql": "from runs", "series": "apply"}
        drawn = {}
        for chart in filter(inspect.isfunction, (getattr(charts, name) for name in charts.__all__)):
            needed = [name for name, one in inspect.signature(chart).parameters.items() if one.default is one.empty]
            drawn[chart] = chart(*(values[name] for name in needed))
    assert {row["signature"] for row in drawn[charts.top_signatures].rows} == {PROVIDERS, CORES}
    assert [row["eval_node"] for row in drawn[charts.eval_before_eof].rows] == ["EvalApply"]
    assert drawn[charts.stack].rows[0]["function"].endswith("CreateID")
    assert {"random_id", "null_resource"} <= {row["resource_type"] for row in drawn[charts.work_by_type].rows}
    assert 2125 in [row["line_no"] for row in drawn[charts.log_lines].rows]


def test_every_table_and_view_has_todays_columns(read_only):
    with pipeline.connect(read_only) as db:
        for relation in relations():
            if relation.kind in ("table", "view"):
                rows = db.sql(f"from {relation.name}")
                assert list(zip(rows.columns, map(str, rows.types), strict=True)) == [c[:2] for c in relation.columns]
                rows.fetchall()
        assert Store.behind(db)[0].root == read_only
        assert db.execute("select count(*) from catalog.main.runs").fetchall() == [(2,)]
        with pytest.raises(duckdb.Error, match="read-only"):
            db.execute("create table mine (n int)")


def test_new_tables_are_empty_and_new_columns_null_until_a_rebuild(tmp_path):
    store = unpacked(1, tmp_path)
    query = (
        "select (select count(*) from issues), (select count(*) from api_calls), count(*), count(error_id) from marks"
    )
    done = etl("sql", query, "--format", "csv", store=store)
    assert done.stdout.endswith("\n0,0,1,0\n") and "`etl rebuild` brings them up to date" in done.stderr
    pipeline.ingest(LOG, store=store)
    assert "`etl rebuild` brings them up to date" in etl("views", store=store).stderr
    etl("rebuild", store=store)
    assert etl("views", store=store).stderr == ""

    logs = [SAMPLES / name for (name,) in ask(store, "select parse_filename(path) from sources")]
    pipeline.ingest(logs, store=tmp_path / "fresh")
    given = TABLES.keys() - PARSED.keys()
    assert every_row(store, leave_out=given) == every_row(tmp_path / "fresh", leave_out=given)


@pytest.mark.parametrize("number", FORMATS)
def test_it_opens_whole_and_rebuilds(tmp_path, number):
    store = unpacked(number, tmp_path)
    counts = "select (select count(*) from runs), (select count(*) from marks), (select count(*) from lines)"
    given = "select (select list(value) from labels), (select list(title) from issues)"
    for step in (["views"], ["rebuild"], ["ingest", SAMPLES / "terraform-1.5.7-core-panic.log"]):
        etl(*step, store=store)
        assert (ask(store, SIGNATURES), ask(store, counts)) == (KNOWN, [(2, 1, 2281)])
        assert ask(store, given) == [(["nightly"], ["Add a feature"]) if number > 1 else (None, None)]


def test_a_newer_format_is_refused_untouched(tmp_path):
    store = unpacked(FORMAT, tmp_path)
    (store / "current" / "manifest.json").write_text(json.dumps({"format": FORMAT + 1}))
    before = files_of(store)
    for command in (["ingest", SAMPLES], ["sql", "runs"], ["rebuild"]):
        done = etl(*command, store=store, check=False)
        assert done.returncode == 1 and f"has format {FORMAT + 1}" in done.stderr
    assert files_of(store) == before


def test_a_rebuild_brings_the_new_default_rules_unless_the_stores_were_edited(tmp_path):
    untouched, edited = unpacked(1, tmp_path / "untouched"), unpacked(1, tmp_path / "edited")
    rules = Store(edited).rules() + "# Ours.\n"
    (edited / "current" / "signature_rules.toml").write_text(rules)
    assert Store(untouched).rules() != SIGNATURE_RULES.read_text("utf-8")
    assert "with the default signature rules" in etl("rebuild", store=untouched).stdout
    assert "with the store's own signature rules" in etl("rebuild", store=edited).stdout
    assert (Store(untouched).rules(), Store(edited).rules()) == (SIGNATURE_RULES.read_text("utf-8"), rules)
    assert "with the default signature rules" in etl("rebuild", "--rules", SIGNATURE_RULES, store=edited).stdout


def test_a_rebuild_masks_what_an_older_release_let_through_and_says_so(tmp_path):
    store = stored(
        tmp_path, {"leaky.log": log_text("terraform-1.5.7-core-panic.log") + "LEAK\n", "b.log": log_text(LOG)}
    )
    assert "Masked more" not in etl("rebuild", store=store).stdout
    with writer.writing(Store(store), print) as old:
        lines = old.scan("lines").collect()
        old.replace("lines", lines.with_columns(lines["text"].replace("LEAK", "password=hunter2")))
        old.commit()
    said = etl("rebuild", store=store).stdout
    assert "Masked more secrets in 1 source" in said and "etl forget --purge" in said and "leaky.log" in said
    assert "hunter2" not in str(every_row(store))


def test_older_masking_is_said_wherever_text_leaves_the_store(tmp_path):
    store = stored(tmp_path, {"crash.log": log_text("terraform-1.5.7-core-panic.log")})
    with writer.writing(Store(store), print) as old:
        sources = old.scan("sources").collect()
        old.replace("sources", sources.with_columns(sources["parser_version"] * 0 + 3))
        old.commit()
    manifest = store / "current" / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"parser_version": 3}))

    def warnings():
        etl("report", "-o", tmp_path / "report.html", store=store)
        reply = etl("show", "latest", "--format", "markdown", store=store).stdout
        texts = reply, (tmp_path / "report.html").read_text(), etl("export", tmp_path / "out", store=store).stderr
        return ["masked by an older release" in text for text in texts]

    assert warnings() == [True, True, True]
    etl("rebuild", store=store)
    assert warnings() == [False, False, False]
