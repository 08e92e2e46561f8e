"""Finds the runs that a user means by an id, a log file or `latest`."""

from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.queries import ask
from pipeline.errors import EtlError
from pipeline.store.lookup import find_run
from pipeline.store.querying import Record, select

Connect = Callable[[], DuckDBPyConnection]  # To the store, which is opened only if it is needed.


class RunId(TypedDict):
    run_id: str


def one_run(name: str, connect: Connect) -> ProfiledRun:
    """Of a file with several runs, one that is still waiting for something, else its longest."""
    found = _candidates(name, connect)
    return next((run for run, facts in found if facts["is_under_way"]), found[0][0])


def runs_to_judge(name: str, connect: Connect) -> list[ProfiledRun]:
    """`latest` and a kept log stand for all the plans and applies of their recording, and an id for its run alone."""
    run = one_run(name, connect)
    rows = ask(run.db, "recording_runs", RunId, run=run.run_id) if name == "latest" or _is_file(name) else []
    return [ProfiledRun(run.db, row["run_id"]) for row in rows] or [run]


def _is_file(name: str) -> bool:
    return name == "-" or Path(name).exists() or any(mark in name for mark in "./")


def two_runs(first: str, second: str, connect: Connect) -> tuple[ProfiledRun, ProfiledRun]:
    """Of files with several runs, the longest that are of one command, and if possible of one workspace and unit."""
    old, new = _candidates(first, connect), _candidates(second, connect)
    for alike in (("command", "workspace", "unit"), ("command", "unit"), ("command",)):
        longest = {tuple(facts[name] for name in alike): run for run, facts in reversed(old)}
        for run, facts in new:
            if match := longest.get(tuple(facts[name] for name in alike)):
                return match, run
    return old[0][0], new[0][0]


def _candidates(name: str, connect: Connect) -> list[tuple[ProfiledRun, Record]]:
    """Longest first, but a recording's plans, applies and failures before its other runs."""
    if _is_file(name):
        from pipeline.ingestion.in_memory import tables_of  # It brings polars, which a stored run does not need.

        db, run_id = tables_of(name), None
    else:
        db = connect()
        run_id = find_run(db, name)
    query = """select run_id, command, workspace, unit,
            outcome = 'unknown' and exit_code is null and run_id in (select run_id from internal.cut_runs)
                and (recorded_at is not null or last_line = max(last_line) over (partition by source_id))
                as is_under_way
        from runs join internal.run_lengths using (run_id)
        where run_id = coalesce($run, run_id)
        order by recorded_at is not null and internal.run_weight(command, outcome) < 2, duration_ms desc nulls last,
            (select sum(work_ms) from vertices where vertices.run_id = runs.run_id) desc nulls last,
            source_id, first_line"""
    rows = select(db, query, {"run": run_id})
    if not rows:
        raise EtlError(f"{name} holds no run.")
    return [(ProfiledRun(db, row["run_id"], None if run_id else len(rows)), row) for row in rows]
