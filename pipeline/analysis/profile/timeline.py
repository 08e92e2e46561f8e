"""Gathers when each phase, resource and API call of a run began and ended, for `etl profile --trace`."""

from collections import defaultdict
from typing import TypedDict

from pipeline.analysis.profile.api_time import OperationName
from pipeline.analysis.profile.runs import ProfiledRun, RunFacts
from pipeline.errors import EtlError
from pipeline.store.sql_files import ask_grouped


class TimedPhase(TypedDict):
    phase: str
    start_ms: float  # As every `start_ms` here, from the start of the run.
    end_ms: float


class WalkTimes(TypedDict):
    walk_id: str
    walk: str | None
    build_ms: float | None
    duration_ms: float


class WalkStartRow(WalkTimes):
    start_ms: float | None


class TimedWalk(WalkTimes):
    start_ms: float


class VisitDetails(TypedDict):
    vertex_id: str
    name: str
    kind: str
    action: str | None
    status: str
    timed_by: str | None
    resolution_ms: float
    path_position: int | None
    duration_ms: float | None
    wait_ms: float | None
    work_ms: float | None


class TimedVisit(TypedDict):
    offset_ms: float  # From the start of its walk.
    details: VisitDetails


class CallDetails(OperationName):
    address: str | None
    resource_type: str | None
    status_code: int | None
    error_code: str | None
    attempt: int | None
    is_throttled: bool
    paired_by: str | None
    line_no: int
    backoff_ms: float | None
    poll_ms: float | None
    duration_ms: float | None
    outcome: str


class TimedCall(TypedDict):
    start_ms: float
    end_ms: float
    details: CallDetails


class RunTimeline(TypedDict):
    run: RunFacts
    phases: list[TimedPhase]  # Without the walks.
    walks: list[TimedWalk]
    visits: defaultdict[str, list[TimedVisit]]  # By walk.
    calls: defaultdict[str, list[TimedCall]]  # By the vertex that made them, else their RPC, else each alone.


def timeline_of(run: ProfiledRun) -> RunTimeline:
    walks, phases = _walks(run), run.ask("profile/timeline_phases", TimedPhase)
    calls = ask_grouped(run.db, "profile/timeline_calls", TimedCall, run=run.run_id)
    if not (walks or phases or calls):
        raise EtlError("This log does not say when anything started, so it has no trace. A log with TF_LOG=TRACE does.")
    visits = ask_grouped(run.db, "profile/timeline_visits", TimedVisit, run=run.run_id)
    return {"run": run.describe(), "phases": phases, "walks": walks, "visits": visits, "calls": calls}


def _walks(run: ProfiledRun) -> list[TimedWalk]:
    walks: list[TimedWalk] = []
    previous_end_ms = 0.0
    for row in run.ask("profile/timeline_walks", WalkStartRow):
        # In a log without dates, a walk has no start of its own if it directly follows one of the same kind, or if an
        # older release stored it. It is then put right after the walk before it.
        start_ms = previous_end_ms + (row["build_ms"] or 0) if row["start_ms"] is None else row["start_ms"]
        walks.append({**row, "start_ms": start_ms})
        previous_end_ms = start_ms + row["duration_ms"]
    return walks
