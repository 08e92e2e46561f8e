"""Writes a run's timeline in the Chrome trace format, which Perfetto opens.

The format has tracks ("threads") of slices. The slices on one track must follow each other or nest, and never partly
overlap, so resources that ran at the same time are spread over as many tracks as it takes:

    phases    | plan walk             | apply walk                          |
    visits 1    | aws_vpc.a |            | aws_vpc.a  [CreateVpc] [DescribeVpcs] |
    visits 2    | aws_s3_bucket.b |      | waiting for a slot | aws_s3_bucket.b |
"""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pipeline.analysis.profile.timeline import RunTimeline, TimedCall, TimedVisit, TimedWalk
from pipeline.present.phases import phase_name
from pipeline.present.profile.names import operation_name, run_title

_SKEW_MS = 20  # A call is timed by the provider and its resource by core, so a call may stick out by this much.


@dataclass(frozen=True)
class _Slice:
    name: str
    category: str
    start_ms: float
    end_ms: float
    details: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class _SliceGroup:
    """Slices that must stay on one track, such as a resource and the calls inside it."""

    start_ms: float
    end_ms: float
    slices: Sequence[_Slice]


def chrome_trace(timeline: RunTimeline) -> dict[str, object]:
    unplaced_calls = {owner: list(map(_call_group, calls)) for owner, calls in timeline["calls"].items()}
    visits = []
    for walk in timeline["walks"]:
        for visit in timeline["visits"][walk["walk_id"]]:
            vertex_id = visit["details"]["vertex_id"]
            group, unplaced_calls[vertex_id] = _visit_group(walk, visit, unplaced_calls.pop(vertex_id, []))
            visits.append(group)

    events = [_name_event("process_name", 0, run_title(timeline["run"])), _name_event("thread_name", 0, "walks")]
    events += [_slice_event(one, 0) for one in _phase_slices(timeline)]
    used = 0
    for name, groups in (("visits", visits), ("API calls", list(_calls_without_visit(unplaced_calls.values())))):
        placed = list(_on_tracks(groups))
        events += [_slice_event(one, used + track) for track, group in placed for one in group.slices]
        count = max((track for track, _ in placed), default=0)
        events += [_name_event("thread_name", used + track, f"{name} {track}") for track in range(1, count + 1)]
        used += count
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _phase_slices(timeline: RunTimeline) -> Iterator[_Slice]:
    found = [_Slice(phase_name(one["phase"]), "phase", one["start_ms"], one["end_ms"]) for one in timeline["phases"]]
    for walk in timeline["walks"]:
        start, name = walk["start_ms"], walk["walk"] or "unnamed"
        if walk["build_ms"]:
            found.append(_Slice(f"build {name} graph", "build", start - walk["build_ms"], start))
        found.append(_Slice(f"{name} walk", "walk", start, start + walk["duration_ms"]))
    return _without_overlaps(sorted(found, key=lambda one: (one.start_ms, one.end_ms)), 0, float("inf"))


def _without_overlaps(slices: Iterable[_Slice], start_ms: float, end_ms: float) -> Iterator[_Slice]:
    """Trims each so that it starts no sooner than the one before it ends, and stays between these times."""
    for one in slices:
        begin = min(max(one.start_ms, start_ms), end_ms)
        start_ms = min(max(one.end_ms, begin), end_ms)
        yield replace(one, start_ms=begin, end_ms=start_ms)


def _call_group(call: TimedCall) -> _SliceGroup:
    """One request, with the sleep before it."""
    start, details = call["start_ms"], call["details"]
    slices = [
        _Slice(
            operation_name(details), "throttled" if details["is_throttled"] else "api", start, call["end_ms"], details
        )
    ]
    if slept := details["backoff_ms"] or details["poll_ms"]:
        name, category = ("back-off", "backoff") if details["backoff_ms"] else ("between polls", "poll")
        slices.insert(0, _Slice(name, category, max(start - slept, 0), start))
    return _SliceGroup(slices[0].start_ms, slices[-1].end_ms, slices)


def _visit_group(
    walk: TimedWalk, visit: TimedVisit, calls: Sequence[_SliceGroup]
) -> tuple[_SliceGroup, list[_SliceGroup]]:
    """A resource's wait for a slot, its work, and the calls inside that. Also those of its calls that did not fit."""
    details, start = visit["details"], walk["start_ms"] + visit["offset_ms"]
    length = details["duration_ms"]
    if length is None:  # It never ended, so it lasts as long as its walk or its calls.
        length = max(walk["duration_ms"] - visit["offset_ms"], 0, *(call.end_ms - start for call in calls))
    began, end = start + min(details["wait_ms"] or 0, length), start + length
    slices = [_Slice("waiting for a slot", "wait", start, began, {"name": details["name"]})] if began > start else []
    slices.append(
        _Slice(details["name"], "critical_path" if details["path_position"] else details["kind"], began, end, details)
    )
    inside, left_over = _fit_calls(calls, began, end, _SKEW_MS + details["resolution_ms"])
    return _SliceGroup(start, end, slices + inside), left_over


def _fit_calls(
    calls: Sequence[_SliceGroup], start_ms: float, end_ms: float, skew_ms: float
) -> tuple[list[_Slice], list[_SliceGroup]]:
    """The slices of the calls that fit one after another between these times, and the calls that do not."""
    fitting: list[_Slice] = []
    others, free_from = [], start_ms
    for call in calls:
        if call.start_ms >= free_from - skew_ms and call.end_ms <= end_ms + skew_ms:
            fitting += call.slices
            free_from = call.end_ms
        else:
            others.append(call)
    return list(_without_overlaps(fitting, start_ms, end_ms)), others


def _calls_without_visit(by_owner: Iterable[Sequence[_SliceGroup]]) -> Iterator[_SliceGroup]:
    """Below TRACE the log has no visits. The calls of one resource or RPC then go under a slice with its name."""
    for calls in filter(None, by_owner):
        details = calls[0].slices[-1].details
        if name := details["address"] or details["resource_type"]:
            start, end = min(call.start_ms for call in calls), max(call.end_ms for call in calls)
            inside, calls = _fit_calls(calls, start, end, _SKEW_MS)
            yield _SliceGroup(start, end, [_Slice(str(name), "calls", start, end), *inside])
        yield from calls


def _on_tracks(groups: Iterable[_SliceGroup]) -> Iterator[tuple[int, _SliceGroup]]:
    """Gives each group the lowest track that is free when it starts, counting from 1."""
    busy: list[tuple[int, int]] = []  # When each track in use becomes free, and its number.
    free: list[int] = []
    for group in sorted(groups, key=lambda group: group.start_ms):
        while busy and busy[0][0] <= _microseconds(group.start_ms):
            heapq.heappush(free, heapq.heappop(busy)[1])
        track = heapq.heappop(free) if free else len(busy) + 1
        heapq.heappush(busy, (_microseconds(group.end_ms), track))
        yield track, group


def _microseconds(ms: float) -> int:
    return round(ms * 1000)


def _slice_event(one: _Slice, track: int) -> dict[str, object]:
    start, end = _microseconds(one.start_ms), _microseconds(one.end_ms)
    event = {"name": one.name, "cat": one.category, "ph": "X", "pid": 1, "tid": track, "ts": start, "dur": end - start}
    return event | ({"args": one.details} if one.details else {})


def _name_event(kind: str, track: int, name: str) -> dict[str, object]:
    return {"name": kind, "ph": "M", "pid": 1, "tid": track, "args": {"name": name}}
