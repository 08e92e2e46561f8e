"""Finds the runs that a user means by an id, a log file or `latest`."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypedDict

from duckdb import DuckDBPyConnection

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.errors import EtlError
from pipeline.store.lookup import find_run
from pipeline.store.sql_files import ask, ask_values

Connect = Callable[[], DuckDBPyConnection]  # Opens the store. A profile of a file never calls it, and needs no store.

# What two runs should share to be compared, from the best match to the loosest.
_ALIKE: list[list[Literal["command", "workspace", "unit"]]] = [
    ["command", "workspace", "unit"],
    ["command", "unit"],
    ["command"],
]


class CandidateRun(TypedDict):
    run_id: str
    command: str | None
    workspace: str | None
    unit: str | None
    is_under_way: bool | None


def one_run(name: str, connect: Connect) -> ProfiledRun:
    """If `name` is a file with several runs: one that is still waiting for something, else the longest."""
    found = _candidates(name, connect)
    return next((run for run, facts in found if facts["is_under_way"]), found[0][0])


def runs_to_judge(name: str, connect: Connect) -> list[ProfiledRun]:
    """An id stands for its run alone. `latest` or a file stands for every plan and apply that was recorded with it."""
    run = one_run(name, connect)
    run_ids = (
        ask_values(run.db, "compare/recording_runs", str, run=run.run_id) if name == "latest" or _is_file(name) else []
    )
    return [ProfiledRun(run.db, run_id) for run_id in run_ids] or [run]


def two_runs(first: str, second: str, connect: Connect) -> tuple[ProfiledRun, ProfiledRun]:
    """If the files have several runs: the longest pair with the same command and, if possible, workspace and unit."""
    old, new = _candidates(first, connect), _candidates(second, connect)
    for shared in _ALIKE:
        longest = {tuple(facts[name] for name in shared): run for run, facts in reversed(old)}
        for run, facts in new:
            if match := longest.get(tuple(facts[name] for name in shared)):
                return match, run
    return old[0][0], new[0][0]


def _is_file(name: str) -> bool:
    """No id has a dot or a slash, so a mistyped `aply.log` is reported as a missing file and not as an unknown id."""
    return name == "-" or Path(name).exists() or any(mark in name for mark in "./")


def _candidates(name: str, connect: Connect) -> list[tuple[ProfiledRun, CandidateRun]]:
    if _is_file(name):
        from pipeline.ingestion.in_memory import tables_of  # It loads polars, which a stored run does not need.

        db, run_id = tables_of(name), None
    else:
        db = connect()
        run_id = find_run(db, name)
    if not (rows := ask(db, "profile/candidate_runs", CandidateRun, run=run_id)):
        raise EtlError(f"{name} holds no run.")
    return [(ProfiledRun(db, row["run_id"], None if run_id else len(rows)), row) for row in rows]
