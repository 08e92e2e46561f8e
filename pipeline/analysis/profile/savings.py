"""The changes that would shorten a run most, estimated from its own graph."""

from collections.abc import Iterator, Sequence

from pipeline.analysis.phases import CAN_BE_SHORTENED
from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.analysis.profile.schedule import Schedule
from pipeline.store.querying import Record

_LEAST_SHARE = 0.05  # Of the run's length.
_LEAST_MS = 100
_SLOW_BUILD_MS = 2000  # Less is mostly the first start of the plugins.
_LARGE_PHASE, _SLOW_PHASE_MS = 0.2, 2000  # Of the run's whole length, and at least.
_ENOUGH = 0.9  # Of what unlimited slots would save.


def best_savings(
    run: ProfiledRun, walks: Sequence[Record], phases: Sequence[Record], api: Record | None
) -> list[Record]:
    """At most two. `walks` are rows of `walk_bottlenecks`, and `phases` of `time_by_phase`."""
    timed_ms = sum(phase["duration_ms"] or 0 for phase in phases if phase["phase"] != "plugin_starts")
    least = max(_LEAST_SHARE * max(run.describe()["duration_ms"] or 0, timed_ms), _LEAST_MS)
    found = [*_fixed_costs(phases), *_outside_walks(run)]
    for walk in walks:
        if walk["held_by"] not in (None, "unfinished", "throttling") and walk["duration_ms"] > least:
            found += _from_graph(run, walk)
    worthwhile = [one for one in found if one["saving_ms"] > max(least, one["resolution_ms"])]
    worthwhile.sort(key=lambda one: -one["saving_ms"])
    if throttling := api and api["throttling"]:
        # No replay can tell what a rate limit would have allowed, so this has no estimate.
        worst = {name: throttling["operations"][0][name] for name in ("plugin", "service")}
        relief = {"change": "ease_throttling", "saving_ms": None, "walk": throttling["walk"], **worst}
        worthwhile = [relief, *(one for one in worthwhile if one["change"] != "raise_parallelism")]
    return worthwhile[:2]


def _saving(change: str, saving_ms: float, measured: Record, **details: object) -> Record:
    return {"change": change, "saving_ms": saving_ms, "resolution_ms": measured["resolution_ms"], **details}


def _from_graph(run: ProfiledRun, walk: Record) -> Iterator[Record]:
    schedule = Schedule(run.db, walk["walk_id"])
    slots = walk["parallelism"] or walk["peak_working"] or 1
    now = schedule.length_ms(slots)

    if walk["held_by"] == "parallelism" and (most := now - schedule.length_ms(max(schedule.resources, 1))) > 0:
        low, high = slots, schedule.resources
        while low + 1 < high:
            middle = (low + high) // 2
            low, high = (low, middle) if now - schedule.length_ms(middle) >= _ENOUGH * most else (middle, high)
        saving = min(now - schedule.length_ms(high), walk["duration_ms"] - walk["path_work_ms"])
        yield _saving(
            "raise_parallelism",
            saving,
            walk,
            walk=walk["walk"],
            parallelism=slots,
            raise_to=high,
            doubling_saves_ms=min(now - schedule.length_ms(2 * slots), saving),
            is_near_rate_limit=bool(walk["throttled_ms"]),
            provider_share=_provider_share(run, walk),
        )

    # A resource that failed needs mending, not speeding up.
    query = """from critical_path where run_id = $run and walk_id = $walk and status in ('ok', 'unknown')
        order by work_ms desc, position limit 3"""
    savings = [
        (min(now - schedule.length_ms(slots, [step["vertex_id"]]), step["work_ms"] or 0), step)
        for step in run.select(query, walk=walk["walk_id"])
    ]
    if savings:
        saving, step = max(savings, key=lambda pair: pair[0])
        yield _saving("speed_up", saving, walk, walk=walk["walk"], address=step["address"], work_ms=step["work_ms"])


def _provider_share(run: ProfiledRun, walk: Record) -> float | None:
    """Work inside core, such as writing the state, holds a lock, and more slots do not speed it up."""
    query = """with visits as (
            select min(line_no) as first, max(end_line) as last, sum(work_ms) as work_ms
            from vertices where walk_id = $walk and kind = 'resource'
        )
        select sum(duration_ms) / nullif(any_value(work_ms), 0) as share, bool_and(duration_ms is not null) as is_whole
        from rpcs, visits where run_id = $run and line_no between first and last and resource_type is not null"""
    (inside,) = run.select(query, walk=walk["walk_id"])
    return inside["share"] if inside["is_whole"] else None


def _outside_walks(run: ProfiledRun) -> Iterator[Record]:
    query = "from time_budget where run_id = $run and share >= $share and duration_ms >= $least and not is_upper_bound"
    for part in run.select(query, share=_LARGE_PHASE, least=_SLOW_PHASE_MS):
        if part["phase"] in CAN_BE_SHORTENED:
            yield _saving("shorten_phase", part["duration_ms"], part, phase=part["phase"])


def _fixed_costs(phases: Sequence[Record]) -> Iterator[Record]:
    builds = [phase for phase in phases if phase["phase"] == "build"]
    if any(phase["duration_ms"] > _SLOW_BUILD_MS for phase in builds):
        yield _saving("split_configuration", sum(phase["duration_ms"] for phase in builds), builds[0])
    usual = 1 + max(sum(phase["phase"] == "walk" for phase in phases), 3)  # For the schema, then once in each walk.
    for phase in phases:
        if phase["phase"] == "plugin_starts" and phase["starts"] > usual:
            total, starts = phase["duration_ms"], phase["starts"]
            saving = total * (1 - usual / starts)
            yield _saving("fewer_configurations", saving, phase, plugin=phase["name"], starts=starts, total_ms=total)
