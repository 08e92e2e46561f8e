"""Gathers where a run's time went. The result is also what `--format json` prints."""

from collections.abc import Sequence

from pipeline.analysis.profile.api_time import api_time, unread_traffic
from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.profile.savings import best_savings
from pipeline.store.querying import Record

_LISTED = 8
_MOMENTS = 40
_IN_WALK = "run_id = $run and walk_id = $walk"
_VISIT = "address, action, status, work_ms, wait_ms, resolution_ms"


def gather(run: ProfiledRun) -> Record:
    phases = run.select("select * exclude (run_id, line_no) from time_by_phase where run_id = $run")
    bottlenecks = run.select("select * exclude (run_id) from walk_bottlenecks where run_id = $run")
    walks = run.select(
        """select walk_id, walk, count(work_ms) as timed, max(resolution_ms) as resolution_ms,
            walk_id in (select walk_id from internal.main_walk($run)) as is_main
        from resource_timings where run_id = $run group by walk_id, walk order by is_main desc"""
    )
    timed = [walk["resolution_ms"] for walk in walks] if any(walk["timed"] for walk in walks) else []
    api = api_time(run, walks[0]["walk_id"] if walks else None)
    return {
        "run": run.describe(),
        "budget": run.budget(),
        "resource_resolution_ms": max(timed, default=None),
        "main_walk": _walk(run, walks[0], bottlenecks) if walks else None,
        "advice": best_savings(run, bottlenecks, phases, api),
        "unfinished": run.select(
            "select name, open_ms, open_resolution_ms, blocks, is_queued from unfinished_vertices where run_id = $run"
        ),
        "awaited": [
            row["blocked_by"]
            for row in run.select("select distinct blocked_by from wait_chains where run_id = $run order by 1")
        ],
        "failed": run.failed(),
        "phases": phases,
        "api": api,
        "rpcs": run.select(
            f"""select plugin, rpc, resource_type, count(*) as calls, sum(duration_ms) as total_ms,
                max(duration_ms) as max_ms
            from rpcs where run_id = $run and duration_ms is not null
            group by all order by total_ms desc, plugin, rpc, resource_type limit {_LISTED}"""
        ),
        "unread_traffic": unread_traffic(run),
    }


def _walk(run: ProfiledRun, walk: Record, bottlenecks: Sequence[Record]) -> Record:
    def select(query: str) -> list[Record]:
        return run.select(query, walk=walk["walk_id"])

    (length,) = select(f"select duration_ms from walks where {_IN_WALK}")
    steps = select(f"from concurrency where {_IN_WALK} order by offset_ms")
    return {
        **{name: walk[name] for name in ("walk_id", "walk", "resolution_ms")},
        **length,
        "bottleneck": next((one for one in bottlenecks if one["walk_id"] == walk["walk_id"]), None),
        "critical_path": select(f"select {_VISIT} from critical_path where {_IN_WALK} order by position"),
        "slowest": select(
            f"""select {_VISIT} from resource_timings where {_IN_WALK} and work_ms is not null and not is_upper_bound
            order by work_ms desc, address limit {_LISTED}"""
        ),
        "concurrency": _sampled(steps, length["duration_ms"]) if steps and length["duration_ms"] else None,
        "modules": select(
            f"""select module, resources, failed, work_ms, resolution_ms from time_by_module
            where {_IN_WALK} and work_ms is not null order by work_ms desc, module limit {_LISTED}"""
        ),
    }


def _sampled(steps: Sequence[Record], length_ms: float) -> Record:
    """How many resources worked and waited at evenly spaced moments, and at most."""
    moments, at = [], 0
    for moment in range(_MOMENTS):
        while at < len(steps) and steps[at]["offset_ms"] <= (moment + 0.5) * length_ms / _MOMENTS:
            at += 1
        moments.append(steps[at - 1] if at else {"working": 0, "waiting": 0})
    return {
        name: {"samples": [moment[name] for moment in moments], "peak": max(step[name] for step in steps)}
        for name in ("working", "waiting")
    }
