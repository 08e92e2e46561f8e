"""A store of every earlier format opens whole, and answers every command and chart of this release."""

import inspect
import json

import duckdb
import pytest
import typer
from store_support import etl, files_of, unpacked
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
WRITERS = {
    "ingest": [LOG],
    "mark": [PANIC, "--fixed-in", "2.3.0"],
    "forget": ["80e1876f3e2939"],
    "rebuild": [],
    "record": ["--", "cat", LOG],
}
READERS = {
    "sql": ["crash_signatures"],
    "triage": [LOG],
    "show": [PANIC],
    "profile": [RUN],
    "compare": [RUN, RUN],
    "redact": [LOG],
    "export": ["exported"],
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


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() - WRITERS.keys()))
def test_every_command_that_reads_answers(read_only, name, tmp_path, monkeypatch):
    """A new command that needs arguments fails here until READERS or WRITERS has them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launcher, "serve", lambda *arguments, **options: None)
    etl(name, *READERS.get(name, []), store=read_only)


@pytest.mark.parametrize("name", sorted(COMMANDS.keys() & WRITERS.keys()))
def test_every_command_that_writes_keeps_the_rest(etl, tmp_path, name):
    """Each in a process of its own: `record` forks, which would hang in one that has used polars."""
    store = unpacked(1, tmp_path)
    kept = f"select (select count(*) from lines where run_id = '{RUN}'), (select count(*) from vertices) > 0"
    before = ask(store, kept)
    etl(name, *WRITERS[name], env={"ETL_STORE": str(store)})
    assert ask(store, kept) == before
    assert json.loads((store / "current" / "manifest.json").read_text())["format"] == FORMAT


def test_every_chart_is_drawn(read_only):
    with pipeline.connect(read_only) as db:
        ((walk_id,),) = db.execute("select max(walk_id) from walks where walk = 'apply'").fetchall()
        values = {"db": db, "run": RUN, "panic": PANIC, "walk_id": walk_id, "walk": "apply", "line_no": 2125}
        values |= {"resource_type": "random_id", "sql": "from runs", "series": "apply"}
        for chart in filter(inspect.isfunction, (getattr(charts, name) for name in charts.__all__)):
            needed = [name for name, one in inspect.signature(chart).parameters.items() if one.default is one.empty]
            assert chart(*(values[name] for name in needed)) is not None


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
    assert done.stdout.endswith("\n0,0,1,0\n") and "`etl rebuild` fills them" in done.stderr
    pipeline.ingest(LOG, store=store)
    assert "`etl rebuild` fills them" in etl("views", store=store).stderr
    etl("rebuild", store=store)
    assert etl("views", store=store).stderr == ""

    logs = [SAMPLES / name for (name,) in ask(store, "select parse_filename(path) from sources")]
    pipeline.ingest(logs, store=tmp_path / "fresh")
    given = TABLES.keys() - PARSED.keys()
    assert every_row(store, leave_out=given) == every_row(tmp_path / "fresh", leave_out=given)


@pytest.mark.parametrize("number", FORMATS)
def test_it_opens_whole_and_rebuilds(tmp_path, number):
    store = unpacked(number, tmp_path)
    known = "select program, first_version, fixed_in from crash_signatures order by all"
    expected = [("terraform", "1.5.7", "1.6.0"), ("terraform-provider-random", "2.2.1", None)]
    counts = "select (select count(*) from runs), (select count(*) from marks), (select count(*) from lines)"
    given = "select (select list(value) from labels), (select list(title) from issues)"
    for step in (["views"], ["rebuild"], ["ingest", SAMPLES / "terraform-1.5.7-core-panic.log"]):
        etl(*step, store=store)
        assert (ask(store, known), ask(store, counts)) == (expected, [(2, 1, 2281)])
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


def test_older_masking_is_said_wherever_text_leaves_the_store(etl, tmp_path):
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
