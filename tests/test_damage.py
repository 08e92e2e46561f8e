"""No damage to a store loses rows in silence."""

import shutil
import subprocess

import duckdb
import pytest
from commands import etl
from store_support import files_of, unpacked
from support import SAMPLES, ask, every_row, write_logs

import pipeline

CORE = SAMPLES / "terraform-1.5.7-core-panic.log"
TOFU = SAMPLES / "opentofu-1.11.5-core-panic.log"
VERSIONS = "select version from runs order by version"


def delete(part):
    part.unlink()


def cut_short(part):
    part.write_bytes(part.read_bytes()[:-40])


def flip_a_byte(part):
    content = bytearray(part.read_bytes())
    content[60] ^= 1
    part.write_bytes(content)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    store = tmp_path_factory.mktemp("whole") / "store"
    pipeline.ingest(CORE, store=store, labels={"team": "core"})
    return store


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "store", symlinks=True)


@pytest.fixture(scope="module")
def grown(original, tmp_path_factory):
    """The same store after a second ingest, and its rows."""
    store = shutil.copytree(original, tmp_path_factory.mktemp("grown") / "store", symlinks=True)
    pipeline.ingest(TOFU, store=store)
    return store, every_row(store)


def part_of(store, table):
    return next((store / "current" / table).iterdir())


def snapshot_files(store):
    return files_of(store / "snapshots")


@pytest.mark.parametrize("form", ["missing", "text files", "stale"])
def test_lost_links_are_found_and_mended(store, form):
    if form == "stale":
        pipeline.ingest(TOFU, store=store)
    for name in ("current", "catalog.duckdb", ".lock"):
        (store / name).unlink()
    if form == "text files":
        write_logs(store, {"current": "snapshots/1", "catalog.duckdb": "current/catalog.duckdb"})
    if form == "stale":
        (store / "current").symlink_to("snapshots/1")
    assert ("1.5.7",) in ask(store, VERSIONS)
    if form == "missing":
        assert "They are restored" in etl("views", store=store).stderr
    assert pipeline.ingest([CORE, TOFU], store=store).known == (2 if form == "stale" else 1)
    with duckdb.connect(store / "catalog.duckdb", read_only=True) as db:
        assert db.execute(VERSIONS).fetchall() == [("1.11.5",), ("1.5.7",)]


def test_a_first_format_store_without_links_keeps_its_rows(tmp_path):
    store = unpacked(1, tmp_path)
    (store / "snapshots" / "3" / "runs").mkdir(parents=True)  # As its writer left one, if it was killed.
    assert len(ask(store, VERSIONS)) == 2
    (store / "current").unlink()
    with pytest.raises(pipeline.EtlError, match=r"move .*snapshots/3 out of the store"):
        pipeline.ingest(TOFU, store=store)
    shutil.rmtree(store / "snapshots" / "3")
    pipeline.ingest(TOFU, store=store)
    assert len(ask(store, VERSIONS)) == 3


@pytest.mark.parametrize(("number", "harm"), [(1, delete), (1, cut_short), (2, delete), (2, cut_short)])
def test_a_damaged_derived_table_is_named_and_a_rebuild_restores_it(tmp_path, number, harm):
    store = unpacked(number, tmp_path)
    harm(part_of(store, "panics"))
    for command in (["show", "33a5"], ["ingest", TOFU]):
        done = etl(*command, store=store, check=False)
        assert done.returncode == 1 and "Table `panics`" in done.stderr and "`etl rebuild` restores it" in done.stderr
    with pytest.raises(duckdb.Error, match="Table `panics`"):
        ask(store, "select count(*) from crash_signatures where signature = 'none'")
    assert "Restored the damaged table `panics`" in etl("rebuild", store=store).stdout
    assert ask(store, "select fixed_in from crash_signatures order by program") == [("1.6.0",), (None,)]


@pytest.mark.parametrize(("table", "harm"), [("lines", delete), ("labels", cut_short), ("labels", flip_a_byte)])
def test_damaged_lines_or_user_data_stop_every_writer(store, table, harm):
    harm(part_of(store, table))
    before = snapshot_files(store)
    for command in (["ingest", TOFU], ["rebuild"], ["forget", CORE, "--purge"]):
        done = etl(*command, store=store, check=False)
        assert done.returncode == 1 and f"Table `{table}`" in done.stderr and "rebuild --accept-loss" in done.stderr
    assert snapshot_files(store) == before
    assert ask(store, VERSIONS) == [("1.5.7",)]


def test_a_part_that_an_older_snapshot_still_has_is_recovered_from_there(original, grown, tmp_path, monkeypatch):
    store = shutil.copytree(grown[0], tmp_path / "store", symlinks=True)
    delete(store / "current" / "lines" / part_of(original, "lines").name)
    monkeypatch.setenv("ETL_GRACE_HOURS", "0")
    with pytest.raises(pipeline.EtlError, match="intact copies") as refusal:
        pipeline.ingest(TOFU, store=store)
    subprocess.run(str(refusal.value).splitlines()[-1], shell=True, check=True)
    assert every_row(store) == grown[1]


@pytest.mark.parametrize("table", ["lines", "sources", "locations"])
def test_accepting_a_loss_keeps_the_rest_and_another_ingest_makes_it_good(original, grown, tmp_path, table):
    store = shutil.copytree(grown[0], tmp_path / "store", symlinks=True)
    name = part_of(original, table).name if table == "lines" else None
    before = {name: rows for name, rows in grown[1].items() if name != "main.sources"}
    cut_short(store / "current" / table / name if name else part_of(store, table))
    done = etl("rebuild", "--accept-loss", store=store)
    assert (f"Dropped {CORE}: its stored lines were lost" in done.stderr) == (table == "lines")
    assert len(ask(store, VERSIONS)) == (1 if table == "lines" else 2)
    pipeline.ingest([CORE, TOFU], store=store)
    assert every_row(store, leave_out=["sources"]) == before


def test_a_rebuild_finds_damage_that_the_quick_check_cannot(store):
    before = every_row(store)
    part = part_of(store, "runs")
    part.write_bytes(b"PAR1".rjust(part.stat().st_size, b"\0"))
    done = etl("show", "80e1", store=store, check=False)
    assert done.returncode == 1 and "`etl rebuild` tests every part" in done.stderr
    assert "Restored the damaged table `runs`" in etl("rebuild", store=store).stdout
    assert every_row(store) == before


@pytest.mark.parametrize("harm", [delete, cut_short, flip_a_byte])
def test_the_next_commit_replaces_a_damaged_catalog(store, harm):
    harm(store / "current" / "catalog.duckdb")
    pipeline.ingest(TOFU, store=store)
    with duckdb.connect(store / "catalog.duckdb", read_only=True) as db:
        assert db.execute("select count(*) from crash_signatures").fetchall() == [(2,)]


def test_a_lost_catalog_costs_nothing_and_lost_rules_or_manifest_are_named(store):
    cut_short(store / "current" / "manifest.json")
    with pytest.raises(pipeline.EtlError, match=r"manifest\.json cannot be read"):
        pipeline.ingest(TOFU, store=store)
    store = unpacked(2, store.parent / "other")
    (store / "current" / "catalog.duckdb").write_bytes(b"")
    delete(store / "current" / "signature_rules.toml")
    assert len(ask(store, VERSIONS)) == 2
    assert "rebuild --rules default" in etl("triage", CORE, store=store, check=False).stderr
    etl("rebuild", "--rules", "default", store=store)
    assert pipeline.ingest(TOFU, store=store).stored == 1
