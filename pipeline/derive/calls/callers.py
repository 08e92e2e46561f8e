"""Finds the RPC and the resource that an HTTP request was made for. No log line names the resource.

The evidence, best first, is the value of `linked_by`:

  request_id            the request's line has the RPC's `tf_req_id`
  rpcs_in_flight        the provider had only one RPC under way, or only RPCs for one resource type
  resources_in_flight   the provider had only one resource at work, or only resources of one type
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from pipeline.derive.calls.attempts import Attempt
from pipeline.derive.calls.in_flight import InFlight
from pipeline.derive.calls.rpc_visits import find_rpc_visits
from pipeline.derive.calls.rpcs import Call
from pipeline.derive.walks.model import Visit, Walk, Walks
from pipeline.grammar.http import is_read
from pipeline.runs.run import NEVER, Run
from pipeline.scan.messages.rpc import ReadDeferred

_LOCAL_RPCS = ("Validate", "Upgrade", "Get", "Stop")  # A provider answers these RPCs without calling its API.


class Caller(NamedTuple):
    linked_by: str | None = None
    rpc: Call | None = None
    resource_type: str | None = None
    visit: Visit | None = None


class Callers:
    def __init__(self, run: Run, walks: Walks, by_id: Mapping[str | None, Call], attempts: Sequence[Attempt]) -> None:
        self._by_id = by_id
        # Below TRACE, a data source that is read during the apply has no visit. So a read by its provider may be for
        # that data source, even while just one resource is seen at work.
        has_every_visit = any(visit.is_logged for visit in walks.visits)
        self._with_unseen_reads = set() if has_every_visit else {event.plugin for event in run.of(ReadDeferred)}
        self._rpc_visits = find_rpc_visits(walks, self._by_id, attempts)
        by_plugin: dict[str | None, list[tuple[int, int, Call]]] = defaultdict(list)
        for call in by_id.values():
            if call.is_traced and not call.rpc.startswith(_LOCAL_RPCS):
                by_plugin[call.plugin].append((call.start.seq, call.served.seq if call.served else NEVER, call))
        self._rpcs = {plugin: InFlight(spans) for plugin, spans in by_plugin.items()}

    def within(self, walk: Walk | None, attempts: Sequence[Attempt]) -> Iterator[Caller]:
        """The caller of each of one walk's attempts, which must be in the order of their lines."""
        at_work = _at_work(walk) if walk else {}
        for attempt in attempts:
            rpcs, linked_by = self._possible_rpcs(attempt)
            if len(rpcs) == 1 and (visit := rpcs[0].visit or self._rpc_visits.get(rpcs[0])):
                yield Caller(linked_by, rpcs[0], rpcs[0].resource_type, visit)
            else:
                yield self._by_visits_at_work(attempt, rpcs, linked_by, at_work)

    def _possible_rpcs(self, attempt: Attempt) -> tuple[list[Call], str]:
        """The RPCs that may have made the attempt, and the `linked_by` that says how they were found."""
        if request_id := attempt.request.request_id:
            return [self._by_id[request_id]] if request_id in self._by_id else [], "request_id"
        if attempt.plugin not in self._rpcs:
            return [], "resources_in_flight"
        # The RPC must also last until the answer, if it is certain which answer is this attempt's.
        seq = attempt.record.seq
        end = attempt.answer.record.seq if attempt.answer and attempt.paired_by not in (None, "order") else seq
        return self._rpcs[attempt.plugin].throughout(seq, end), "rpcs_in_flight"

    def _by_visits_at_work(
        self, attempt: Attempt, rpcs: list[Call], linked_by: str, at_work: Mapping[str | None, InFlight[Visit]]
    ) -> Caller:
        """For an attempt whose RPC is unknown, or has no known resource: whatever all the possibilities share."""
        seq, rpc = attempt.record.seq, rpcs[0] if len(rpcs) == 1 else None
        prefix = attempt.plugin.partition("-")[0]  # The types of google-beta begin with `google`.
        may_be_unseen = prefix in self._with_unseen_reads and not rpcs and is_read(attempt.operation or "")
        visits = at_work[prefix].throughout(seq, seq) if prefix in at_work and not may_be_unseen else []
        if rpcs:
            types = {call.resource_type for call in rpcs}
            visits = [visit for visit in visits if visit.address.resource_type in types]
        else:
            types, linked_by = {visit.address.resource_type for visit in visits}, "resources_in_flight"
        resource_type = types.pop() if len(types) == 1 else None
        visit = visits[0] if resource_type and len(visits) == 1 and _can_make(visits[0], rpcs) else None
        return Caller(linked_by if rpc or resource_type else None, rpc, resource_type, visit)


def _can_make(visit: Visit, rpcs: Sequence[Call]) -> bool:
    """Whether the one visit that fits can have made the RPC. With several RPCs, some other visit is not logged.

    A data source may have the same type as a resource, and below TRACE it has no visit. So the modes must agree.
    """
    return len(rpcs) <= 1 and all((call.rpc == "ReadDataSource") == (visit.address.mode == "data") for call in rpcs)


def _at_work(walk: Walk) -> dict[str | None, InFlight[Visit]]:
    """By provider, the lines between which each resource was at work."""
    by_plugin: dict[str | None, list[tuple[int, int, Visit]]] = defaultdict(list)
    for visit in walk.visits:
        # Only the log's own lines count. A console line, which has no process, may be printed long after the fact.
        if visit.is_resource and visit.start.process:
            end = visit.end.seq if visit.end and visit.end.process else NEVER
            by_plugin[visit.address.plugin].append(((visit.work or visit.start).seq, end, visit))
    return {plugin: InFlight(spans) for plugin, spans in by_plugin.items()}
