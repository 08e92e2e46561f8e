"""The store: what it keeps once, what it replaces, and who can open it."""

import json
import lzma
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest
from support import SAMPLES, ask, every_row, log_text, stored, write_logs

import pipeline

CORE = log_text("terraform-1.5.7-core-panic.log")
TOFU = log_text("opentofu-1.11.5-core-panic.log")
VERSIONS = "select version from runs order by version"


def edit_manifest(store, **changes):
    path = store / "current" / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_same_content_is_stored_once_with_all_its_locations(tmp_path):
    store = stored(tmp_path, {"a.log": CORE, "b.log": CORE})
    pipeline.ingest(write_logs(tmp_path / "more", {"c.xz": lzma.compress(CORE.encode())}), store=store)
    assert ask(store, "select parse_filename(path) from sources") == [("a.log",)]
    assert ask(store, "select (select count(*) from locations), (select count(*) from runs)") == [(3, 1)]


def test_a_grown_file_replaces_its_rows_and_keeps_its_mark(etl, tmp_path):
    store = stored(tmp_path, {"tf.log": CORE})
    etl("mark", ask(store, "select panic_id from panics")[0][0], "--fixed-in", "1.6.0", store=store)
    assert pipeline.ingest(write_logs(tmp_path / "logs", {"tf.log": CORE + TOFU}), store=store).replaced == 1
    assert ask(store, VERSIONS) == [("1.11.5",), ("1.5.7",)]
    assert ask(store, "select count(*) from lines") == [((CORE + TOFU).count("\n"),)]
    assert ask(store, "select program, fixed_in from crash_signatures order by all") == [
        ("opentofu", None),
        ("terraform", "1.6.0"),
    ]


def test_a_log_that_grew_and_was_then_rotated_counts_once(tmp_path):
    rotations = ["tf.log.1", "tf.log-20260102.xz", "tf-2026-01-02.log", "old/tf.log"]
    for host in range(len(rotations)):
        write_logs(tmp_path / "logs" / str(host), {"tf.log": f"On host {host}\n{CORE}"})
    stored(tmp_path, {})
    for host, rotated in enumerate(rotations):
        (tmp_path / "logs" / str(host) / "old").mkdir()
        grown = f"On host {host}\n{CORE}{TOFU}".encode()
        files = {rotated: lzma.compress(grown) if "xz" in rotated else grown, "tf.log": f"Night 2 on {host}\n{TOFU}"}
        write_logs(tmp_path / "logs" / str(host), files)
    query = r"""select regexp_extract(path, '/logs/(\d)/', 1)::int, list(version order by version)
        from run_overview group by 1 order by 1"""
    assert ask(stored(tmp_path, {}), query) == [(host, ["1.11.5", "1.11.5", "1.5.7"]) for host in range(4)]


def test_a_longer_file_beside_one_that_is_still_there_replaces_nothing(tmp_path):
    stored(tmp_path, {"tf.log": CORE})
    assert ask(stored(tmp_path, {"tf.log.1": CORE + TOFU}), "select count(*) from sources") == [(2,)]


def test_forget_takes_a_folder_even_if_it_is_gone(etl, tmp_path):
    store = stored(tmp_path, {"a.log": CORE, "b.xz": lzma.compress((CORE + TOFU).encode())})
    pipeline.ingest(write_logs(tmp_path / "logs-2", {"c.log": TOFU}), store=store)
    shutil.rmtree(tmp_path / "logs")
    assert etl("forget", "", store=store, cwd=tmp_path, check=False).returncode == 1
    assert etl("forget", "logs/", store=store, cwd=tmp_path).stdout.count("Forgot") == 2
    assert ask(store, "select parse_filename(path) from sources") == [("c.log",)]


def test_another_file_at_the_same_path_is_a_new_source(tmp_path):
    stored(tmp_path, {"crash.log": TOFU})
    assert ask(stored(tmp_path, {"crash.log": CORE}), VERSIONS) == [("1.11.5",), ("1.5.7",)]


def test_duckdb_opens_it_from_any_folder_and_polars_reads_its_parts(sample_store, tmp_path):
    shell = [Path(sys.executable).with_name("duckdb"), "-readonly", "-csv", "-noheader"]
    query = "select sum(failures) from eval_before_eof; select count(*) from crash_signatures"
    for folder, path in [
        (tmp_path, sample_store / "catalog.duckdb"),
        (sample_store, "catalog.duckdb"),
        (sample_store.parent, "store/catalog.duckdb"),
    ]:
        done = subprocess.run([*shell, path, query], cwd=folder, capture_output=True, text=True)
        assert done.stdout.split() == ["9", "7"], done.stderr
    assert pl.read_parquet(sample_store / "current" / "runs" / "*.parquet").height == 15
    assert pl.read_parquet(sample_store / "current" / "marks" / "*.parquet").is_empty()


