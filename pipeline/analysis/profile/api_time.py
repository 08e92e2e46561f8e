"""Gathers what a run's API calls cost, how they failed, and whether the run was throttled."""

from collections.abc import Sequence
from typing import TypedDict

from pipeline.analysis.profile.runs import ProfiledRun

REPEATED = 3  # A call that fails this many times in a row counts as one that keeps failing.
_LISTED = 8
_LEAST_THROTTLED_SHARE = 0.1  # Of the run's work. sql/internal/provider_time.sql has the same limit for one walk.


class ApiTotals(TypedDict):
    attempts: int
    throttled: int
    provider_ms: float | None
    work_ms: float


class ApiTimeOfWalk(TypedDict):
    walk_id: str | None
    walk: str | None
    api_ms: float
    backoff_ms: float
    poll_ms: float
    throttled_ms: float
    all_work_ms: float
    is_throttled: bool


class OperationName(TypedDict):
    service: str | None
    operation: str | None


class OperationAttempts(OperationName):
    plugin: str | None
    attempts: int
    throttled: int
    backoff_ms: float


class OperationTime(OperationAttempts):
    """A row of `api_latency`, for one run."""

    errors: int
    p50_ms: float | None
    p95_ms: float | None
    total_ms: float | None
    poll_ms: float
    untimed: int


class LastCall(OperationName):
    outcome: str
    is_throttled: bool
    poll_no: int | None
    line_no: int


class ApiFailure(OperationName):
    plugin: str
    status_code: int | None
    error_code: str | None
    failures: int
    in_a_row: int
    lasted_ms: float | None
    has_recovered: bool
    line_no: int


class Throttling(TypedDict):
    backoff_ms: float
    share: float  # Of the resources' work.
    walk: str | None  # The one that backed off longest.
    operations: list[OperationAttempts]


class ApiTime(TypedDict):
    attempts: int
    throttled: int
    provider_ms: float | None
    api_ms: float
    backoff_ms: float
    poll_ms: float
    throttling: Throttling | None
    operations: list[OperationTime]
    last_call: LastCall
    failures: list[ApiFailure]


def api_time(run: ProfiledRun, main_walk_id: str | None) -> ApiTime | None:
    """None if the log shows no API calls of providers."""
    (totals,) = run.ask("profile/api_totals", ApiTotals)
    if not totals["attempts"]:
        return None
    walks = run.ask("profile/api_time_by_walk", ApiTimeOfWalk)
    return {
        "attempts": totals["attempts"],
        "throttled": totals["throttled"],
        "provider_ms": totals["provider_ms"],
        "api_ms": sum(walk["api_ms"] for walk in walks),
        "backoff_ms": sum(walk["backoff_ms"] for walk in walks),
        "poll_ms": sum(walk["poll_ms"] for walk in walks),
        "throttling": _throttling(run, walks, main_walk_id, totals["work_ms"]),
        "operations": run.ask("profile/api_operations", OperationTime, listed=_LISTED),
        "last_call": run.ask("profile/last_api_call", LastCall)[0],
        "failures": run.ask("profile/api_failures", ApiFailure, repeated=REPEATED, listed=_LISTED),
    }


def _throttling(
    run: ProfiledRun, walks: Sequence[ApiTimeOfWalk], main_walk_id: str | None, resource_work_ms: float
) -> Throttling | None:
    """None unless throttling mattered in the main walk, or to the run as a whole.

    A second of back-off in the plan of an apply that takes an hour is not worth a word.
    """
    throttled = [walk for walk in walks if walk["is_throttled"]]
    work_ms = max(
        resource_work_ms, sum(walk["all_work_ms"] for walk in walks)
    )  # Below TRACE, only the calls show work.
    matters_to_run = sum(walk["throttled_ms"] for walk in throttled) >= _LEAST_THROTTLED_SHARE * work_ms
    if not throttled or not (matters_to_run or any(walk["walk_id"] == main_walk_id for walk in throttled)):
        return None
    backoff_ms = sum(walk["throttled_ms"] for walk in walks)
    return {
        "backoff_ms": backoff_ms,
        "share": backoff_ms / work_ms,
        "walk": max(throttled, key=lambda walk: walk["throttled_ms"])["walk"],
        "operations": run.ask("profile/throttled_operations", OperationAttempts, listed=_LISTED),
    }
