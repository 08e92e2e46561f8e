"""Whatever stops a writer, the store is the old snapshot or the new, and the next command carries on."""

import fcntl
import shutil
import signal
import subprocess

import pytest
from commands import ETL, etl
from forking import files_up_to, signalled
from support import SAMPLES, ask, every_row

import pipeline

FIRST = "terraform-1.5.7-core-panic.log"
BOTH = [SAMPLES / FIRST, SAMPLES / "terraform-0.12.31-provider-panic.log"]


@pytest.fixture(scope="module")
def states(shared_store):
    """A store, its rows, and its rows once another log is in."""
    old, new = shared_store("core", SAMPLES / FIRST), shared_store("two panics", BOTH)
    return old, every_row(old), every_row(new)


def assert_recovers(store, new_rows):
    pipeline.ingest(BOTH, store=store)
    assert every_row(store) == new_rows
    assert sorted(path.name for path in store.iterdir()) == [".lock", "catalog.duckdb", "current", "snapshots"]
    assert sorted(path.name for path in (store / "snapshots").iterdir()) == ["1", "2"]
    assert (store / "current").resolve().name == "2"


@pytest.mark.parametrize(
    ("function", "count", "number", "is_committed"),
    [
        ("link", 25, signal.SIGKILL, False),
        ("rename", 1, signal.SIGKILL, False),
        ("symlink", 1, signal.SIGKILL, True),
        ("replace", 1, signal.SIGKILL, True),
        ("rmdir", 1, signal.SIGKILL, True),
        ("link", 10, signal.SIGINT, False),
        ("rename", 1, signal.SIGINT, False),
    ],
)
def test_a_kill_or_ctrl_c_leaves_the_old_snapshot_or_the_new(tmp_path, states, function, count, number, is_committed):
    old, old_rows, new_rows = states
    store = shutil.copytree(old, tmp_path / "store", symlinks=True)
    done = etl("ingest", *BOTH, store=store, check=False, forked=signalled(number, function, count))
    assert done.returncode in (-signal.SIGKILL, 130)
    assert every_row(store) == (new_rows if is_committed else old_rows)
    assert_recovers(store, new_rows)


@pytest.mark.parametrize("limit", [20_000, 200_000], ids=["while writing parts", "while writing the catalog"])
def test_a_full_disk_leaves_the_old_snapshot(tmp_path, states, limit):
    old, old_rows, new_rows = states
    store = shutil.copytree(old, tmp_path / "store", symlinks=True)
    done = etl("ingest", *BOTH, store=store, check=False, forked=files_up_to(limit))
    assert done.returncode == 1 and "cannot be written" in done.stderr
    assert every_row(store) == old_rows
    assert_recovers(store, new_rows)


def test_a_long_ingest_commits_as_it_goes_and_continues_where_it_stopped(tmp_path, sample_store):
    often = {"ETL_COMMIT_SECONDS": "0", "ETL_CHUNK_MB": "0.3"}
    killed = signalled(signal.SIGKILL, "rename", 3)
    done = etl("ingest", SAMPLES, "--jobs", 2, store=tmp_path, env=often, check=False, forked=killed)
    assert done.returncode == -signal.SIGKILL
    ((kept,),) = ask(tmp_path, "select count(*) from sources")
    assert 0 < kept < 14
    summary = pipeline.ingest(SAMPLES, store=tmp_path)
    assert (summary.known, summary.stored) == (kept, 14 - kept)
    assert every_row(tmp_path) == every_row(sample_store)


def test_a_second_writer_waits_and_says_so(core_store):
    command = [ETL, "ingest", *BOTH, "--store", core_store]
    with (core_store / ".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        writer = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        assert "Waiting for another writer" in writer.stderr.readline()
        assert ask(core_store, "select count(*) from runs") == [(1,)]
    assert "1 stored, 1 already known" in writer.communicate(timeout=120)[0]
