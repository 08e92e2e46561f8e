"""The RPCs that Terraform makes to providers. At TRACE both sides may log one, and the two are merged:

  NodeAbstractResourceInstance.refresh for acme_disk.a                          the step before it, with the address
  GRPCProvider: ReadResource                                                    Terraform's side: only the name
  Received request: tf_rpc=ReadResource tf_resource_type=acme_disk tf_req_id=1  the provider's side
  Received downstream response: tf_req_duration_ms=9 tf_req_id=1
  Served request: tf_req_id=1

The two sides share no id, so they are matched by the RPC's name, the resource type and their order.
"""

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.derive.crashes.panics import Crash
from pipeline.derive.plugins import Plugins
from pipeline.derive.walks.model import Visit, Walks, milliseconds
from pipeline.runs.run import Run, between
from pipeline.scan.events import Event
from pipeline.scan.messages.rpc import (
    RequestAnswered,
    RequestFailed,
    RequestMentioned,
    RequestReceived,
    RequestServed,
    RpcCalled,
)
from pipeline.scan.messages.steps import Applying, ReadingData, Refreshing, Step, Validating

_TODAYS_NAMES = {
    "GetSchema": "GetProviderSchema",
    "PrepareProviderConfig": "ValidateProviderConfig",
    "Configure": "ConfigureProvider",
    "ValidateResourceTypeConfig": "ValidateResourceConfig",
    "ValidateDataSourceConfig": "ValidateDataResourceConfig",
    "StopProvider": "Stop",
    # OpenTofu's.
    "ValidateEphemeralConfig": "ValidateEphemeralResourceConfig",
    "getResourceIdentitySchemas": "GetResourceIdentitySchemas",
}
# RPCs that log `Served request` but no response, even when all is well: the streams, and Stop in older libraries.
_LOG_NO_RESPONSE = ("InvokeAction", "ListResource", "ReadStateBytes", "Stop")
_MAX_RECORDS_TO_PANIC = 500  # At most this many records lie between a crashing RPC's `Served request` and its panic.
_MAX_UNMATCHED = 256  # Calls to providers that do not log their side are never matched, and must not pile up.
# The step that Terraform logs just before each of these RPCs. It names the resource, which the RPC's line does not.
RPC_AFTER_STEP: dict[type[Event], str] = {
    Applying: "ApplyResourceChange",
    Refreshing: "ReadResource",
    ReadingData: "ReadDataSource",
}


def todays_name(rpc: str) -> str:
    return _TODAYS_NAMES.get(rpc, rpc)


@dataclass(eq=False, slots=True)
class Call:
    start: Event
    rpc: str
    plugin: str | None = None
    resource_type: str | None = None
    visit: Visit | None = None
    request: RequestReceived | None = None  # The provider's first line about it.
    served: Event | None = None  # Its `Served request`.
    duration_ms: float | None = None
    status: str = "unknown"
    is_in_core: bool = True  # Terraform's side of it is logged.

    @property
    def is_traced(self) -> bool:
        """Whether the provider logs its start and end. Below TRACE, other lines only mention its id."""
        return self.request is not None and not isinstance(self.request, RequestMentioned)


def read_calls(run: Run, walks: Walks, plugins: Plugins, crashes: Sequence[Crash]) -> list[Call]:
    calls = _core_calls(run, walks, plugins)
    requests = _requests(run, plugins, crashes)
    if not requests:
        return calls
    unmatched: dict[str, deque[Call]] = defaultdict(deque)  # Terraform's calls so far, by name.
    logging_plugins = {request.plugin for request in requests}
    upcoming = deque(calls)
    for request in requests:
        while upcoming and upcoming[0].start.seq < request.start.seq:
            call = upcoming.popleft()
            unmatched[call.rpc].append(call)
        _match(request, unmatched[request.rpc], logging_plugins)
    return [call for call in calls if call.is_in_core] + requests


def _match(request: Call, unmatched: deque[Call], logging_plugins: set[str | None]) -> None:
    """Finds Terraform's side of a provider's request. The request takes over its visit, and replaces it."""
    while len(unmatched) > _MAX_UNMATCHED:
        unmatched.popleft()
    fitting = [call for call in unmatched if call.resource_type == request.resource_type] or [
        # A call with a type and no visit was one of several at once, so its type is only a guess.
        call
        for call in unmatched
        if call.resource_type is None or (call.visit is None and call.plugin in logging_plugins)
    ]
    if not fitting:
        return
    core_side = fitting[-1] if request.resource_type is None else fitting[0]
    unmatched.remove(core_side)
    core_side.is_in_core, request.is_in_core = False, True
    request.visit = core_side.visit if len(fitting) == 1 else None
    if len(fitting) > 1:  # Requests may overtake each other, so the resource of none of these is certain.
        for call in fitting:
            call.visit = None


