"""What several test modules share."""

import lzma
from contextlib import contextmanager
from pathlib import Path

from commands import etl

import pipeline

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "data" / "samples"
RECORDED = Path(__file__).parent / "recorded"
CASES = Path(__file__).parent / "cases"
EXCERPTS = Path(__file__).parent / "excerpts"
PLANS = Path(__file__).parent / "plans"
CORPUS = [SAMPLES, RECORDED, PLANS, EXCERPTS, *sorted(CASES.glob("*/input.log"))]


def log_text(name):
    """A log from data/samples, tests/recorded or tests/plans."""
    if (SAMPLES / name).exists():
        return (SAMPLES / name).read_text("utf-8")
    folder = PLANS if (PLANS / f"{name}.xz").exists() else RECORDED
    return lzma.decompress((folder / f"{name}.xz").read_bytes()).decode()


def write_logs(folder, logs):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in logs.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def stored(folder, logs):
    """A new store in `folder` that holds these logs, given by file name."""
    summary = pipeline.ingest([write_logs(folder / "logs", logs)], store=folder / "store", jobs=1)
    assert summary.failed == []
    return folder / "store"


def ask(store, query, *parameters):
    with pipeline.connect(store) as db:
        return db.execute(query, parameters).fetchall()


@contextmanager
def held_open(store):
    """For a store that no longer changes. While one connection is open, the next takes a tenth of the time."""
    with pipeline.connect(store):
        yield store


def said(*args):
    """What a command that succeeds prints."""
    return etl(*args).stdout


def every_row(store, leave_out=()):
    """Each public table and stored result, sorted."""
    query = "select schema_name || '.' || view_name from duckdb_views() where sql like '%read_parquet%'"
    with pipeline.connect(store) as db:
        names = [name for (name,) in db.execute(query).fetchall()]
        names = [name for name in names if name.partition(".")[2] not in ("inputs", *leave_out)]
        assert len(names) > 15
        return {name: db.execute(f"from {name} order by all").fetchall() for name in names}


# What no wrapper may change. Its clock may add times to a console that has none.
ANSWERS = [
    "select tool, version, command, outcome, if(clock = 'log', started_at, null), source_id from runs",
    "select origin, program, program_version, message, top_frame, signature, source_id from panics",
    "select function, file, line, source_id from frames",
    "select plugin, cause, operation, eval_node, source_id from provider_failures join runs using (run_id)",
    "select address, role, source_id from failed_resources join runs using (run_id)",
    "select walk, address, action, status, wait_ms, if(clock = 'log', work_ms, null), source_id"
    " from resource_timings join runs using (run_id)",
    "select walk, position, address, source_id from critical_path join runs using (run_id)",
    "select address, summary, source_id from errors",
]


def answers(store):
    """By the name of the file that the test wrote."""
    with held_open(store):
        locations = ask(store, "select source_id, parse_filename(split_part(path, '!/', 1)) from locations")
        tables = [ask(store, f"{query} order by all") for query in ANSWERS]
    found = {name: [[] for _ in ANSWERS] for _, name in locations}
    for index, rows in enumerate(tables):
        for *row, source_id in rows:
            for name in (name for located, name in locations if located == source_id):
                found[name][index].append(row)
    return found
