"""Works out what a death interrupted, and which of the resources it failed is to blame."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pipeline.derive.calls.rpcs import Call, todays_name
from pipeline.derive.crashes.model import Death
from pipeline.derive.crashes.operations import Doing, doing_of, nodes_for, operation_of, shared
from pipeline.derive.crashes.providers import Providers
from pipeline.derive.era import EVAL_NODES, Era
from pipeline.derive.errors import Error
from pipeline.derive.walks.model import Visit
from pipeline.derive.walks.status import Endings
from pipeline.grammar import origins
from pipeline.grammar.addresses import Address
from pipeline.grammar.subjects import Subjects
from pipeline.runs.run import Run
from pipeline.scan.messages.graph import PathVisitStarted, TreeEntered
from pipeline.scan.messages.steps import EvalFailed

_NEAR = 500  # Records from a death to the end of the call that caused it, and visits that end before its last.
_SENT_SIGNALS = ("signal: killed", "signal: terminated", "signal: hangup", "signal: quit")
_REQUESTED = ("SIGQUIT", "SIGABRT")


@dataclass(eq=False)
class Casualty:
    address: Address
    visit: Visit | None
    error: Error | None
    doing: Doing
    was_in_flight: bool
    role: str = "victim"
    evidence: str = ""


@dataclass(frozen=True)
class Blame:
    death: Death
    doing: Doing
    is_ambiguous: bool  # Calls of several kinds were in flight, and no stack decides.
    evidence: str
    casualties: list[Casualty]
    cut_short: list[Visit]  # Those that it hit, though they ended like any other.

    def why_no_eval_node(self, era: Era) -> str | None:
        if self.doing.eval_node:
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
    return [_judge(death, providers, in_flight, ended_well, unanswered, logs_eval_nodes) for death in deaths]


def _end(visit: Visit) -> int:
    return visit.end.seq if visit.end else 0


def _served(call: Call) -> int:
    return call.served.seq if call.served else -_NEAR - 1


def with_silent_failures(endings: Endings, blames: Sequence[Blame]) -> Endings:
    if not any(blame.cut_short for blame in blames):
        return endings
    failed, doubted = set(endings.failed), set[Visit]()
    for blame in blames:
        # With more of them than lost calls, one that was running a provisioner meanwhile did not fail.
        (failed if len(blame.cut_short) <= len(blame.death.failed_calls) else doubted).update(blame.cut_short)
    return replace(endings, failed=failed, doubted=doubted)


def _judge(
    death: Death,
    providers: Providers,
    in_flight: list[Visit],
    ended_well: Sequence[Visit],
    calls: Sequence[Call],
    logs_eval_nodes: bool,
) -> Blame:
    cut_short = _cut_short(death, providers, ended_well)
    casualties = _casualties(death, providers, in_flight + cut_short)
    crash = death.crash
    is_own_fault = crash is not None and not (crash.message or "").startswith(_REQUESTED)
    frames = crash.dump.callers if crash and is_own_fault else []
    first, stop = (bisect_left(calls, death.moment.seq + offset, key=_served) for offset in (-_NEAR, _NEAR + 1))
    unanswered = [
        call
        for call in calls[first:stop]
        if is_own_fault and (call.plugin == death.plugin or not providers.is_known(call.plugin))
    ]

    doings = [casualty.doing for casualty in casualties if casualty.was_in_flight]
    doings += [
        doing_of(error, error.visit, death.kind)
        for error in death.lost
        if not (error.address and error.address.kind == "resource")
    ]
    doings = doings or [casualty.doing for casualty in casualties[:1]]
    # Calls made after the death fail with a connection error instead.
    failed = [event.rpc for event in death.failed_calls if "connection error" not in event.error]
    doings += [Doing(operation_of(rpc, death.kind), todays_name(rpc)) for rpc in failed[: max(len(doings), 1)]]

    operation: str | None
    if rpc := origins.rpc_served(frames):
        operation, basis = operation_of(rpc, death.kind), "the stack names the call"
        rpc = todays_name(rpc)
    elif rpc := shared(call.rpc for call in unanswered):
        operation, basis = operation_of(rpc, death.kind), "the request served without a response names the call"
    elif frames and crash and crash.dump.crashing and crash.dump.crashing.id == 1:
        operation, basis = "start", "it crashed in its main goroutine"
    elif death.start_failure:
        operation, basis = "start", "it never connected"
    else:
        operation, rpc = shared(doing.operation for doing in doings), shared(doing.rpc for doing in doings)
        basis = "the calls in flight agree" if operation else "the log does not single out a call"

    matching = [doing for doing in doings if operation and doing.operation == operation]
    node = shared(doing.eval_node for doing in matching)
    if node is None and logs_eval_nodes and len(candidates := nodes_for(operation)) == 1:
        node = candidates[0]
    doing = Doing(operation, rpc, node, shared(doing.reported_by for doing in matching))
    is_ambiguous = node is None and len({(doing.operation, doing.eval_node) for doing in doings if doing.operation}) > 1

    if is_own_fault:
        nameless = (doing_of(error, None, death.kind).operation for error in death.lost if not error.address)
        has_rivals = any(own and operation in (None, own) for own in nameless) and not in_flight
        _assign_roles(casualties, doing, unanswered, Subjects(frames), has_rivals)
    else:
        _assign_roles_without_stack(casualties, death)
    return Blame(death, doing, is_ambiguous, f"{_signs(death)}; {basis}", casualties, cut_short)


def _signs(death: Death) -> str:
    signs = []
    if death.crash:
        signs.append(f"trace at line {death.crash.anchor.line_no}")
    if death.process and death.process.exit:
        signs.append(f"{death.exit_error or 'early exit'} at line {death.process.exit.line_no}")
    if death.is_announced and not death.crash:
        signs.append("the console says that the plugin crashed")
    if death.start_failure:
        signs += [f"the error at line {error.event.line_no}" for error in death.lost[:1]]
    elif count := len(death.lost) or len(death.failed_calls):
        signs.append(f"{count} lost call{'s' * (count > 1)}")
    return ", ".join(signs)


def _casualties(death: Death, providers: Providers, open_visits: Sequence[Visit]) -> list[Casualty]:
    moment = death.moment
    found: dict[str, Casualty] = {}

    def began_in_time(visit: Visit | None) -> bool:
        began = (visit.work or visit.start) if visit else None
        return began is None or not (moment.process and began.process) or began.seq < moment.seq

    for error in sorted(death.lost, key=lambda error: error.event.seq):
        if error.address and error.address.kind == "resource":
            is_late = (
                death.start_failure is not None
                or error.summary == "connection is shut down"
                or "connection error" in error.summary
            )
            doing = doing_of(error, error.visit, death.kind)
            casualty = Casualty(error.address, error.visit, error, doing, began_in_time(error.visit) and not is_late)
            found.setdefault(error.address.address, casualty)
    # A log may end, or a console name no resource, before the failed calls are reported.
    for visit in open_visits:
        is_served = death.kind == "provider" and providers.of(visit.address) == death.plugin
        if is_served and began_in_time(visit) and (visit.work or visit.node_type is None):
            found.setdefault(
                visit.address.address, Casualty(visit.address, visit, None, doing_of(None, visit, death.kind), True)
            )
    return list(found.values())


def _cut_short(death: Death, providers: Providers, visits: Sequence[Visit]) -> list[Visit]:
    """In the logs of 0.15 and 1.0 a failed call names no resource, and its visit ends like any other."""
    if death.lost or not death.failed_calls:
        return []
    first, last = death.moment.seq, death.failed_calls[0].seq
    start = bisect_left(visits, last + 1, key=_end)
    return [
        visit
        for visit in visits[start : start + _NEAR]
        if visit.work and visit.work.seq < first and death.plugin in (None, providers.of(visit.address))
    ]


def _assign_roles_without_stack(casualties: list[Casualty], death: Death) -> None:
    """Nothing clears a resource that was in flight, unless the plugin was stopped from outside."""
    is_stopped = death.crash is not None or death.exit_error in _SENT_SIGNALS
    how = "exited as a panic does" if death.cause == "crashed_without_trace" else "died, and nothing shows why it did"
    for casualty in casualties:
        if casualty.was_in_flight and not is_stopped:
            casualty.role, casualty.evidence = "suspect", f"in flight when the plugin {how}"
        else:
            casualty.evidence = "the plugin was stopped from outside" if is_stopped else "the plugin was not running"


def _assign_roles(
    casualties: list[Casualty], doing: Doing, unanswered: Sequence[Call], subjects: Subjects, has_rivals: bool
) -> None:
    """`has_rivals` says that calls which name no resource were lost too."""
    candidates = list(casualties)
    reasons = []

    def keep(is_candidate: Callable[[Casualty], bool], reason: str, alibi: str) -> None:
        for casualty in [casualty for casualty in candidates if not is_candidate(casualty)]:
            casualty.evidence = alibi
            candidates.remove(casualty)
        reasons.append(reason)

    keep(lambda one: one.was_in_flight, "in flight when the plugin died", "called after the plugin had died")
    if operation := doing.operation:
        is_about_resources = operation not in ("start", "schema", "configure", "stop", "input")
        keep(
            lambda one: is_about_resources and one.doing.operation in (None, operation),
            "",
            f"the crash was in another operation ({operation})",
        )
    if served_type := shared(call.resource_type for call in unanswered):
        reason = f"the request served without a response was for {served_type}"
        keep(lambda one: one.address.resource_type == served_type, reason, reason)
    scores = {one: subjects.score(one.address.resource_type or "") for one in candidates}
    if best := max(scores.values(), default=0):
        named = sorted({one.address.resource_type or "" for one in candidates if scores[one] == best})
        reason = f"the stack {'names' if best > 1 else 'fits'} {' or '.join(named)}"
        keep(lambda one: scores[one] == best, reason, reason)

    for casualty in candidates:
        is_unnamed = not best and not served_type
        is_contradicted = is_unnamed and subjects.contradict(casualty.address.resource_type or "")
        is_doubted = is_contradicted or (is_unnamed and has_rivals)
        casualty.role = "culprit" if len(candidates) == 1 and not is_doubted else "suspect"
        conclusion = (
            "but the stack seems to name another type"
            if is_contradicted
            else "other lost calls name no resource"
            if is_doubted
            else "no other candidate"
            if len(candidates) == 1
            else f"one of {len(candidates)} candidates"
        )
        casualty.evidence = "; ".join(filter(None, [*reasons, conclusion]))
