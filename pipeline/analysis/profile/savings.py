"""The changes that would shorten a run most, each with an estimate of what it would save."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict

from pipeline.analysis.phases import CAN_BE_SHORTENED
from pipeline.analysis.profile.api_time import Throttling
from pipeline.analysis.profile.runs import BudgetPart, ProfiledRun, RunFacts
from pipeline.analysis.profile.schedule import Schedule
from pipeline.analysis.profile.walks import Bottleneck
from pipeline.store.sql_files import ask_values

# A change is advised only if it saves more than both of these.
_LEAST_SHARE_OF_RUN = 0.05
_LEAST_MS = 500
_SLOW_BUILD_MS = 2000  # A graph build that takes less is mostly the first start of the plugins.
# A phase such as the wait for the state lock gets advice if it takes at least both of these.
_LARGE_PHASE_SHARE = 0.2
_SLOW_PHASE_MS = 2000
_ENOUGH = 0.9  # The parallelism that is advised gains this much of what no limit at all would.


class PhaseTime(TypedDict):
    """A row of `time_by_phase`: a graph build, a walk, or all starts of one plugin."""

    phase: str
    name: str | None
    duration_ms: float | None
    resolution_ms: float
    starts: int | None
    slowest_transformers: list[str] | None
    walk_id: str | None


class PathResource(TypedDict):
    vertex_id: str
    address: str
    work_ms: float | None


class _Estimate(TypedDict):
    saving_ms: float
    resolution_ms: float


class RaiseParallelism(_Estimate):
    change: Literal["raise_parallelism"]
    walk: str | None
    parallelism: int
    raise_to: int
    doubling_saves_ms: float
    is_near_rate_limit: bool
    # The provider's share of the work. Core's own part holds a lock on the state, so more slots do not help it.
    provider_share: float | None


class SpeedUpResource(_Estimate):
    change: Literal["speed_up"]
    walk: str | None
    address: str
    work_ms: float | None


class ShortenPhase(_Estimate):
    change: Literal["shorten_phase"]
    phase: str


class SplitConfiguration(_Estimate):
    change: Literal["split_configuration"]


class FewerConfigurations(_Estimate):
    change: Literal["fewer_configurations"]
    plugin: str | None
    starts: int
    total_ms: float


class EaseThrottling(TypedDict):
    change: Literal["ease_throttling"]
    saving_ms: None  # The log does not show what the rate limit would have allowed.
    walk: str | None
    plugin: str | None
    service: str | None


EstimatedSaving = RaiseParallelism | SpeedUpResource | ShortenPhase | SplitConfiguration | FewerConfigurations
Saving = EstimatedSaving | EaseThrottling


def best_savings(
    run: ProfiledRun,
    facts: RunFacts,
    budget: Sequence[BudgetPart],
    walks: Sequence[Bottleneck],
    phases: Sequence[PhaseTime],
    throttling: Throttling | None,
) -> list[Saving]:
    """At most two. Throttling, whose saving cannot be estimated, comes first, and then the largest."""
    timed_ms = sum(phase["duration_ms"] or 0 for phase in phases if phase["phase"] != "plugin_starts")
    least_ms = max(_LEAST_SHARE_OF_RUN * max(facts["duration_ms"] or 0, timed_ms), _LEAST_MS)
    found: list[EstimatedSaving] = [*_smaller_graph(phases), *_fewer_starts(phases), *_shorter_phases(budget)]
    for walk in walks:
        if walk["held_by"] not in (None, "unfinished", "throttling") and (walk["duration_ms"] or 0) > least_ms:
            schedule = Schedule(run.db, walk["walk_id"])
            slots = walk["parallelism"] or walk["peak_working"] or 1
            found += [*_more_slots(run, walk, schedule, slots), *_faster_resource(run, walk, schedule, slots)]
    worthwhile = [one for one in found if one["saving_ms"] > max(least_ms, one["resolution_ms"])]
    worthwhile.sort(key=lambda one: -one["saving_ms"])
    if throttling is None:
        return [*worthwhile[:2]]
    worst = throttling["operations"][0]
    fewer_calls: EaseThrottling = {
        "change": "ease_throttling",
        "saving_ms": None,
        "walk": throttling["walk"],
        "plugin": worst["plugin"],
        "service": worst["service"],
    }
    return [fewer_calls, *[one for one in worthwhile if one["change"] != "raise_parallelism"][:1]]


def _more_slots(run: ProfiledRun, walk: Bottleneck, schedule: Schedule, slots: int) -> Iterator[RaiseParallelism]:
    if walk["held_by"] != "parallelism":
        return
    now_ms = schedule.length_ms(slots)
    if (most_ms := now_ms - schedule.length_ms(max(schedule.resources, 1))) <= 0:
        return
    too_few, enough = slots, schedule.resources
    while too_few + 1 < enough:
        middle = (too_few + enough) // 2
        is_enough = now_ms - schedule.length_ms(middle) >= _ENOUGH * most_ms
        too_few, enough = (too_few, middle) if is_enough else (middle, enough)
    # However many slots there are, the work on the critical path remains.
    saving_ms = min(now_ms - schedule.length_ms(enough), (walk["duration_ms"] or 0) - (walk["path_work_ms"] or 0))
    yield {
        "change": "raise_parallelism",
        "saving_ms": saving_ms,
        "resolution_ms": walk["resolution_ms"],
        "walk": walk["walk"],
        "parallelism": slots,
        "raise_to": enough,
        "doubling_saves_ms": min(now_ms - schedule.length_ms(2 * slots), saving_ms),
        "is_near_rate_limit": bool(walk["throttled_ms"]),
        "provider_share": ask_values(run.db, "profile/provider_share", float, run=run.run_id, walk=walk["walk_id"])[0],
    }


def _faster_resource(run: ProfiledRun, walk: Bottleneck, schedule: Schedule, slots: int) -> Iterator[SpeedUpResource]:
    """The slowest resource is not always the best choice: another chain may be nearly as long as its own."""
    now_ms = schedule.length_ms(slots)
    # What the walk would save if each resource took no time at all.
    savings = [
        (min(now_ms - schedule.length_ms(slots, [resource["vertex_id"]]), resource["work_ms"] or 0), resource)
        for resource in run.ask("profile/slowest_on_path", PathResource, walk=walk["walk_id"])
    ]
    if savings:
        saving_ms, resource = max(savings, key=lambda pair: pair[0])
        yield {
            "change": "speed_up",
            "saving_ms": saving_ms,
            "resolution_ms": walk["resolution_ms"],
            "walk": walk["walk"],
            "address": resource["address"],
            "work_ms": resource["work_ms"],
        }


def _shorter_phases(budget: Sequence[BudgetPart]) -> Iterator[ShortenPhase]:
    for part in budget:
        took_ms = part["duration_ms"] or 0
        is_large = (part["share"] or 0) >= _LARGE_PHASE_SHARE and took_ms >= _SLOW_PHASE_MS
        if is_large and part["phase"] in CAN_BE_SHORTENED and not part["is_upper_bound"]:
            yield {
                "change": "shorten_phase",
                "saving_ms": took_ms,
                "resolution_ms": part["resolution_ms"],
                "phase": part["phase"],
            }


def _smaller_graph(phases: Sequence[PhaseTime]) -> Iterator[SplitConfiguration]:
    builds = [phase for phase in phases if phase["phase"] == "build"]
    times = [build["duration_ms"] or 0 for build in builds]
    if max(times, default=0) > _SLOW_BUILD_MS:
        yield {"change": "split_configuration", "saving_ms": sum(times), "resolution_ms": builds[0]["resolution_ms"]}


def _fewer_starts(phases: Sequence[PhaseTime]) -> Iterator[FewerConfigurations]:
    """Core starts a provider once for its schema, and then in each walk once per configuration, such as an alias."""
    walks = max(sum(phase["phase"] == "walk" for phase in phases), 3)  # A log may not show validate, plan and apply.
    needed = 1 + walks
    for phase in phases:
        starts, total_ms = phase["starts"] or 0, phase["duration_ms"] or 0
        if phase["phase"] == "plugin_starts" and starts > needed:
            yield {
                "change": "fewer_configurations",
                "saving_ms": total_ms * (1 - needed / starts),
                "resolution_ms": phase["resolution_ms"],
                "plugin": phase["name"],
                "starts": starts,
                "total_ms": total_ms,
            }
