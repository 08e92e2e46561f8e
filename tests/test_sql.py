"""`etl sql` and `etl views`."""

import io
import json

import pytest
from rich.cells import cell_len
from support import ask, log_text, stored

import pipeline
from pipeline.present import results

HOSTILE = "=cmd() \x1b]0;title \x9b2J [bold]x[/bold] | </script>"


def test_a_views_name_is_a_query_and_each_format_holds_its_rows(etl, sample_store):
    assert json.loads(etl("sql", "eval_before_eof", "--format", "json", store=sample_store).stdout)[0] == {
        "eval_node": "EvalApply",
        "operation": "apply",
        "eval_node_missing": None,
        "failures": 4,
        "runs": 4,
        "share": 4 / 9,
    }
    query = "select sum(failures) n, null x, timestamp '2024-01-02 03:04:05' t, 1 < 0 b from eval_before_eof;"
    assert {
        form: etl("sql", query, "--format", form, store=sample_store).stdout.splitlines()[-1]
        for form in ("table", "csv", "markdown")
    } == {
        "table": "9  NULL  2024-01-02 03:04:05  false",
        "csv": "9,,2024-01-02 03:04:05,false",
        "markdown": "| 9 |  | 2024-01-02 03:04:05 | false |",
    }


def test_without_a_query_it_is_a_shell(etl, sample_store):
    ((runs,),) = ask(sample_store, "select count(*) from runs")
    script = "select count(*) as n\nfrom runs;\nselect nope;\nselect now() is not null, now();\n"
    done = etl("sql", "--format", "csv", store=sample_store, input=script, check=False)
    assert done.stdout.startswith(f"n\n{runs}\n") and "\ntrue,20" in done.stdout
    assert done.returncode == 1 and "nope" in done.stderr


@pytest.mark.parametrize(
    "query",
    [
        "drop view runs",
        "copy (select 1) to '{part}'",
        "with x as (copy (select 1) to '{part}') select 1",
        "select 1; copy (select 1) to '{part}'",
        "from query('copy (select 1) to ''{part}''')",
        "selec 1",
        'from "CheckPoint" /* */ ()',
        "from query('from checkpoint()')",
    ],
)
def test_sql_that_is_wrong_or_writes_gives_one_message_and_changes_nothing(etl, core_store, query):
    def contents():
        return {path: path.read_bytes() for path in core_store.rglob("*") if path.is_file()}

    before = contents()
    done = etl(
        "sql", query.format(part=next((core_store / "current" / "runs").iterdir())), store=core_store, check=False
    )
    assert (done.returncode, done.stdout, done.stderr[:7]) == (1, "", "Error: ")
    assert contents() == before


def test_a_word_in_a_string_or_a_comment_is_no_reason_to_refuse(etl, sample_store):
    query = "select count(*) as n from lines where text like '%checkpoint (%' -- enable_logging()"
    assert etl("sql", query, "--format", "csv", store=sample_store).stdout == "n\n0\n"


@pytest.mark.parametrize("width", [30, 80, 200])
@pytest.mark.parametrize("query", ["crash_signatures", "select panic_id, repeat('界x', 40) as wide, 1 from panics"])
def test_a_table_fits_the_terminal(sample_store, query, width):
    out = io.StringIO()
    with pipeline.connect(sample_store) as db:
        results.write_table(results.ask(db, query), out, width)
    assert max(map(cell_len, out.getvalue().splitlines())) <= width
    assert query == "crash_signatures" or out.getvalue().count("界") == 40 * out.getvalue().count("-p")


def test_a_missing_store_is_exit_1_and_wrong_usage_exit_2(etl, tmp_path):
    done = etl("sql", "runs", store=tmp_path / "none", check=False)
    assert done.returncode == 1 and "There is no store" in done.stderr
    assert etl("sql", "runs", "--format", "xml", check=False).returncode == 2


def test_text_from_logs_stays_text(etl, tmp_path):
    log = log_text("terraform-1.5.7-core-panic.log").replace("value is null", HOSTILE)
    store = stored(tmp_path, {"a.log": log})
    shown = {
        form: etl("sql", "select message from panics", "--format", form, store=store).stdout
        for form in ("table", "csv", "markdown", "json")
    }
    shown["triage"] = etl("triage", "-", store=store, input=log).stdout
    assert [form for form, text in shown.items() if "\x1b" in text or "\x9b" in text] == []
    assert "[bold]x[/bold]" in shown["table"] and "[bold]x[/bold]" in shown["triage"]
    assert shown["csv"].startswith("message\n'=cmd()")
    assert r"\| \</script\>" in shown["markdown"]
    assert json.loads(shown["json"]) == [{"message": HOSTILE}]


def test_views_lists_questions_and_describes_columns(etl, tmp_path):
    assert "Which eval node most often precedes a provider EOF?" in etl("views", store=tmp_path).stdout
    assert "Median work." in etl("views", "walk_latency", store=tmp_path).stdout
    assert "Did you mean walk_latency?" in etl("views", "walk_latencies", store=tmp_path, check=False).stderr
