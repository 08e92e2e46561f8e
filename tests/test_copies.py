"""Copies of a store that were changed apart and synced, and one store ingested into another."""

import json
import shlex
import shutil
import subprocess

import polars as pl
import pytest
from commands import etl
from store_support import files_of, unpacked
from support import SAMPLES, ask, every_row, log_text, write_logs
from test_inputs import issue

import pipeline

CORE = log_text("terraform-1.5.7-core-panic.log")
TOFU = log_text("opentofu-1.11.5-core-panic.log")
NOTICE = "one was synced over the other"
NAMES = "select parse_filename(path) from sources order by all"
SYNCS = {
    "rsync": "rsync -aH {0}/ {1}/",
    "rsync, newer files only": "rsync -au {0}/ {1}/",
    "rsync, new files only": "rsync -a --ignore-existing {0}/ {1}/",
    "cp -a": "cp -a {0}/. {1}/",
    "cp -r": "cp -r {0}/. {1}/",
}


def take(store, name, text=None, **labels):
    logs = write_logs(store.parent / "logs", {name: text or f"This is {name}\n{CORE}"})
    assert pipeline.ingest(logs / name, store=store, labels=labels).failed == []


def sync(source, target, how="cp -a"):
    command = SYNCS[how].format(source, target).split()
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    subprocess.run(command, check=True)


def keep_both(store):
    """Runs the command that the notice gives."""
    _, name, *arguments = shlex.split(etl("sql", "runs", store=store).stderr.partition("To keep both, run: ")[2])
    done = etl(name, *arguments, store=store)
    assert NOTICE not in done.stderr + etl("views", store=store).stderr
    return done


def names(store):
    """Of the logs, once it is checked that polars sees each row once."""
    with pipeline.connect(store) as db:
        for table in ("sources", "runs", "lines"):
            rows = pl.read_parquet(store / "current" / table / "*.parquet")
            assert [(rows.height, rows.n_unique())] == db.execute(f"select count(*), count(*) from {table}").fetchall()
        return [name for (name,) in db.execute(NAMES).fetchall()]


def mark(store, name, version):
    query = "select panic_id from panics join sources using (source_id) where parse_filename(path) = ?"
    etl("mark", ask(store, query, name)[0][0], "--fixed-in", version, store=store)


def copy(store, folder, name):
    return shutil.copytree(store, folder / name, symlinks=True)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    take(store := tmp_path_factory.mktemp("base") / "store", "base.log")
    return store


@pytest.fixture
def copies(base, tmp_path):
    return copy(base, tmp_path, "ours"), copy(base, tmp_path, "theirs")


