"""Gathers what a run was waiting for, if its log has no end, or ends in Ctrl-C or a dump of its goroutines."""

from collections.abc import Sequence
from typing import TypedDict

from pipeline.analysis.phases import OUTSIDE_WALKS
from pipeline.analysis.triage.calls import OpenCall, never_ended
from pipeline.analysis.triage.scope import Scope
from pipeline.store.sql_files import ask, ask_grouped

# Healthy runs also log `vertex "root" is waiting for ...` every five seconds, so a short wait proves nothing.
_STALL_MS = 60_000
_GOROUTINE_GROUPS = 6
_DUMPS = ["requested dump", "deadlock"]  # The values of `panics.message_class` for which Go prints all goroutines.


class UnendedRun(TypedDict):
    run_id: str
    has_dump: bool
    length_ms: float | None


class OpenPhase(TypedDict):
    run_id: str
    phase: str
    duration_ms: float | None


class AwaitedVertex(TypedDict):
    name: str
    action: str | None
    open_ms: float | None
    blocks: int  # How many other vertices wait for it.


class GoroutineGroup(TypedDict):
    program: str | None
    function: str
    state: str | None
    goroutines: int
    max_wait_minutes: int | None


class WaitFinding(TypedDict):
    run_id: str
    is_stalled: bool
    waited_ms: float | None
    phase: str | None
    vertices: list[AwaitedVertex]
    calls: list[OpenCall]
    goroutines: list[GoroutineGroup]


def waits_of(scope: Scope) -> list[WaitFinding]:
    db, run_ids = scope.db, scope.run_ids
    if not (runs := ask(db, "triage/runs_that_may_wait", UnendedRun, runs=run_ids, dumps=_DUMPS)):
        return []
    phases = {
        row["run_id"]: row for row in ask(db, "triage/open_phases", OpenPhase, runs=run_ids, phases=OUTSIDE_WALKS)
    }
    vertices = ask_grouped(db, "triage/awaited_vertices", AwaitedVertex, runs=run_ids, dumps=_DUMPS)
    goroutines = {}
    if any(run["has_dump"] for run in runs):
        goroutines = dict(ask_grouped(db, "triage/dumped_goroutines", GoroutineGroup, runs=run_ids, dumps=_DUMPS))
    calls = never_ended(scope)

    waits: list[WaitFinding] = []
    for run in runs:
        run_id, phase = run["run_id"], phases.get(run["run_id"])
        if phase or vertices[run_id] or calls[run_id] or run_id in goroutines:
            waited_ms = _time_waited(run, phase, vertices[run_id], calls[run_id])
            waits.append(
                {
                    "run_id": run_id,
                    "is_stalled": run["has_dump"] or (waited_ms or 0) >= _STALL_MS,
                    "waited_ms": waited_ms,
                    "phase": phase["phase"] if phase else None,
                    "vertices": vertices[run_id],
                    "calls": calls[run_id],
                    "goroutines": goroutines.get(run_id, [])[:_GOROUTINE_GROUPS],
                }
            )
    return waits


def _time_waited(
    run: UnendedRun, phase: OpenPhase | None, vertices: Sequence[AwaitedVertex], calls: Sequence[OpenCall]
) -> float | None:
    """For how long the run had started nothing new."""
    if open_ms := [vertex["open_ms"] for vertex in vertices if vertex["open_ms"] is not None]:
        return min(open_ms)  # Of the resource that started last.
    if vertices and not any(vertex["action"] for vertex in vertices):
        return run["length_ms"]  # The log is an excerpt with nothing but `is waiting for` lines.
    lengths = [phase["duration_ms"] if phase else None, *(call["open_ms"] for call in calls)]
    return max(filter(None, lengths), default=None)
