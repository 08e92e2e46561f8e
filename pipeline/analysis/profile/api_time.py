"""Gathers what a run's API calls cost, how they failed, and whether it was throttled."""

from typing import TypedDict

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.queries import ask
from pipeline.store.querying import Record

REPEATED = 3  # A call that fails so many times in a row keeps failing.
_LISTED = 8
_MATERIAL = 0.1  # Of the work, as for one walk in internal.provider_time.
_CALLS = "from api_calls where run_id = $run and plugin is distinct from 'backend'"


class ApiFailure(TypedDict):
    plugin: str
    service: str | None
    operation: str | None
    status_code: int | None
    error_code: str | None
    failures: int
    in_a_row: int
    lasted_ms: float | None
    has_recovered: bool
    line_no: int


class UnreadTraffic(TypedDict):
    line_no: int


def unread_traffic(run: ProfiledRun) -> UnreadTraffic | None:
    return next(iter(ask(run.db, "unread_traffic", UnreadTraffic, run=run.run_id)), None)


def api_time(run: ProfiledRun, main_walk_id: str | None) -> Record | None:
    """None if the log shows no calls of providers."""
    walks = run.select("from internal.provider_time left join walks using (run_id, walk_id) where run_id = $run")
    if not walks:
        return None
    (counts,) = run.select(f"select count(*) as attempts, count(*) filter (is_throttled) as throttled {_CALLS}")
    (inside,) = run.select("select sum(duration_ms) as provider_ms from rpcs where run_id = $run")
    times = {name: sum(walk[name] for walk in walks) for name in ("api_ms", "backoff_ms", "poll_ms")}
    operations = run.select(
        f"""with chosen as (select * replace (null::varchar as resource_type) {_CALLS})
        select * exclude (resource_type, runs) from internal.api_latency_of('chosen') limit {_LISTED}"""
    )
    (last,) = run.select(
        f"""select service, operation, outcome, is_throttled, poll_no, line_no {_CALLS}
        order by outcome = 'unanswered' desc, line_no desc limit 1"""
    )
    return {
        **counts,
        **inside,
        **times,
        "throttling": _throttling(run, walks, main_walk_id),
        "operations": operations,
        "last_call": last,
        "failures": ask(run.db, "api_failures", ApiFailure, run=run.run_id, repeated=REPEATED, listed=_LISTED),
    }


def _throttling(run: ProfiledRun, walks: list[Record], main_walk_id: str | None) -> Record | None:
    """None unless it mattered in the main walk, or to the run as a whole."""
    held = [walk for walk in walks if walk["is_throttled"]]
    query = "select coalesce(sum(work_ms), 0) as ms from resource_timings where run_id = $run"
    work_ms = max(run.select(query)[0]["ms"], sum(walk["all_work_ms"] for walk in walks))
    is_material = sum(walk["throttled_ms"] for walk in held) >= _MATERIAL * work_ms
    if not held or not (is_material or any(walk["walk_id"] == main_walk_id for walk in held)):
        return None
    worst = run.select(
        f"""select plugin, service, operation, count(*) as attempts, count(*) filter (is_throttled) as throttled,
            sum(backoff_ms) filter (follows_throttle) as backoff_ms
        {_CALLS} group by all having sum(backoff_ms) filter (follows_throttle) > 0
        order by sum(backoff_ms) filter (follows_throttle) desc, service, operation limit {_LISTED}"""
    )
    backoff_ms = sum(walk["throttled_ms"] for walk in walks)
    walk = max(held, key=lambda walk: walk["throttled_ms"])["walk"]
    return {"backoff_ms": backoff_ms, "share": backoff_ms / work_ms, "walk": walk, "operations": worst}
