"""What holds for every table and view."""

import pytest
from support import CASES

import pipeline
from pipeline.present.reference import relations
from pipeline.tables import TABLES

REFERENCES = {
    "source_id": "sources",
    "run_id": "runs",
    "walk_id": "walks",
    "vertex_id": "vertices",
    "panic_id": "panics",
    "process_id": "plugin_processes",
}
USER_DATA = ("marks", "labels", "issues", "posts", "linked_logs", "trackers")
RENAMED = {"container_id": "vertex_id", "depends_on_id": "vertex_id", "blocker_id": "vertex_id"}


@pytest.fixture(scope="module")
def db(corpus_store):
    with pipeline.connect(corpus_store) as db:
        yield db


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_keys_references_and_enumerations_hold(db, table):
    def rows(query):
        return db.execute(query).fetchall()

    name = f"internal.{table.name}" if table.is_internal else table.name
    assert rows(f"from {name} limit 1") or table.name in USER_DATA
    assert rows(f"select {', '.join(table.key)} from {name} group by all having count(*) > 1") == []
    assert rows(f"from {name} where {' or '.join(f'{key} is null' for key in table.key)}") == []
    for column in table.columns:
        values = f"select distinct {column.name} from {name} where {column.name} is not null"
        if (key := RENAMED.get(column.name, column.name)) in REFERENCES:
            assert rows(f"{values} except select {key} from {REFERENCES[key]}") == [], column.name
        if column.values:
            assert {value for (value,) in rows(values)} <= set(column.values), column.name


def test_every_view_is_described_and_reads_into_polars(db):
    for relation in relations():
        assert relation.summary and relation.notes, relation.name
        assert [name for name, _, meaning in relation.columns if not meaning] == [], relation.name
        if relation.kind == "macro":
            continue
        assert db.sql(f"from {relation.name}").pl().height > 0 or relation.name in (*USER_DATA, "regressions")


def test_lines_keep_their_written_time_and_other_tables_use_utc(db):
    query = """select logged_at::varchar, level, process, started_at::varchar
        from lines join walks using (source_id, line_no) join sources using (source_id) where path = ?"""
    log = CASES / "appended_runs_and_a_childs_banner" / "input.log"
    assert db.execute(query, [str(log)]).fetchall() == [("2021-03-04 05:06:02", "DEBUG", "core", "2021-03-04 04:06:02")]