@pytest.mark.parametrize("keeps_links", [True, False])
def test_a_moved_or_copied_store_opens_and_takes_more(tmp_path, keeps_links):
    store = stored(tmp_path, {"a.log": CORE})
    copy = shutil.copytree(store, tmp_path / "it's [here]*", symlinks=keeps_links)
    shutil.rmtree(store)
    assert ask(copy, VERSIONS) == [("1.5.7",)]
    with duckdb.connect(copy / "catalog.duckdb", read_only=True) as db:
        assert db.execute(VERSIONS).fetchall() == [("1.5.7",)]
    pipeline.ingest(write_logs(tmp_path / "more", {"b.log": TOFU}), store=copy)
    assert ask(copy, VERSIONS) == [("1.11.5",), ("1.5.7",)]


def test_an_attached_store_gives_its_own_rows_or_fails_loudly(tmp_path):
    one, other = stored(tmp_path / "one", {"a.log": CORE}), stored(tmp_path / "other", {"b.log": TOFU})
    attach = f"attach '{other}/catalog.duckdb' as other (read_only); select first_version from other.crash_signatures"
    with duckdb.connect() as db:
        assert db.execute(attach).fetchall() == [("1.11.5",)]
    with pipeline.connect(one) as db, pytest.raises(duckdb.IOException, match="No files found"):
        db.execute(attach).fetchall()


def test_an_open_connection_outlives_ingests_until_the_grace_period_ends(tmp_path, monkeypatch):
    store = stored(tmp_path, {"a.log": CORE})
    with pipeline.connect(store) as db:
        stored(tmp_path, {"a.log": CORE + TOFU})
        assert db.execute(VERSIONS).fetchall() == [("1.5.7",)]
        assert len(ask(store, VERSIONS)) == 2
    monkeypatch.setenv("ETL_GRACE_HOURS", "0")
    stored(tmp_path, {})
    assert [path.name for path in (store / "snapshots").iterdir()] == ["2"]


def test_small_parts_are_compacted_and_rebuild_equals_a_fresh_ingest(etl, tmp_path, sample_store):
    paths = sorted(SAMPLES.iterdir())
    for start in range(0, len(paths), 2):
        pipeline.ingest(paths[start : start + 2], store=tmp_path)
    assert len(list(tmp_path.glob("snapshots/*"))) > 4
    assert max(len(list(table.glob("*.parquet"))) for table in (tmp_path / "current").iterdir()) <= 4
    assert every_row(tmp_path) == every_row(sample_store)
    assert "Rebuilt 14 sources (15 runs)" in etl("rebuild", store=tmp_path, env={"ETL_CHUNK_MB": "0.3"}).stdout
    assert every_row(tmp_path) == every_row(sample_store)


def test_rebuild_joins_a_big_files_chunks_without_the_file(etl, tmp_path, monkeypatch):
    monkeypatch.setenv("ETL_CHUNK_MB", "0.07")
    store = stored(tmp_path, {"a.log": "password=hunter2\n\n" + log_text("terraform-0.12.31-provider-panic.log")})
    before = every_row(store)
    shutil.rmtree(tmp_path / "logs")
    monkeypatch.delenv("ETL_CHUNK_MB")
    etl("rebuild", store=store)
    assert every_row(store) == before


def test_forget_removes_a_source_and_purge_its_older_copies(etl, tmp_path):
    def parts_with(text):
        return [part for part in store.rglob("*.parquet") if text in pl.read_parquet(part).write_ndjson()]

    store = stored(tmp_path, {"leaky.log": CORE + "the word is swordfish\n", "b.log": TOFU})
    ((source_id,),) = ask(store, "select source_id from sources where path like '%leaky.log'")
    assert etl("forget", "zzz", store=store, check=False).returncode == 1
    assert "forget --purge" in etl("forget", source_id[:6], store=store).stdout
    assert ask(store, VERSIONS) == [("1.11.5",)]
    assert parts_with("swordfish")
    assert "may break open readers" in etl("forget", "--purge", store=store).stdout
    assert parts_with("swordfish") == parts_with(source_id) == []
    assert pipeline.ingest(tmp_path / "logs", store=store).stored == 1
    etl("forget", tmp_path / "logs" / "leaky.log", "--purge", store=store)
    assert parts_with("swordfish") == []


@pytest.mark.parametrize("by", ["path", "id"])
def test_a_purge_also_follows_an_earlier_forget(etl, tmp_path, by):
    store = stored(tmp_path, {"leaky.log": CORE + "the word is swordfish\n", "b.log": TOFU})
    ((source_id, path),) = ask(store, "select source_id, path from sources where path like '%leaky.log'")
    name = path if by == "path" else source_id[:6]
    etl("forget", name, store=store)
    assert etl("forget", "mistyped.log", "--purge", store=store, check=False).returncode == 1
    assert "was already forgotten.\nPurged" in etl("forget", name, "--purge", store=store).stdout
    assert not any("swordfish" in pl.read_parquet(part).write_ndjson() for part in store.rglob("*.parquet"))
    assert ask(store, VERSIONS) == [("1.11.5",)]


