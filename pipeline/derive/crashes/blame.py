"""Works out what a plugin was doing when it died, and which of the resources that failed is to blame.

  panic: runtime error: invalid memory address or nil pointer dereference
  acme.resourceDiskRead(...)
  schema.(*GRPCProviderServer).ReadResource(...)
  vertex "acme_vm.a" error: Plugin did not respond
  vertex "acme_disk.b" error: Plugin did not respond

One death fails every call in flight, and the first error need not be that of the call at fault. Here the stack shows
that the operation was a refresh, and that `acme_disk.b` is the `culprit` and `acme_vm.a` a `victim`. If the evidence
leaves several resources, each is a `suspect`.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pipeline.derive.calls.rpcs import Call, todays_name
from pipeline.derive.crashes.model import Death
from pipeline.derive.crashes.operations import Activity, activity_of, nodes_for, operation_of, shared
from pipeline.derive.crashes.providers import Providers
from pipeline.derive.era import EVAL_NODES, Era
from pipeline.derive.errors import Error
from pipeline.derive.walks.model import Visit
from pipeline.derive.walks.status import Endings
from pipeline.grammar import origins
from pipeline.grammar.addresses import Address
from pipeline.grammar.binaries import file_name
from pipeline.grammar.stacks import Frame
from pipeline.grammar.subjects import Subjects
from pipeline.runs.run import Run, between
from pipeline.scan.messages.graph import PathVisitStarted, TreeEntered
from pipeline.scan.messages.plugins import PluginComplained
from pipeline.scan.messages.steps import EvalFailed

_LAST_LINES = 5  # An error that a plugin logs this close above its exit may say why it exited.
_QUOTED_CHARS = 400
# The call that crashed a plugin is looked for within this many records of the death. As many visits are tried too.
_NEAR = 500
_SENT_SIGNALS = ("signal: killed", "signal: terminated", "signal: hangup", "signal: quit")
_REQUESTED = ("SIGQUIT", "SIGABRT")  # Someone asked for these tracebacks, so their stacks show no fault.


@dataclass(eq=False)
class FailedResource:
    """A resource that failed because the plugin died."""

    address: Address
    visit: Visit | None
    error: Error | None
    activity: Activity
    was_in_flight: bool  # False if its call was made only after the death.
    role: str = "victim"
    evidence: str = ""


@dataclass(frozen=True)
class Blame:
    """What is concluded about one death."""

    death: Death
    activity: Activity
    is_ambiguous: bool  # Calls of several kinds were in flight, and no stack shows which one crashed.
    evidence: str
    resources: list[FailedResource]
    cut_short: list[Visit]  # Visits that failed because of the death, though they logged a normal end.

    def why_no_eval_node(self, era: Era) -> str | None:
        if self.activity.eval_node:
            return None
        return "not_in_release" if era.has(EVAL_NODES) is False else "ambiguous" if self.is_ambiguous else "not_logged"


def judge_deaths(
    run: Run,
    deaths: Sequence[Death],
    providers: Providers,
    visits: Sequence[Visit],
    endings: Endings,
    calls: Sequence[Call],
) -> list[Blame]:
    if not deaths:
        return []
    in_flight = [visit for visit in visits if visit.is_resource and endings.status(visit) == "unfinished"]
    ended_well = [visit for visit in visits if visit.is_resource and endings.status(visit) == "ok"]
    ended_well.sort(key=_end)
    unanswered = sorted((call for call in calls if call.status == "no_response"), key=_served)
    logs_eval_nodes = run.has(TreeEntered, PathVisitStarted, EvalFailed)
    return [_blame_for(run, death, providers, in_flight, ended_well, unanswered, logs_eval_nodes) for death in deaths]


def _end(visit: Visit) -> int:
    return visit.end.seq if visit.end else 0


def _served(call: Call) -> int:
    return call.served.seq if call.served else -_NEAR - 1


def with_silent_failures(endings: Endings, blames: Sequence[Blame]) -> Endings:
    """Marks the visits that a death failed, and that logged a normal end."""
    if not any(blame.cut_short for blame in blames):
        return endings
    failed, doubted = set(endings.failed), set[Visit]()
    for blame in blames:
        # With more such visits than lost calls, some did not fail: one may have been running a provisioner.
        (failed if len(blame.cut_short) <= len(blame.death.failed_calls) else doubted).update(blame.cut_short)
    return replace(endings, failed=failed, doubted=doubted)


def _blame_for(
    run: Run,
    death: Death,
    providers: Providers,
    in_flight: list[Visit],
    ended_well: Sequence[Visit],
    calls: Sequence[Call],
    logs_eval_nodes: bool,
) -> Blame:
    cut_short = _cut_short(death, providers, ended_well)
    resources = _failed_resources(death, providers, in_flight + cut_short)
    crash = death.crash
    is_own_fault = crash is not None and not (crash.message or "").startswith(_REQUESTED)
    frames = crash.dump.callers if crash and is_own_fault else []
    unanswered = _unanswered_near(death, providers, calls) if is_own_fault else []

    lost = _lost_activities(death, resources)
    operation, rpc, basis = _fatal_call(death, frames, unanswered, lost)
    matching = [one for one in lost if operation and one.operation == operation]
    node = shared(one.eval_node for one in matching)
    if node is None and logs_eval_nodes and len(candidates := nodes_for(operation)) == 1:
        node = candidates[0]  # No error names the node, but only one node makes such calls.
    activity = Activity(operation, rpc, node, shared(one.reported_by for one in matching))
    is_ambiguous = node is None and len({(one.operation, one.eval_node) for one in lost if one.operation}) > 1

    if is_own_fault:
        unnamed = (activity_of(error, None, death.kind).operation for error in death.lost if not error.address)
        has_unnamed_losses = any(own and operation in (None, own) for own in unnamed) and not in_flight
        subjects = Subjects(frames if death.kind == "provider" else [])  # A provisioner serves every type.
        _assign_roles(resources, activity, unanswered, subjects, has_unnamed_losses)
    else:
        _assign_roles_without_stack(resources, death)
    return Blame(death, activity, is_ambiguous, f"{_signs(run, death)}; {basis}", resources, cut_short)


def _unanswered_near(death: Death, providers: Providers, calls: Sequence[Call]) -> list[Call]:
    """Of the RPCs that logged `Served request` with no response, as one that panics does, those of this death."""
    first, stop = (bisect_left(calls, death.moment.seq + offset, key=_served) for offset in (-_NEAR, _NEAR + 1))
    return [call for call in calls[first:stop] if call.plugin == death.plugin or not providers.is_known(call.plugin)]


def _lost_activities(death: Death, resources: Sequence[FailedResource]) -> list[Activity]:
    """What each call was doing that was in flight at the death. One call may be listed twice."""
    lost = [resource.activity for resource in resources if resource.was_in_flight]
    lost += [
        activity_of(error, error.visit, death.kind)
        for error in death.lost
        if not (error.address and error.address.kind == "resource")
    ]
    lost = lost or [resource.activity for resource in resources[:1]]
    # `plugin.(*GRPCProvider).ReadResource: error="..."` names the RPC. Only the first few of these lines count, and
    # none with `connection error`, since the others are of calls that were made after the death.
    failed = [event.rpc for event in death.failed_calls if "connection error" not in event.error]
    return lost + [Activity(operation_of(rpc, death.kind), todays_name(rpc)) for rpc in failed[: max(len(lost), 1)]]


def _fatal_call(
    death: Death, frames: Sequence[Frame], unanswered: Sequence[Call], lost: Sequence[Activity]
) -> tuple[str | None, str | None, str]:
    """The operation and the RPC in which the plugin died, and the evidence in words. The best evidence comes first."""
    if rpc := origins.rpc_served(frames):
        return operation_of(rpc, death.kind), todays_name(rpc), "the stack names the call"
    if rpc := shared(call.rpc for call in unanswered):
        return operation_of(rpc, death.kind), rpc, "the request served without a response names the call"
    if frames and death.crash and death.crash.dump.crashing and death.crash.dump.crashing.id == 1:
        return "start", None, "it crashed in its main goroutine"  # Each RPC has a goroutine of its own.
    if death.start_failure:
        return "start", None, "it never connected"
    operation, rpc = shared(one.operation for one in lost), shared(one.rpc for one in lost)
    return (
        operation,
        rpc,
        "all the calls in flight were of one kind" if operation else "the log does not single out a call",
    )


def _signs(run: Run, death: Death) -> str:
    """The evidence that the plugin died, in words."""
    signs = []
    if death.crash:
        signs.append(f"trace at line {death.crash.anchor.line_no}")
    if death.process and death.process.exit:
        signs.append(f"{death.exit_error or 'early exit'} at line {death.process.exit.line_no}")
        just_before = between(run.of(PluginComplained), death.process.exit.seq - _LAST_LINES, death.process.exit.seq)
        if (own := [one for one in just_before if one.process == file_name(death.process.path)]) and not death.crash:
            signs.append(f'after it logged "{own[-1].text[:_QUOTED_CHARS]}"')
    if death.is_announced and not death.crash:
        signs.append("the console says that the plugin crashed")
    if death.start_failure:
        signs += [f"the error at line {error.event.line_no}" for error in death.lost[:1]]
    elif count := len(death.lost) or len(death.failed_calls):
        signs.append(f"{count} lost call{'s' * (count > 1)}")
    return ", ".join(signs)


def _failed_resources(death: Death, providers: Providers, open_visits: Sequence[Visit]) -> list[FailedResource]:
    """The resources that the death's errors name, and those that its provider was working on at the time."""
    moment = death.moment
    found: dict[str, FailedResource] = {}

    def began_in_time(visit: Visit | None) -> bool:
        began = (visit.work or visit.start) if visit else None
        # Only the order of two log lines says anything: a console line, with no process, may be printed late.
        return began is None or not (moment.process and began.process) or began.seq < moment.seq

    for error in sorted(death.lost, key=lambda error: error.event.seq):
        if error.address and error.address.kind == "resource":
            # These errors are of calls to a plugin that was already gone.
            is_late = (
                death.start_failure is not None
                or error.summary == "connection is shut down"
                or "connection error" in error.summary
            )
            activity = activity_of(error, error.visit, death.kind)
            resource = FailedResource(
                error.address, error.visit, error, activity, began_in_time(error.visit) and not is_late
            )
            found.setdefault(error.address.address, resource)
    # Some failed resources have no error: the log may end too soon, or the errors may name no resource. From 0.12,
    # where visits have a `node_type`, one that has logged no `work` yet has not called the provider.
    for visit in open_visits:
        is_served = death.kind == "provider" and providers.of(visit.address) == death.plugin
        if is_served and began_in_time(visit) and (visit.work or visit.node_type is None):
            found.setdefault(
                visit.address.address,
                FailedResource(visit.address, visit, None, activity_of(None, visit, death.kind), True),
            )
    return list(found.values())