def _without_cache_lookups(called: list[RpcCalled], plugins: Plugins) -> list[RpcCalled]:
    """From 1.6 nearly every call is followed by `GRPCProvider: GetProviderSchema`, which only looks in a cache.

    If there are more such lines than plugin processes, keep only the first after each plugin's first start.
    """
    schema_calls = [event for event in called if event.rpc == "GetProviderSchema"]
    if len(schema_calls) <= len(plugins.processes):
        return called
    firsts = {p.binary: p.anchor.seq for p in reversed(plugins.processes) if p.binary and not p.binary.is_built_in}
    real = {next((event.seq for event in schema_calls if event.seq > seq), None) for seq in firsts.values()}
    return [event for event in called if event.rpc != "GetProviderSchema" or event.seq in real]


def _core_calls(run: Run, walks: Walks, plugins: Plugins) -> list[Call]:
    """Terraform's side of each RPC, with the visit whose step announced it.

    If several visits have announced the same RPC, the log does not show whose comes first. Each such call then gets
    the type of the oldest, so that the counts by type are right, and no visit.
    """
    called = _without_cache_lookups([event for event in run.of(RpcCalled) if event.rpc != "Close"], plugins)
    calls = []
    announced: dict[str, deque[Visit]] = defaultdict(deque)  # By RPC, the visits that are about to make it.
    crowded: set[str] = set()  # The RPCs whose last call left other visits still about to make it.
    steps = deque(walks.steps)
    for event in called:
        seq, rpc = event.seq, todays_name(event.rpc)
        while steps and steps[0][0].seq < seq:
            step, visit = steps.popleft()
            for following in _calls_after(step, visit):
                announced[following].append(visit)
        waiting_visits = announced.get(rpc)
        while waiting_visits and not waiting_visits[0].is_open_at(seq):
            waiting_visits.popleft()
        if not waiting_visits:
            calls.append(Call(event, rpc))
            continue
        visit = waiting_visits.popleft()
        is_alone = not waiting_visits and rpc not in crowded
        calls.append(Call(event, rpc, visit.address.plugin, visit.address.resource_type, visit if is_alone else None))
        (crowded.add if waiting_visits else crowded.discard)(rpc)
    return calls


def _calls_after(step: Step, visit: Visit) -> tuple[str, ...]:
    if type(step) in RPC_AFTER_STEP:
        return (RPC_AFTER_STEP[type(step)],)
    if not isinstance(step, Validating):
        return ()
    if visit.address.mode == "data":
        return ("ValidateDataResourceConfig",)
    return ("ValidateResourceConfig", "PlanResourceChange") if step.is_again else ("ValidateResourceConfig",)


def _requests(run: Run, plugins: Plugins, crashes: Sequence[Crash]) -> list[Call]:
    """The provider's side of each RPC."""
    requests: dict[str | None, Call] = {}
    for event in run.of(RequestReceived, RequestMentioned):
        if event.request_id and event.rpc and event.request_id not in requests:
            plugin, rpc = plugins.writer_of(event.process, event.provider_address), todays_name(event.rpc)
            request = requests[event.request_id] = Call(
                event, rpc, plugin, event.resource_type, None, event, is_in_core=False
            )
            if request.is_traced:
                request.status = "unfinished"
    for answer in run.of(RequestAnswered):
        if call := requests.get(answer.request_id):
            call.status = "error" if answer.error_count else "ok"
            if answer.duration_ms is not None:
                call.duration_ms = float(answer.duration_ms)
            elif answer.at is not None and call.start.at is not None:
                call.duration_ms = max(answer.at - call.start.at, 0) / 1000
    for failure in run.of(RequestFailed):
        if call := requests.get(failure.request_id):
            call.status = "error"
    _add_served_lines(run, requests, crashes)
    return list(requests.values())


def _add_served_lines(run: Run, requests: dict[str | None, Call], crashes: Sequence[Crash]) -> None:
    """`Served request` is logged even while a panic unwinds the RPC. So with no response before it, the RPC crashed."""
    every_served = run.of(RequestServed)
    panics = [crash.dump.anchor.seq for crash in crashes if crash.origin != "core" and crash.kind != "recovered"]
    # For the RPCs that never log a response, only being the last one served before a panic shows that.
    unwound = {served for seq in panics for served in between(every_served, seq - _MAX_RECORDS_TO_PANIC, seq)[-1:]}
    for served in every_served:
        if call := requests.get(served.request_id):
            call.served = served
            has_ended_well = call.rpc in _LOG_NO_RESPONSE and served not in unwound
            if call.status == "unfinished":
                call.status = "ok" if has_ended_well else "no_response"
            if has_ended_well and call.is_traced and call.duration_ms is None:
                call.duration_ms = milliseconds(call.start.at, served.at)