@pytest.mark.parametrize("change", [{"parser_version": 0}, {"views": "older"}])
def test_an_outdated_store_offers_a_rebuild(etl, core_store, change):
    edit_manifest(core_store, **change)
    assert "etl rebuild" in etl("sql", "runs", store=core_store).stderr
    etl("rebuild", store=core_store)
    assert etl("sql", "runs", store=core_store).stderr == ""


def test_a_folder_that_only_looks_like_a_store_is_left_alone(tmp_path):
    write_logs(tmp_path / "snapshots" / "1", {"photo": "mine"})
    with pytest.raises(pipeline.EtlError, match="is no store"):
        pipeline.ingest(SAMPLES, store=tmp_path)
    assert (tmp_path / "snapshots" / "1" / "photo").exists()


@pytest.mark.parametrize(
    ("name", "cause"), [("s3://bucket/store", "must be a local folder"), ("a?b", "with `?`"), ("a\\b", "with `\\`")]
)
def test_a_place_that_a_store_cannot_use_is_refused(etl, tmp_path, name, cause):
    done = etl("ingest", SAMPLES, store=name, cwd=tmp_path, check=False)
    assert done.returncode == 1 and cause in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_catalog_needs_no_newer_duckdb_than_1_1(sample_store):
    with pipeline.connect(sample_store) as db:
        ((tags,),) = db.execute("select tags from duckdb_databases() where database_name = 'catalog'").fetchall()
        definitions = db.execute("""select sql from duckdb_views() where not internal
            union all select macro_definition from duckdb_functions() where not internal""").fetchall()
    assert tags["storage_version"].startswith("v1.0.0")
    # That storage version keeps a lambda in a syntax that later releases warn of, and 1.1 finds no stored `if`.
    assert [sql for (sql,) in definitions if re.search(r"\blambda\b| -> |\bif\W?\(", re.sub("'[^']*'", "", sql))] == []


def test_the_catalog_keeps_nothing_of_what_was_forgotten(etl, tmp_path):
    store = stored(tmp_path, {"leaky.log": CORE + "the word is swordfish\n"})
    ((source_id,),) = ask(store, "select source_id from sources")
    stored(tmp_path, {"b.log": TOFU})
    etl("forget", source_id, "--purge", store=store)
    content = (store / "catalog.duckdb").read_bytes()
    assert [word for word in ("swordfish", "leaky", source_id) if word.encode() in content] == []


def test_a_small_commit_keeps_little_and_each_older_snapshot_still_opens(tmp_path):
    def kept_bytes():
        return sum({status.st_ino: status.st_size for status in map(Path.lstat, store.rglob("*"))}.values())

    sizes, catalog_sizes = [], set()
    for night in range(8):
        store = stored(tmp_path, {f"{night}.log": f"Night {night}\n{CORE}"})
        sizes.append(kept_bytes())
        catalog_sizes.add((store / "catalog.duckdb").stat().st_size)
    assert (sizes[-1] - sizes[1]) / 6 < 250_000
    assert len(catalog_sizes) == 1
    for number in (1, 2, 7, 8):
        with duckdb.connect(store / f"snapshots/{number}/catalog.duckdb", read_only=True) as db:
            assert db.execute("select count(*) from run_overview").fetchall() == [(number,)]
    with pipeline.connect(store) as db, pytest.raises(duckdb.Error, match="does not exist"):
        db.execute(f"attach '{store}/snapshots/3/catalog.duckdb' as old (read_only); from old.runs")

    shutil.move(store / "snapshots" / "8", tmp_path / "moved")
    (store / "current").unlink()
    (store / "current").symlink_to("snapshots/7")
    with duckdb.connect(store / "catalog.duckdb", read_only=True) as db:
        assert db.execute("select count(*) from runs").fetchall() == [(7,)]
    assert ask(stored(tmp_path, {}), "select count(*) from runs") == [(8,)]


def test_what_a_user_changed_in_a_catalog_does_not_reach_the_next(core_store, tmp_path):
    with duckdb.connect(core_store / "catalog.duckdb") as db:
        db.execute("create table mine as from lines; drop view run_overview")
    stored(tmp_path, {"b.log": TOFU})
    assert ask(core_store, "select (select count(*) from run_overview), count(*) from duckdb_tables()") == [(2, 0)]


def test_the_version_is_printed(etl):
    assert re.match(r"etl \d+\.\d+\.\d+", etl("--version", afresh=True).stdout)
