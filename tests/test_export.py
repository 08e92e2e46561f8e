"""`etl export` is read as a warehouse or a colleague would: with no store, and no DuckDB of ours."""

import io
import shutil

import polars as pl
import pytest
from pyarrow import parquet
from support import ask

from pipeline.present import export
from pipeline.present.reference import relations
from pipeline.store.snapshots import Store

NAMES = sorted(f"{relation.name}.parquet" for relation in relations() if relation.kind != "macro")


@pytest.fixture(scope="module")
def exported(etl, sample_store, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "it's [new]" / "out"
    assert f"Wrote {len(NAMES)} Parquet files" in etl("export", folder, store=sample_store).stdout
    return folder


@pytest.fixture
def few_names(monkeypatch):
    """Exports only three tables, which takes a tenth of the time. Gives their files' names."""
    few = [relation for relation in relations() if relation.name in ("runs", "lines", "problems")]
    monkeypatch.setattr(export, "relations", lambda: few)
    return sorted(f"{relation.name}.parquet" for relation in few)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_each_public_table_and_view_is_one_plain_file_with_its_columns_and_rows(exported, sample_store):
    assert sorted(path.name for path in exported.iterdir() if path.is_file() and not path.is_symlink()) == NAMES
    assert sorted(contents(exported)) == NAMES
    for relation in relations():
        if relation.kind != "macro":
            table = parquet.read_table(exported / f"{relation.name}.parquet")
            assert table.column_names == [name for name, _, _ in relation.columns]
            for name, kind, _ in relation.columns:
                assert not kind.endswith("INT") or "int" in str(table.schema.field(name).type)
    for name in ("runs", "lines", "crash_signatures", "walk_latency"):
        rows = pl.read_parquet((exported / f"{name}.parquet").read_bytes()).rows()
        assert rows and sorted(map(repr, rows)) == sorted(map(repr, ask(sample_store, f"from {name}")))


@pytest.mark.usefixtures("few_names")
def test_an_earlier_export_is_replaced_and_other_files_stay(exported, empty_store, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "out")
    (folder / "mine.parquet").write_text("mine")
    export.export(Store.at(empty_store), str(folder))
    assert parquet.read_table(folder / "runs.parquet").num_rows == 0
    assert (sorted(contents(folder)), (folder / "mine.parquet").read_text()) == (
        sorted([*NAMES, "mine.parquet"]),
        "mine",
    )


def test_a_file_that_no_export_wrote_stops_it_before_anything_is_written(etl, exported, empty_store, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "out")
    parquet.write_table(parquet.read_table(folder / "runs.parquet").slice(1), folder / "runs.parquet")
    (folder / "errors.parquet").write_text("my notes")
    (folder / "panics.parquet").write_text("")
    before = contents(folder)
    done = etl("export", folder, store=empty_store, check=False)
    assert done.returncode == 1 and all(f"{name}.parquet" in done.stderr for name in ("runs", "errors", "panics"))
    assert contents(folder) == before


@pytest.mark.usefixtures("few_names")
def test_a_damaged_store_leaves_the_earlier_export_whole(etl, exported, sample_store, tmp_path):
    folder = shutil.copytree(exported, tmp_path / "out")
    store = shutil.copytree(sample_store, tmp_path / "store", symlinks=True)
    next(store.glob("current/problems/*.parquet")).unlink()
    done = etl("export", folder, store=store, check=False)
    assert (done.returncode, "problems" in done.stderr) == (1, True)
    assert contents(folder) == contents(exported)


@pytest.mark.parametrize(
    ("destination", "cause"),
    [("gs://bucket/a", "or to s3://"), ("{store}/current/runs", "part of the store"), (__file__, "is a file")],
)
def test_a_destination_that_will_not_do_is_named(empty_store, destination, cause):
    with pytest.raises(export.EtlError, match=cause):
        export.export(Store.at(empty_store), destination.format(store=empty_store))


@pytest.mark.usefixtures("few_names")
def test_a_view_that_needs_more_than_the_bound_still_gets_written(sample_store, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_MEMORY_SETTINGS", export._MEMORY_SETTINGS.replace("400MB", "3MB"))
    assert [(export.export(Store.at(sample_store), str(tmp_path))["lines"],)] == ask(
        sample_store, "select count(*) from lines"
    )


def test_s3_gets_the_same_files_and_loses_nothing_else(etl, s3, exported, sample_store, empty_store, few_names):
    client, env = s3

    def runs(prefix):
        return client.get_object(Bucket="logs", Key=f"{prefix}/runs.parquet")["Body"].read()

    etl("export", "s3://logs/nightly", store=empty_store, env=env)
    etl("export", "s3://logs/nightly/", store=sample_store, env=env)
    assert [item["Key"] for item in client.list_objects_v2(Bucket="logs")["Contents"]] == [
        f"nightly/{name}" for name in few_names
    ]
    assert parquet.read_table(io.BytesIO(runs("nightly"))) == parquet.read_table(exported / "runs.parquet")

    client.put_object(Bucket="logs", Key="theirs/runs.parquet", Body=b"their own")
    assert "no export wrote" in etl("export", "s3://logs/theirs", store=empty_store, env=env, check=False).stderr
    assert runs("theirs") == b"their own"
    assert "s3://nowhere/a failed" in etl("export", "s3://nowhere/a", store=empty_store, env=env, check=False).stderr