@pytest.fixture(scope="module")
def changed_apart(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("apart")
    take(ours := copy(base, folder, "ours"), "a.log", team="a")
    take(theirs := copy(base, folder, "theirs"), "b.log", TOFU, team="b")
    shutil.rmtree(folder / "logs")
    return ours, theirs


@pytest.fixture
def diverged(changed_apart, tmp_path):
    """Two copies that each took a log of their own. The logs' files are gone."""
    return [copy(store, tmp_path, store.name) for store in changed_apart]


@pytest.mark.parametrize("how", SYNCS)
def test_a_sync_of_diverged_copies_is_said_and_both_are_kept(diverged, how):
    ours, theirs = diverged
    sync(theirs, ours, how)
    shutil.rmtree(theirs)
    assert "1 stored, 1 already known" in keep_both(ours).stdout
    assert names(ours) == ["a.log", "b.log", "base.log"]
    assert ask(ours, "select value from labels order by all") == [("a",), ("b",)]


@pytest.fixture(scope="module")
def histories(base, tmp_path_factory):
    """Two copies, each after one more log and after five, which is enough for their parts to be compacted."""
    folder = tmp_path_factory.mktemp("histories")
    for name in ("ours", "theirs"):
        store = copy(base, folder, name)
        for count in range(1, 6):
            take(store, f"{name}-{count}.log")
            copy(store, folder, f"{name}-{count}")
    return folder


@pytest.mark.parametrize(
    ("our_logs", "their_logs", "has_older_snapshots"), [(1, 5, False), (5, 1, True), (5, 5, False)]
)
def test_no_writer_deletes_the_other_copys_parts(
    base, histories, tmp_path, monkeypatch, our_logs, their_logs, has_older_snapshots
):
    ours = copy(histories / f"ours-{our_logs}", tmp_path, "ours")
    theirs = copy(histories / f"theirs-{their_logs}", tmp_path, "theirs")
    monkeypatch.setenv("ETL_GRACE_HOURS", "24" if has_older_snapshots else "0")
    for store in (ours, theirs):
        pipeline.ingest(base.with_name("logs"), store=store)  # It has nothing new, and only clears up.
        assert (len(list(store.glob("snapshots/*"))) > 1) == has_older_snapshots
    sync(theirs, ours)
    monkeypatch.setenv("ETL_GRACE_HOURS", "0")
    later = write_logs(ours.parent / "logs", {"later.log": TOFU}) / "later.log"
    assert NOTICE in etl("ingest", later, store=ours).stderr
    assert NOTICE in etl("rebuild", store=ours).stderr
    refused = etl("forget", "--purge", store=ours, check=False)
    assert refused.returncode == 1 and NOTICE in refused.stderr
    keep_both(ours)
    assert len(list((ours / "snapshots").iterdir())) == 1
    logs = [*histories.glob(f"logs/ours-[1-{our_logs}].log"), *histories.glob(f"logs/theirs-[1-{their_logs}].log")]
    pipeline.ingest([base.with_name("logs"), *logs, later], store=tmp_path / "fresh")
    assert len(names(ours)) == our_logs + their_logs + 2
    assert every_row(ours) == every_row(tmp_path / "fresh")

    sync(theirs, ours)
    assert NOTICE not in etl("views", store=ours).stderr
    sync(ours, theirs)
    assert etl("views", store=ours).stderr == etl("views", store=theirs).stderr == ""
    assert len(names(theirs)) == len(names(ours)) == our_logs + their_logs + 2


def test_python_callers_are_warned(diverged, caplog):
    ours, theirs = diverged
    sync(theirs, ours)
    pipeline.connect(ours).close()
    assert NOTICE in caplog.text


@pytest.fixture(scope="module")
def marked_apart(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("marked")
    ours, theirs = copy(base, folder, "ours"), copy(base, folder, "theirs")
    take(ours, "tf.log", TOFU[:-30], env="prod")
    mark(ours, "tf.log", "1.12.0")
    mark(ours, "base.log", "1.6.0")
    take(ours, "old.json", json.dumps([issue(1, f"Once\n{CORE}"), issue(2, "Please add a feature.")]))
    take(theirs, "tf.log", TOFU + "And more.\n")
    mark(theirs, "base.log", "1.7.0")
    take(theirs, "new.json", json.dumps([issue(1, f"Once\n{CORE}", "Me too."), issue(3, "Another feature.")]))
    return ours, theirs


@pytest.mark.parametrize("is_reversed", [False, True])
def test_marks_issues_and_grown_files_of_both_copies_come_together(marked_apart, tmp_path, is_reversed):
    copies = [copy(store, tmp_path, store.name) for store in marked_apart]
    other, store = reversed(copies) if is_reversed else copies
    sync(other, store)
    keep_both(store)
    assert names(store) == ["base.log", "new.json#1", "tf.log"]
    assert ask(store, "select fixed_in from crash_signatures order by program") == [("1.12.0",), ("1.7.0",)]
    assert ask(store, "select number from issues order by all") == [(1,), (2,), (3,)]
    assert ask(store, "select count(*) from internal.posts join issues using (source_id)") == [(2,)]
    assert ask(store, "select value, bytes from labels join sources using (source_id)") == [
        ("prod", len(TOFU.encode()) + 10)
    ]


def test_a_backup_that_is_only_brought_up_to_date_has_not_diverged(copies, monkeypatch):
    ours, backup = copies
    monkeypatch.setenv("ETL_GRACE_HOURS", "0")
    for night in range(2):
        take(ours, f"{night}-a.log")
        take(ours, f"{night}-b.log")
        sync(ours, backup)
        assert etl("views", store=backup).stderr == ""
    assert names(backup) == names(ours)


def test_copies_that_an_older_release_changed_are_kept_too(diverged):
    ours, theirs = diverged
    take(ours, "c.log")
    for history in ours.parent.rglob("history-*.txt"):
        history.unlink()
    sync(theirs, ours)
    take(ours, "d.log")
    keep_both(ours)
    assert names(ours) == ["a.log", "b.log", "base.log", "c.log", "d.log"]
    take(ours, "e.log")
    next(ours.glob("current/history-*.txt")).unlink()
    assert NOTICE not in etl("views", store=ours).stderr


def test_a_sync_that_was_cut_short_is_named_and_can_be_finished(diverged):
    ours, theirs = diverged
    own_lines = {part.name for part in ours.glob("current/lines/*")}
    sync(theirs, ours, "rsync, new files only")
    next(part for part in ours.glob("current/lines/*") if part.name not in own_lines).unlink()
    done = etl("ingest", ours, store=ours, check=False)
    assert done.returncode == 1 and "lacks some of its lines" in done.stderr and NOTICE in done.stderr
    sync(theirs, ours, "rsync, new files only")
    keep_both(ours)
    assert names(ours) == ["a.log", "b.log", "base.log"]


@pytest.mark.parametrize("number", [1, 2])
def test_a_store_of_any_format_is_ingested_and_stays_as_it_is(tmp_path, number):
    other, store = unpacked(number, tmp_path / "other"), tmp_path / "store"
    before = files_of(other)
    assert "2 stored, 0 already known" in etl("ingest", other, store=store).stdout
    assert "0 stored, 2 already known" in etl("ingest", other, store=store).stdout
    assert files_of(other) == before
    assert [path.name for path in (store / "snapshots").iterdir()] == ["1"]
    etl("rebuild", store=other)
    assert every_row(store) == every_row(other)


def test_an_ingested_store_takes_labels_and_names_those_that_differ(copies):
    ours, theirs = copies
    take(ours, "base.log", env="prod")
    take(theirs, "base.log", env="test", team="b")
    done = etl("ingest", theirs, SAMPLES / "opentofu-1.11.5-core-panic.log", "--label", "from=ci", store=ours)
    assert "keeps its label env=prod. The other store has env=test." in done.stderr
    assert ask(ours, "select key || '=' || value, count(*) from labels group by all order by all") == [
        ("env=prod", 1),
        ("from=ci", 2),
        ("team=b", 1),
    ]


def test_a_damaged_store_fails_alone(copies):
    ours, theirs = copies
    next(theirs.glob("current/lines/*")).unlink()
    done = etl("ingest", theirs, SAMPLES / "opentofu-1.11.5-core-panic.log", store=ours, check=False)
    assert done.returncode == 1 and "Table `lines`" in done.stderr and "1 stored" in done.stdout