def _cut_short(death: Death, providers: Providers, visits: Sequence[Visit]) -> list[Visit]:
    """The visits that the death failed, if no error says which: those at work before it that ended after it.

    In the log of 0.15 or 1.0 a lost call names no resource, and its visit logs `visit complete` like any other.
    """
    if death.lost or not death.failed_calls:
        return []
    first, last = death.moment.seq, death.failed_calls[0].seq
    start = bisect_left(visits, last + 1, key=_end)
    return [
        visit
        for visit in visits[start : start + _NEAR]
        if visit.work and visit.work.seq < first and death.plugin in (None, providers.of(visit.address))
    ]


def _assign_roles_without_stack(resources: list[FailedResource], death: Death) -> None:
    """With no stack, each resource in flight is a suspect, unless a signal from outside stopped the plugin."""
    is_stopped = death.crash is not None or death.exit_error in _SENT_SIGNALS
    how = "exited as a panic does" if death.cause == "crashed_without_trace" else "died, and nothing shows why it did"
    for resource in resources:
        if resource.was_in_flight and not is_stopped:
            resource.role, resource.evidence = "suspect", f"in flight when the plugin {how}"
        else:
            resource.evidence = "the plugin was stopped from outside" if is_stopped else "the plugin was not running"


def _assign_roles(
    resources: list[FailedResource],
    activity: Activity,
    unanswered: Sequence[Call],
    subjects: Subjects,
    has_unnamed_losses: bool,
) -> None:
    """Clears resources by one piece of evidence after another. If just one is left, it is the culprit.

    `has_unnamed_losses` says that calls which name no resource were lost too, and so one of those may be at fault.
    """
    candidates = list(resources)
    reasons = []

    def keep(is_candidate: Callable[[FailedResource], bool], reason: str, reason_if_cleared: str) -> None:
        for resource in [resource for resource in candidates if not is_candidate(resource)]:
            resource.evidence = reason_if_cleared
            candidates.remove(resource)
        reasons.append(reason)

    keep(lambda one: one.was_in_flight, "in flight when the plugin died", "called after the plugin had died")
    if operation := activity.operation:
        is_about_resources = operation not in ("start", "schema", "configure", "stop", "input")
        keep(
            lambda one: is_about_resources and one.activity.operation in (None, operation),
            "",
            f"the crash was in another operation ({operation})",
        )
    if served_type := shared(call.resource_type for call in unanswered):
        reason = f"the request served without a response was for {served_type}"
        keep(lambda one: one.address.resource_type == served_type, reason, reason)
    # 2 if the stack names the resource's type, and 1 if it only resembles it.
    scores = {one: subjects.score(one.address.resource_type or "") for one in candidates}
    if best := max(scores.values(), default=0):
        named = sorted({one.address.resource_type or "" for one in candidates if scores[one] == best})
        reason = f"the stack {'names' if best > 1 else 'fits'} {' or '.join(named)}"
        keep(lambda one: scores[one] == best, reason, reason)

    is_type_unknown = not best and not served_type
    for resource in candidates:
        resource.role = "suspect"
        if is_type_unknown and subjects.contradict(resource.address.resource_type or ""):
            conclusion = "but the stack seems to name another type"
        elif is_type_unknown and has_unnamed_losses:
            conclusion = "other lost calls name no resource"
        elif len(candidates) > 1:
            conclusion = f"one of {len(candidates)} candidates"
        else:
            resource.role, conclusion = "culprit", "no other candidate"
        resource.evidence = "; ".join(filter(None, [*reasons, conclusion]))
