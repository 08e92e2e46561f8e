"""A full disk, a lack of memory and a closed pipe are each taken for what they are."""

import gzip
import os
import subprocess
from pathlib import Path

import duckdb
import pytest
from commands import ETL, etl
from forking import files_up_to
from support import SAMPLES, ask, log_text, write_logs

import pipeline
from pipeline.ingestion import parser
from pipeline.present import export

LOG = log_text("terraform-1.5.7-core-panic.log")


@pytest.mark.parametrize("command", [["report", "--run", "latest", "-o"], ["profile", "latest", "--trace"]])
def test_a_full_disk_leaves_the_earlier_file(tmp_path, sample_store, command):
    file = write_logs(tmp_path, {"out": "earlier"}) / "out"
    done = etl(*command, file, store=sample_store, check=False, forked=files_up_to(1000))
    assert done.returncode == 1 and "the disk is full" in done.stderr and "rebuild" not in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_written_file_keeps_its_link_and_its_mode(tmp_path, sample_store):
    file = write_logs(tmp_path, {"out": "earlier"}) / "out"
    file.chmod(0o600)
    (tmp_path / "link").symlink_to(file)
    etl("profile", "latest", "--trace", tmp_path / "link", store=sample_store)
    assert "traceEvents" in file.read_text() and file.stat().st_mode & 0o777 == 0o600


def test_an_export_names_a_full_disk(tmp_path, sample_store):
    done = etl("export", tmp_path, store=sample_store, check=False, forked=files_up_to(20_000))
    assert done.returncode == 1 and "the disk is full" in done.stderr and "rebuild" not in done.stderr


def test_an_archive_is_not_blamed_for_a_full_temporary_folder(tmp_path):
    logs = write_logs(tmp_path / "logs", {"big.gz": gzip.compress(b"x" * 40_000_000, 1), "good.log": LOG})
    done = etl("ingest", logs, store=tmp_path / "store", check=False, forked=files_up_to(5_000_000))
    assert "big.gz: the disk is full" in done.stderr and "damaged" not in done.stderr and "1 stored" in done.stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", [["views"], ["sql", "select 1"], ["sql", "lines", "--format", "csv"]])
def test_output_to_a_full_disk_is_an_error(sample_store, command):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([ETL, *command, "--store", sample_store], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr == "Error: The command failed, as the disk is full: [Errno 28] No space left on device\n"


def test_a_file_that_needs_too_much_memory_fails_alone_and_is_no_bug(tmp_path, monkeypatch):
    read_stories = parser.read_stories

    def greedy(runs, rules):
        stories = read_stories(runs, rules)
        return bytes(2**62) if any(story.identity.tool == "opentofu" for story in stories) else stories

    monkeypatch.setattr(parser, "read_stories", greedy)
    summary = pipeline.ingest(SAMPLES.glob("*core-panic.log"), store=tmp_path)
    assert (summary.stored, [reason for _, reason in summary.failed]) == (1, ["there is not enough memory"])


def query_too_much():
    duckdb.connect(config={"memory_limit": "10MB"}).execute("select list(range) from range(50_000_000)").fetchall()


@pytest.mark.parametrize("need", [lambda: bytes(2**62), query_too_much])
def test_a_command_names_a_lack_of_memory(tmp_path, sample_store, monkeypatch, need):
    monkeypatch.setattr(export, "_write_parquet", lambda *arguments: need())
    done = etl("export", tmp_path, store=sample_store, check=False)
    assert done.returncode == 1 and "there is not enough memory" in done.stderr and "rebuild" not in done.stderr


def unread(*arguments):
    """The exit code of a command whose reader has left before the first line, and what it wrote to stderr."""
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([ETL, *arguments], stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    return done.returncode, done.stderr


def test_a_reader_that_leaves_early_does_not_change_the_exit_code(tmp_path):
    log, store = SAMPLES / "terraform-0.12.31-provider-panic.log", ["--store", tmp_path]
    assert unread("ingest", log, *store) == (0, "")
    assert ask(tmp_path, "select count(*) from runs") == [(1,)]
    assert unread("ingest", log, "absent", *store) == (1, "Failed absent: No such file or directory\n")
    for command in (["sql", "lines", "--format", "csv"], ["sql", "select 1"], ["redact", log]):
        assert unread(*command, *store) == (0, "")
