"""Finds where each walk starts, and how long its graph took to build.

  Building and walking plan graph for NormalMode        the build starts
  Executing graph transform *terraform.RootTransformer
  Starting graph walk: walkPlan                         the build ends, and the walk starts

No line ends a walk. It has the visits from its start to that of the next.
"""

import re
from bisect import bisect_right
from itertools import pairwise

from pipeline.derive.walks.model import Transform, Walk, milliseconds
from pipeline.grammar.caching import remembered
from pipeline.runs.run import NEVER, Run, between
from pipeline.scan.events import Event
from pipeline.scan.messages import steps
from pipeline.scan.messages.banner import Shutdown
from pipeline.scan.messages.console import Progress
from pipeline.scan.messages.graph import (
    BuildStarted,
    BuildStep,
    EarlyWalkStarted,
    GraphDumped,
    TransformStarted,
    TreeEntered,
    WalkStarted,
)

# Before 0.4 most walks are not named in the log. Their steps show their kind: `acme_disk.a: Executing diff`.
_EARLY_KINDS = {
    steps.Applying: "apply",
    steps.Diffing: "plan",
    steps.EarlyValidating: "validate",
    steps.NotRefreshed: "refresh",
}


@remembered
def walk_kind(operation: str | None) -> str | None:
    """`plan_destroy` for `PlanDestroy`."""
    return operation and re.sub(r"(?<=.)(?=[A-Z])", "_", operation).lower()


def shadow_walks(run: Run) -> list[range]:
    """The records to leave out after each `Starting shadow graph walk`.

    From 0.7.8 to 0.10.2 Terraform may check a walk by making it again, which logs every visit a second time.
    """
    events = run.of(WalkStarted, Shutdown)
    stops = [event.seq for event in events[1:]] + [NEVER]
    return [
        range(event.seq, stop)
        for event, stop in zip(events, stops, strict=False)
        if isinstance(event, WalkStarted) and event.is_shadow
    ]


class WalkStarts:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._logged: list[Walk] = []
        operation = None
        for event in run.of(WalkStarted, EarlyWalkStarted, TreeEntered):
            if not isinstance(event, TreeEntered):
                operation = event.operation if isinstance(event, WalkStarted) else None
                self._logged.append(Walk(event, walk_kind(operation), "log" if operation else "steps"))
            elif event.operation and self._logged and event.operation != operation:
                # `[walkApply] Entering eval tree` within another kind of walk: the new walk's start line was lost.
                operation = event.operation
                self._logged.append(Walk(event, walk_kind(operation), "steps"))
        self._starts = [walk.start.seq for walk in self._logged]
        self._unannounced: dict[str | None, Walk] = {}
        if run.has(EarlyWalkStarted):
            for event in run.of(*_EARLY_KINDS):
                if (walk := self.at(event.seq)) and walk.known_by == "steps" and walk.kind in (None, "refresh"):
                    walk.kind = _EARLY_KINDS[type(event)]

    def at(self, seq: int) -> Walk | None:
        """The walk that record `seq` is in."""
        index = bisect_right(self._starts, seq)
        return self._logged[index - 1] if index else self._unannounced.get(None)

    def unannounced(self, event: Event, kind: str | None) -> Walk:
        """The walk of this kind that has no start line, made on first use.

        It holds the visits that only the console shows, or those of a walk that began before the log does.
        """
        known_by = "console" if isinstance(event, Progress) else "steps"
        return self._unannounced.setdefault(kind, Walk(event, kind, known_by))

    def finish(self) -> list[Walk]:
        walks = [walk for walk in self._logged if walk.kind or walk.visits] + list(self._unannounced.values())
        for walk in walks:
            walk.kind = walk.kind or _kind_by_visits(walk)
        self._time_builds()
        return sorted(walks, key=lambda walk: walk.start.seq)

    def _time_builds(self) -> None:
        events = self._run.of(BuildStarted, TransformStarted, GraphDumped)
        after_last_walk = 0
        for walk in self._logged:
            build = between(events, after_last_walk, walk.start.seq)
            # Time only the last build. One before it may be of a graph that was only checked, and the wait for the
            # user's approval may lie between the two.
            build = build[max((i for i, event in enumerate(build) if isinstance(event, BuildStarted)), default=0) :]
            if build and walk.known_by == "log":
                walk.build_ms = milliseconds(build[0].at, walk.start.at)
                walk.transforms = _transforms(build, walk.start)
            after_last_walk = max((visit.start.seq for visit in walk.visits), default=walk.start.seq)


def _transforms(build: list[Event], walk_start: Event) -> list[Transform]:
    started = [event for event in build if isinstance(event, TransformStarted)]
    if started:
        return [
            Transform(event, milliseconds(event.at, after.at))
            for event, after in zip(started, [*started[1:], walk_start], strict=True)
        ]
    # Up to 0.11 a transformer is logged only when it is done: `Graph after step *terraform.RootTransformer:`.
    return [
        Transform(event, milliseconds(before.at, event.at))
        for before, event in pairwise(build)
        if isinstance(event, BuildStep) and event.transformer
    ]


def _kind_by_visits(walk: Walk) -> str | None:
    """The kind of a walk whose start line is missing or names none."""
    for visit in walk.visits:
        if visit.entered and visit.entered.operation:
            return walk_kind(visit.entered.operation)
        if visit.applying:
            return "apply"
        for word, kind in (("ApplyableResource", "apply"), ("Plannable", "plan"), ("Validatable", "validate")):
            if word in (visit.node_type or ""):
                return kind
    # Before 0.4, a refresh of an existing resource logs no step, so a walk with no steps is a refresh.
    return "refresh" if isinstance(walk.start, EarlyWalkStarted) else None
