"""Finds which resource an RPC was for, when several resources of one type had the same RPC under way.

A provider's log gives an RPC's resource type, but never its address. Say that two disks are created together:

  acme_disk.a   visit from 0 s to 3 s        RPC 1   HTTP calls from 0 s to 2 s
  acme_disk.b   visit from 0 s to 9 s        RPC 2   HTTP calls from 0 s to 8 s

Each visit makes one such RPC, and its HTTP calls lie within the visit. RPC 2 fits only b, which leaves a for RPC 1.
This compares times by the plugin's own clock and not the order of lines, since Terraform may relay a line late.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.in_flight import InFlight
from pipeline.derive.calls.rpcs import RPC_AFTER_STEP, Call
from pipeline.derive.walks.model import Visit, Walks
from pipeline.runs.run import NEVER
from pipeline.scan.events import Event

# A step that comes just before an RPC, such as "applying the planned change", and its visit.
_Candidate = tuple[Event, Visit]
_Kind = tuple[str, str | None]  # An RPC's name and a resource type.


class _RpcSpan(NamedTuple):
    """An RPC, the time that its HTTP calls span, and the visits that were open for all of that time."""

    start: int
    end: int
    call: Call
    candidates: list[_Candidate]


def find_rpc_visits(walks: Walks, calls: Mapping[str | None, Call], attempts: Sequence[Attempt]) -> dict[Call, Visit]:
    """`calls` are by request id."""
    spans: dict[Call, tuple[int, int]] = {}
    for attempt in attempts:
        if (call := calls.get(attempt.request.request_id)) and (at := attempt.started_at) is not None:
            spans[call] = spans[call][0] if call in spans else at, attempt.ended_at or at
    if walks.is_torn or all(call.visit for call in spans):
        return {}
    candidates = _candidates(walks)
    rpc_spans = [
        _RpcSpan(start, end, call, candidates[call.rpc, call.resource_type].throughout(start, end))
        for call, (start, end) in sorted(spans.items(), key=lambda item: item[1])
        if (call.rpc, call.resource_type) in candidates
    ]
    return dict(_by_elimination(rpc_spans))


def _candidates(walks: Walks) -> dict[_Kind, InFlight[_Candidate]]:
    """For each RPC name and resource type, when each visit could have been making that RPC."""
    by_kind: dict[_Kind, list[tuple[int, int, _Candidate]]] = defaultdict(list)
    # Below TRACE the log has no visit lines, and the step is itself the visit's start.
    for step, visit in (*walks.steps, *((visit.start, visit) for visit in walks.visits)):
        # If the log lacks the walk's start, it may lack some visits, and elimination would pick a wrong one.
        if type(step) in RPC_AFTER_STEP and step.at is not None and visit.walk.known_by == "log":
            end = visit.end
            until = end.at + int(end.resolution_ms * 1000) if end and end.process and end.at is not None else NEVER
            by_kind[RPC_AFTER_STEP[type(step)], visit.address.resource_type].append((step.at, until, (step, visit)))
    return {kind: InFlight(spans) for kind, spans in by_kind.items()}


def _by_elimination(rpc_spans: Sequence[_RpcSpan]) -> Iterator[tuple[Call, Visit]]:
    """Yields each RPC that has only one visit left to choose from.

    If two RPCs both fit just the same two visits, it is unknown which is whose, but no third RPC can have either. The
    same holds for any number. The RPCs are tried from the last to end, and then again from the first to start.
    """
    taken: set[_Candidate] = set()
    settled: set[Call] = set()
    for in_order in (sorted(rpc_spans, key=lambda span: -span.end), rpc_spans):
        rpcs_fitting: dict[frozenset[_Candidate], list[Call]] = defaultdict(list)
        for span in in_order:
            if span.call not in settled and (free := frozenset(span.candidates) - taken):
                rpcs_fitting[free].append(span.call)
                if len(rpcs_fitting[free]) == len(free):
                    taken |= free
                    settled.update(rpcs_fitting[free])
                    if len(free) == 1:
                        yield span.call, next(iter(free))[1]
