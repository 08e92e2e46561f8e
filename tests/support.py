"""What several test modules share."""

import lzma
from pathlib import Path

import pipeline

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "data" / "samples"
RECORDED = Path(__file__).parent / "recorded"
CASES = Path(__file__).parent / "cases"


def log_text(name):
    """A log from data/samples or tests/recorded."""
    if (SAMPLES / name).exists():
        return (SAMPLES / name).read_text("utf-8")
    return lzma.decompress((RECORDED / f"{name}.xz").read_bytes()).decode()


def write_logs(folder, logs):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in logs.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def stored(folder, logs):
    """A new store in `folder` that holds these logs, given by file name."""
    summary = pipeline.ingest([write_logs(folder / "logs", logs)], store=folder / "store")
    assert summary.failed == []
    return folder / "store"


def ask(store, query, *parameters):
    with pipeline.connect(store) as db:
        return db.execute(query, parameters).fetchall()


def every_row(store, leave_out=()):
    """Each public table and stored result, sorted."""
    names = ask(store, "select schema_name || '.' || view_name from duckdb_views() where sql like '%read_parquet%'")
    names = [name for (name,) in names if name.partition(".")[2] not in ("inputs", *leave_out)]
    assert len(names) > 15
    return {name: ask(store, f"from {name} order by all") for name in names}
