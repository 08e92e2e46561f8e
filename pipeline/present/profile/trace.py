"""A run in the Chrome trace format, which Perfetto opens."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from pipeline.analysis.profile.runs import ProfiledRun
from pipeline.errors import EtlError
from pipeline.present.phases import phase_name
from pipeline.present.profile.names import operation_name, title
from pipeline.store.querying import Record

_SKEW_MS = 20  # A call has the provider's time, and a visit has core's.


@dataclass(frozen=True)
class _Slice:
    name: str
    category: str
    start_ms: float
    end_ms: float
    args: Record = field(default_factory=dict)


@dataclass(frozen=True)
class _Block:
    """Slices that share a lane: each follows another, or lies within one."""

    start_ms: float
    end_ms: float
    slices: Sequence[_Slice]


def chrome_trace(run: ProfiledRun) -> Record:
    walks, calls = _walks(run), _calls(run)
    phases = _phases(run, walks)
    if not (phases or calls):
        raise EtlError("This log does not say when anything started, so it has no trace. A log with TF_LOG=TRACE does.")
    visits = [block for walk in walks for block in _visits(run, walk, calls)]
    events = [_label("process_name", 0, title(run.describe())), _label("thread_name", 0, "walks")]
    events += [_event(one, 0) for one in phases]
    lanes = 0
    for name, blocks in (("visits", visits), ("API calls", list(_unplaced(calls.values())))):
        placed = list(_on_lanes(blocks))
        events += [_event(one, lanes + lane) for lane, block in placed for one in block.slices]
        count = max((lane for lane, _ in placed), default=0)
        events += [_label("thread_name", lanes + lane, f"{name} {lane}") for lane in range(1, count + 1)]
        lanes += count
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _walks(run: ProfiledRun) -> list[Record]:
    """Each with its `start_ms` in the run."""
    walks = run.select(
        """select walk_id, walk, build_ms, coalesce(walks.duration_ms, end_ms - start_ms) as duration_ms,
            coalesce(epoch_us(walks.started_at - runs.started_at) / 1000, start_ms) as start_ms
        from walks join runs using (run_id)
        left join (from internal.stages where phase != 'other') using (run_id, line_no)
        where run_id = $run and coalesce(walks.duration_ms, end_ms - start_ms) is not null order by line_no"""
    )
    end = 0.0
    for walk in walks:
        if walk["start_ms"] is None:  # It directly follows a walk of its kind, or the store has no stages.
            walk["start_ms"] = end + (walk["build_ms"] or 0)
        end = walk["start_ms"] + walk["duration_ms"]
    return walks


def _phases(run: ProfiledRun, walks: Sequence[Record]) -> list[_Slice]:
    query = """select phase, start_ms, end_ms from internal.stages
        where run_id = $run and end_ms > start_ms and phase != 'other'
            and phase not in (select walk from walks where run_id = $run and walk is not null)"""
    found = [_Slice(phase_name(one["phase"]), "phase", one["start_ms"], one["end_ms"]) for one in run.select(query)]
    for walk in walks:
        start, name = walk["start_ms"], walk["walk"] or "unnamed"
        if walk["build_ms"]:
            found.append(_Slice(f"build {name} graph", "build", start - walk["build_ms"], start))
        found.append(_Slice(f"{name} walk", "walk", start, start + walk["duration_ms"]))
    return list(_in_a_row(sorted(found, key=lambda one: (one.start_ms, one.end_ms)), 0, float("inf")))


def _in_a_row(slices: Iterable[_Slice], start_ms: float, end_ms: float) -> Iterator[_Slice]:
    """Trims them so that none overlaps the last, or leaves these bounds."""
    for one in slices:
        begin = min(max(one.start_ms, start_ms), end_ms)
        start_ms = min(max(one.end_ms, begin), end_ms)
        yield replace(one, start_ms=begin, end_ms=start_ms)


def _calls(run: ProfiledRun) -> dict[str, list[_Block]]:
    """Each attempt with the sleep before it, by the visit that made it, else its RPC, else itself."""
    query = """select coalesce(vertex_id, rpc_id, call_id) as owner, address, calls.resource_type, service, operation,
            status_code, error_code, attempt, is_throttled, paired_by, calls.line_no, backoff_ms, poll_ms,
            epoch_us(calls.started_at - runs.started_at) / 1000 as start_ms,
            epoch_us(runs.ended_at - calls.started_at) / 1000 as left_ms, calls.duration_ms, calls.outcome
        from api_calls calls join runs using (run_id) left join vertices using (run_id, vertex_id)
        where run_id = $run and calls.started_at is not null and runs.started_at is not null
        order by start_ms, calls.line_no"""
    calls = defaultdict(list)
    for call in run.select(query):
        owner, start, left = call.pop("owner"), call.pop("start_ms"), call.pop("left_ms")
        end = start + (max(left, 0) if call["outcome"] == "unanswered" else call["duration_ms"] or 0)
        name = operation_name(call)
        slices = [_Slice(name, "throttled" if call["is_throttled"] else "api", start, end, call)]
        if slept := call["backoff_ms"] or call["poll_ms"]:
            label = ("back-off", "backoff") if call["backoff_ms"] else ("between polls", "poll")
            slices.insert(0, _Slice(*label, max(start - slept, 0), start))
        calls[owner].append(_Block(slices[0].start_ms, slices[-1].end_ms, slices))
    return calls


def _visits(run: ProfiledRun, walk: Record, calls: dict[str, list[_Block]]) -> Iterator[_Block]:
    """Takes the calls that it places out of `calls`."""
    query = """select vertex_id, name, kind, action, status, timed_by, resolution_ms, path_position,
            offset_ms, duration_ms, wait_ms, work_ms
        from vertices
        where run_id = $run and walk_id = $walk and kind in ('resource', 'provider') and not is_container
            and offset_ms is not null and (duration_ms is not null or status = 'unfinished')
            and timed_by is distinct from 'dependent_start'
        order by offset_ms, line_no"""
    for visit in run.select(query, walk=walk["walk_id"]):
        offset, length, own = visit.pop("offset_ms"), visit["duration_ms"], calls.pop(visit["vertex_id"], [])
        start = walk["start_ms"] + offset
        if length is None:
            length = max(walk["duration_ms"] - offset, 0, *(call.end_ms - start for call in own))
        began, end = start + min(visit["wait_ms"] or 0, length), start + length
        slices = [_Slice("waiting for a slot", "wait", start, began, {"name": visit["name"]})] if began > start else []
        slices.append(
            _Slice(visit["name"], "critical_path" if visit["path_position"] else visit["kind"], began, end, visit)
        )
        inside, calls[visit["vertex_id"]] = _within(own, began, end, _SKEW_MS + visit["resolution_ms"])
        yield _Block(start, end, slices + inside)


def _within(
    calls: Sequence[_Block], start_ms: float, end_ms: float, skew_ms: float
) -> tuple[list[_Slice], list[_Block]]:
    """The slices of the calls that fit one after another between these times, and the calls that do not."""
    fitting: list[_Slice] = []
    others, free_from = [], start_ms
    for call in calls:
        if call.start_ms >= free_from - skew_ms and call.end_ms <= end_ms + skew_ms:
            fitting += call.slices
            free_from = call.end_ms
        else:
            others.append(call)
    return list(_in_a_row(fitting, start_ms, end_ms)), others


def _unplaced(groups: Iterable[Sequence[_Block]]) -> Iterator[_Block]:
    """Where the log has no visit for calls, those of one resource or RPC still stay together."""
    for calls in filter(None, groups):
        args = calls[0].slices[-1].args
        if name := args["address"] or args["resource_type"]:
            start, end = min(call.start_ms for call in calls), max(call.end_ms for call in calls)
            inside, calls = _within(calls, start, end, _SKEW_MS)
            yield _Block(start, end, [_Slice(name, "calls", start, end), *inside])
        yield from calls


def _on_lanes(blocks: Iterable[_Block]) -> Iterator[tuple[int, _Block]]:
    """Slices on one track must nest, so each block takes the first lane that is free, from 1."""
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for block in sorted(blocks, key=lambda block: block.start_ms):
        while busy and busy[0][0] <= _microseconds(block.start_ms):
            heapq.heappush(free, heapq.heappop(busy)[1])
        lane = heapq.heappop(free) if free else len(busy) + 1
        heapq.heappush(busy, (_microseconds(block.end_ms), lane))
        yield lane, block


def _microseconds(ms: float) -> int:
    return round(ms * 1000)


def _event(one: _Slice, lane: int) -> Record:
    start, end = _microseconds(one.start_ms), _microseconds(one.end_ms)
    event = {"name": one.name, "cat": one.category, "ph": "X", "pid": 1, "tid": lane, "ts": start, "dur": end - start}
    return event | ({"args": one.args} if one.args else {})


def _label(kind: str, lane: int, name: str) -> Record:
    return {"name": kind, "ph": "M", "pid": 1, "tid": lane, "args": {"name": name}}
