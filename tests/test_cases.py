"""Each folder of cases/ is one quirk: a log, a question, and the answer. `./run test --update` records answers."""

import random
import shutil

import duckdb
import pytest
from support import CASES

from pipeline.ingestion.in_memory import tables_of
from pipeline.settings import DUCKDB_CONFIG
from pipeline.store.catalog import qualified
from pipeline.tables import TABLES

ALL = sorted(CASES.iterdir())


@pytest.fixture(scope="module")
def db(corpus_store, tmp_path_factory):
    """The store of all logs, changed so that each table shows only the log whose id is in the variable `log`."""
    store = shutil.copytree(corpus_store, tmp_path_factory.mktemp("cases") / "store", symlinks=True)
    with duckdb.connect(store / "catalog.duckdb", config=DUCKDB_CONFIG) as db:
        db.execute("create schema whole")
        for table in TABLES.values():
            if "source_id" in table.schema:
                db.execute(f"""create table whole.{table.name} as from {qualified(table)};
                    create or replace view {qualified(table)} as
                    from whole.{table.name} where source_id = getvariable('log')""")
        yield db


def answer_to(case, db):
    answer = db.sql((case / "query.sql").read_text("utf-8")).pl()
    assert answer.height > 0
    return answer.write_csv(datetime_format="%Y-%m-%d %H:%M:%S%.f")


def answer_among_all(case, db):
    query = "set variable log = (select source_id from whole.locations where path = ?)"
    db.execute(query, [str(case / "input.log")])
    return answer_to(case, db)


@pytest.mark.parametrize("case", ALL, ids=lambda case: case.name)
def test_query_gives_the_recorded_answer(case, db, recorded):
    recorded(case / "expected.csv", answer_among_all(case, db))


@pytest.mark.parametrize("case", random.Random(1).sample(ALL, 6), ids=lambda case: case.name)
def test_a_log_that_is_read_alone_and_not_stored_gives_the_same_answer(case, db):
    with tables_of(str(case / "input.log")) as alone:
        assert answer_to(case, alone) == answer_among_all(case, db)
