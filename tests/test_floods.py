"""Memory follows the size of a chunk, however short the lines are."""

import gzip
import subprocess
import sys
from pathlib import Path

import pytest
from support import ask, every_row, log_text, write_logs

import pipeline
from pipeline.ingestion import floods

LOG = log_text("terraform-1.5.7-core-panic.log")
# In a process of its own, since a process starts with the peak of the one that forked it.
PEAK_KB = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // (1024 if sys.platform == "darwin" else 1))
"""


@pytest.mark.parametrize(("files", "text"), [(1, b"\n"), (100, b"\n"), (1, b"a\nb\n")])
def test_20_mb_of_blank_or_short_lines_take_under_1_gb(tmp_path, files, text):
    packed = {f"{n}.gz": gzip.compress(text * (20_000_000 // len(text) // files + n)) for n in range(files)}
    logs = write_logs(tmp_path / "logs", packed | {"good.log": LOG})
    command = [Path(sys.executable).with_name("etl"), "ingest", logs, "--store", tmp_path / "store", "--jobs", "1"]
    assert int(subprocess.check_output([sys.executable, "-c", PEAK_KB, *command])) < 950_000
    statuses = "select status, count(*) from sources group by all order by all"
    assert ask(tmp_path / "store", statuses) == [("ingested", 1), ("skipped", files)]


def test_a_flood_changes_no_row_wherever_the_chunks_are_cut(etl, tmp_path, monkeypatch):
    lines = log_text("terraform-0.13.7-provider-panic-console.txt").splitlines(keepends=True)
    text = "".join(["\n" * 2500, *lines[:30], "\n" * 2500, *lines[30:], "y\nn\n" * 1200, LOG])
    logs = write_logs(tmp_path / "logs", {"a.log": text})
    with monkeypatch.context() as patch:
        patch.setattr(floods, "_LINES_KEPT", len(text))
        pipeline.ingest(logs, store=tmp_path / "unfiltered")
    pipeline.ingest(logs, store=tmp_path / "whole")
    redacted_whole = etl("redact", logs / "a.log").stdout
    monkeypatch.setenv("ETL_CHUNK_MB", "0.05")  # More than its bytes, so only its lines cut it.
    pipeline.ingest(logs, store=tmp_path / "cut", jobs=1)
    assert every_row(tmp_path / "cut") == every_row(tmp_path / "whole") == every_row(tmp_path / "unfiltered")
    assert ask(tmp_path / "cut", "select count(*) from lines") == [(text.count("\n"),)]
    assert etl("redact", logs / "a.log").stdout == redacted_whole
