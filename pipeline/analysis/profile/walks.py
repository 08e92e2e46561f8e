"""Gathers the times of a run's main walk: its pass through the graph that crashed or hung, else its longest."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from pipeline.analysis.profile.runs import ProfiledRun

_LISTED = 8
_SAMPLES = 40


class WalkRow(TypedDict):
    walk_id: str
    walk: str | None
    duration_ms: float | None
    timed: int  # Resources whose work has a time.
    resolution_ms: float  # The coarsest clock among its resources.


class Bottleneck(TypedDict):
    """A row of `walk_bottlenecks`."""

    walk_id: str
    walk: str | None
    held_by: str | None
    duration_ms: float | None
    path_resources: int
    path_work_ms: float | None
    path_wait_ms: float | None
    full_ms: float | None
    parallelism: int | None
    peak_working: int | None
    peak_waiting: int | None
    resolution_ms: float
    throttled_ms: float | None


class ResourceTime(TypedDict):
    address: str
    action: str | None
    status: str
    work_ms: float | None
    wait_ms: float | None
    resolution_ms: float


class ModuleTime(TypedDict):
    module: str
    resources: int
    failed: int
    work_ms: float
    resolution_ms: float


class ConcurrencyStep(TypedDict):
    offset_ms: float
    working: int
    waiting: int


class SampledCount(TypedDict):
    samples: list[int]  # At evenly spaced moments of the walk.
    peak: int


class Concurrency(TypedDict):
    working: SampledCount
    waiting: SampledCount


class MainWalk(TypedDict):
    walk_id: str
    walk: str | None
    resolution_ms: float
    duration_ms: float | None
    bottleneck: Bottleneck | None
    critical_path: list[ResourceTime]
    slowest: list[ResourceTime]
    concurrency: Concurrency | None
    modules: list[ModuleTime]


def main_walk(run: ProfiledRun, walk: WalkRow, bottlenecks: Sequence[Bottleneck]) -> MainWalk:
    walk_id, length_ms = walk["walk_id"], walk["duration_ms"]
    steps = run.ask("profile/concurrency", ConcurrencyStep, walk=walk_id)
    concurrency: Concurrency | None = None
    if steps and length_ms:
        concurrency = {
            "working": _sampled(steps, "working", length_ms),
            "waiting": _sampled(steps, "waiting", length_ms),
        }
    return {
        "walk_id": walk_id,
        "walk": walk["walk"],
        "resolution_ms": walk["resolution_ms"],
        "duration_ms": length_ms,
        "bottleneck": next((one for one in bottlenecks if one["walk_id"] == walk_id), None),
        "critical_path": run.ask("profile/critical_path", ResourceTime, walk=walk_id),
        "slowest": run.ask("profile/slowest_resources", ResourceTime, walk=walk_id, listed=_LISTED),
        "concurrency": concurrency,
        "modules": run.ask("profile/modules", ModuleTime, walk=walk_id, listed=_LISTED),
    }


def _sampled(steps: Sequence[ConcurrencyStep], count: Literal["working", "waiting"], length_ms: float) -> SampledCount:
    samples, passed = [], 0
    for sample in range(_SAMPLES):
        while passed < len(steps) and steps[passed]["offset_ms"] <= (sample + 0.5) * length_ms / _SAMPLES:
            passed += 1
        samples.append(steps[passed - 1][count] if passed else 0)
    return {"samples": samples, "peak": max(step[count] for step in steps)}
