"""Gathers where a run's time went. The result is also what `etl profile --format json` prints."""

from typing import TypedDict

from pipeline.analysis.profile.api_time import ApiTime, api_time
from pipeline.analysis.profile.runs import BudgetPart, ProfiledRun, RunFacts, TimeToFailure
from pipeline.analysis.profile.savings import PhaseTime, Saving, best_savings
from pipeline.analysis.profile.walks import Bottleneck, MainWalk, WalkRow, main_walk
from pipeline.store.sql_files import ask_values

_LISTED = 8


class UnfinishedVertex(TypedDict):
    name: str
    open_ms: float | None
    open_resolution_ms: float | None
    blocks: int
    is_queued: bool


class RpcTime(TypedDict):
    plugin: str | None
    rpc: str | None
    resource_type: str | None
    calls: int
    total_ms: float
    max_ms: float


class UnreadTraffic(TypedDict):
    line_no: int


class Timings(TypedDict):
    """docs/profiling.md describes each key."""

    run: RunFacts
    budget: list[BudgetPart]
    resource_resolution_ms: float | None
    main_walk: MainWalk | None
    advice: list[Saving]
    unfinished: list[UnfinishedVertex]
    awaited: list[str]
    failed: list[TimeToFailure]
    phases: list[PhaseTime]
    api: ApiTime | None
    rpcs: list[RpcTime]
    unread_traffic: UnreadTraffic | None


def gather(run: ProfiledRun) -> Timings:
    facts, budget, phases = run.describe(), run.budget(), run.ask("profile/phases", PhaseTime)
    walks = run.ask("profile/walks", WalkRow)
    bottlenecks = run.ask("profile/bottlenecks", Bottleneck) if walks else []
    has_timed_resources = any(walk["timed"] for walk in walks)
    api = api_time(run, walks[0]["walk_id"] if walks else None)
    return {
        "run": facts,
        "budget": budget,
        "resource_resolution_ms": max(walk["resolution_ms"] for walk in walks) if has_timed_resources else None,
        "main_walk": main_walk(run, walks[0], bottlenecks) if walks else None,
        "advice": best_savings(run, facts, budget, bottlenecks, phases, api["throttling"] if api else None),
        "unfinished": run.ask("profile/unfinished", UnfinishedVertex),
        "awaited": ask_values(run.db, "profile/awaited", str, run=run.run_id),
        "failed": run.failed(),
        "phases": phases,
        "api": api,
        "rpcs": run.ask("profile/rpcs", RpcTime, listed=_LISTED),
        "unread_traffic": next(iter(run.ask("profile/unread_traffic", UnreadTraffic)), None),
    }
