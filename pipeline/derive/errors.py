"""Root errors. Wrappers, containers and the console each repeat an error, and it is counted once."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from pipeline.derive.era import BOXED_ERRORS, EARLIEST, NET_RPC, Releases
from pipeline.derive.hosts import test_at
from pipeline.derive.pastes import without_repeats
from pipeline.derive.walks.model import Visit, Walks
from pipeline.grammar.addresses import RESOURCE, Address, module_prefix, read_address
from pipeline.grammar.causes import read_cause
from pipeline.grammar.diagnostics import Message, leaves, named_in_prose, read_record
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages import console
from pipeline.scan.messages.console import INTERRUPT_ECHOES, DetailQuoted, Diagnostic, ErrorListed, ErrorShown
from pipeline.scan.messages.graph import TreeExited, VertexFailed
from pipeline.scan.messages.hosts import TestStepFailed
from pipeline.scan.messages.rpc import RequestFailed
from pipeline.scan.messages.steps import ApplyFailed, EvalFailed

_WRAPPERS = ("EvalSequence", "EvalOpFilter", "EvalIf")
_VALIDATION = re.compile(r"Warnings: \[.*\]\. Errors: \[(.*)\]$", re.DOTALL)
_FAILED_CONDITION = re.compile("^Invalid value for variable|(?:condition|assertion) failed$")
_CHECKED = re.compile(rf"Check \d+/\d+ error: ({RESOURCE}): ")
_OF_A_RESOURCE = ("provisioner", "quota", "permission", "conflict", "not_found", "timeout", "service")
_AFTER_A_STEP = re.compile(r"\s*(?:--- |=== |FAIL|Step \d)|\S")
_STEP_LINES = 15
_GIST_CHARS = 24
_RIVALS = 200  # The console lists errors in about the order of the log.


@dataclass(eq=False)
class Error:
    event: Event
    address: Address | None
    summary: str
    detail: str | None = None
    visit: Visit | None = None
    reporter: EvalFailed | None = None  # The eval node that logged it.
    shown: Diagnostic | None = None  # As the console has it.
    worded_in: Releases | None = None  # The only releases that put it this way.

    @property
    def subject(self) -> Address | None:
        """What it is about: its address, or else the block that the console names."""
        return self.address or _address(self.shown.block if self.shown else None)

    @property
    def resource_type(self) -> str | None:
        if isinstance(self.event, RequestFailed):
            return self.event.resource_type
        return self.subject and self.subject.resource_type

    @property
    def crashed_plugin(self) -> str | None:
        """Set for the line that closes a plugin's trace, which is no error of its own."""
        return self.event.crashed_binary if isinstance(self.event, ErrorShown) else None


def read_errors(run: Run, walks: Walks, command: str | None) -> list[Error]:
    errors = _with_shown(run, walks, _eval_errors(run, walks) + _vertex_errors(run))
    _add_logged_details(run, errors)
    if command == "test" or run.has(console.TestShown):  # The log has the failures that a test expects too.
        errors = [error for error in errors if error.shown or not _FAILED_CONDITION.search(error.summary)]
    errors = [error for error in errors if error.summary not in INTERRUPT_ECHOES]
    if not errors:  # With core's log off, the provider's own word is all there is.
        errors = [_provider_error(event) for event in run.of(RequestFailed) if event.summary]
    errors += _failed_steps(run, errors)
    for error in errors:
        error.address = error.address or (None if error.shown else _address(named_in_prose(error.summary)))
        if error.visit is None and error.address:
            error.visit = walks.find(error.address.address, error.event.seq)
        if error.visit:
            error.address = error.address or error.visit.address
    _tie_to_the_only_resource(errors, walks)
    return sorted(errors, key=lambda error: error.event.seq)


def _provider_error(event: RequestFailed) -> Error:
    message = read_record(event.summary or "", event.detail, event.attribute)
    return Error(event, None, message.summary, message.detail)


def _add_logged_details(run: Run, errors: list[Error]) -> None:
    """Core logs only an error's summary. Its detail is in the provider's record of it, just above."""
    records: dict[tuple[str, str | None], deque[Error]] = defaultdict(deque)
    for event in run.of(RequestFailed):
        if event.summary and event.detail:
            logged = _provider_error(event)
            records[logged.summary, event.resource_type].append(logged)
    for error in errors if records else ():
        waiting = records.get((error.summary, error.resource_type)) or records.get((error.summary, None))
        if waiting and waiting[0].event.seq < error.event.seq:
            error.detail = error.detail or waiting[0].detail
            waiting.popleft()


def _tie_to_the_only_resource(errors: list[Error], walks: Walks) -> None:
    """Up to 0.14 an API's error may name no resource. If only one such error and one resource are left, they match."""
    unnamed = [error for error in errors if not error.subject]
    if len(unnamed) != 1 or not (error := unnamed[0]).shown or error.shown.config_file:
        return
    named = {other.visit for other in errors}
    failed = [one for one in walks.visits if one.is_resource and (one.has_failed or one.lacks_end) and one not in named]
    if len(failed) == 1 and failed[0].start.seq < error.event.seq:
        cause = read_cause(error.summary, error.detail)
        if failed[0].has_failed or (cause.category in _OF_A_RESOURCE and " state" not in error.summary[:40]):
            error.visit, error.address = failed[0], failed[0].address


def _failed_steps(run: Run, errors: list[Error]) -> list[Error]:
    """A test's step also fails with no error from Terraform, as when a check finds another value."""
    if not run.has(TestStepFailed):
        return []
    explained = {test_at(run, error.shown.seq) for error in errors if error.shown}
    steps = (step for step in run.of(TestStepFailed) if test_at(run, step.seq) not in explained)
    return [_step_error(step, run.continuation(step)) for step in steps]


def _step_error(step: TestStepFailed, below: list[str]) -> Error:
    own = takewhile(lambda line: not _AFTER_A_STEP.match(line), below[:_STEP_LINES])
    named = _CHECKED.search(step.text)
    return Error(step, _address(named[1]) if named else None, step.text, " ".join(" ".join(own).split()) or None)


def _address(name: str | None, path: str | None = None) -> Address | None:
    """Up to 0.11 an error's id lacks the module, and the eval line's prefix has it."""
    if name and path and path.startswith("root.") and not name.startswith("module."):
        name = module_prefix(path.split(".")) + name
    return read_address(name) if name else None


def _eval_errors(run: Run, walks: Walks) -> list[Error]:
    if not run.has(EvalFailed, ApplyFailed) or run.has(VertexFailed):
        return []
    exits = {visit.exited.seq: visit for visit in walks.visits if visit.exited}
    errors: list[Error] = []
    deferred: dict[str, deque[Error]] = defaultdict(deque)  # EvalApply keeps its error for EvalApplyPost to report.
    unwinding: deque[list[Error]] = deque()
    echoes: set[str] = set()
    chain_end = 0
    for event in run.of(EvalFailed, ApplyFailed, TreeExited):
        if not isinstance(event, EvalFailed | ApplyFailed):
            # An error's chain is followed at once by the end of its eval tree, or by those of earlier chains.
            if unwinding and event.seq <= chain_end + 2:
                for error in unwinding.popleft():
                    error.visit = error.visit or (None if error.address else exits.get(event.seq))
                chain_end = event.seq
            elif unwinding and event.seq > chain_end + 50:
                unwinding.clear()
            continue
        below = run.continuation(event)
        messages = _messages(event.error, below)
        if isinstance(event, ApplyFailed):
            for message in messages:
                errors.append(Error(event, read_address(event.address), message.summary))
                deferred[message.summary].append(errors[-1])
            continue
        if not messages:
            continue
        chain_end = event.seq + len(below)
        if event.node in _WRAPPERS and all(message.summary in echoes for message in messages):
            continue
        raised = []
        for message in messages:
            echoes.add(message.summary)
            if deferred.get(message.summary):
                raised.append(deferred[message.summary].popleft())
            else:
                raised.append(Error(event, _address(message.address, event.module_path), message.summary))
                raised[-1].worded_in = NET_RPC if (event.module_path or "").startswith("root") else None
                errors.append(raised[-1])
            raised[-1].reporter = event
        unwinding.append(raised)
    return errors


def _messages(first: str, below: list[str]) -> list[Message]:
    if first.startswith("Warnings: ["):
        validation = _VALIDATION.match("\n".join([first, *below]).strip()) or _VALIDATION.match(first)
        return leaves(validation[1], []) if validation and validation[1] else []
    return [] if first == "early exit" else leaves(first, below)


def _vertex_errors(run: Run) -> list[Error]:
    """Each enclosing vertex repeats an error, under the instance's name with fewer keys, and `(expand)` comes last."""
    errors = []
    unwinding: dict[tuple[str, str], str | None] = {}  # The instance, until the outermost vertex has spoken.
    for event in run.of(VertexFailed):
        address = read_address(event.vertex)
        is_legacy = not event.is_precise
        for message in leaves(event.error, run.continuation(event) if is_legacy or event.error[:1].isdigit() else []):
            key = (address.block, message.summary)
            is_outermost = address.suffix == "expand"
            if not (key in unwinding and (is_outermost or (unwinding[key] or "").startswith(address.address))):
                errors.append(Error(event, address, message.summary, worded_in=EARLIEST if is_legacy else BOXED_ERRORS))
                unwinding[key] = address.address
            if is_outermost:
                unwinding[key] = None
    return errors


def _gist(summary: str) -> str:
    return summary.partition(":")[0][:_GIST_CHARS]


def _shown(run: Run, has_log: bool) -> list[Diagnostic]:
    """The console's errors."""
    # Terraform prints no summary after an error, so one above that is another program's, unless it shows otherwise.
    summary = run.first(console.Finished)
    own_from = max(summary.line_no if summary else 0, run.segment.first_line or 0)
    errors: list[Diagnostic] = [*run.of(ErrorShown)] if has_log else run.of(ErrorShown, ErrorListed)
    own = [error for error in errors if error.is_own or error.line_no >= own_from or isinstance(error, ErrorListed)]
    if own or has_log or run.has(*console.LAST_WORDS):
        return list(without_repeats(run, own))
    return [*run.of(DetailQuoted)[:1]]


def _with_shown(run: Run, walks: Walks, logged: list[Error]) -> list[Error]:
    """An error can be in the log and on the console. The two are merged, since only the console has the detail."""
    if not run.has(ErrorShown, ErrorListed, DetailQuoted):
        return logged
    unshown: dict[str, dict[Error, None]] = defaultdict(dict)
    by_address: dict[tuple[str, str], list[Error]] = defaultdict(list)
    for error in logged:
        unshown[_gist(error.summary)][error] = None
        if known := error.address or (error.visit and error.visit.address):
            by_address[_gist(error.summary), known.address].append(error)
    unfinished: dict[str, list[Address]] = defaultdict(list)  # By block, less the module.
    for visit in walks.visits:
        if visit.lacks_end:
            unfinished[read_address(visit.address.local).block].append(visit.address)

    errors = list(logged)
    for message in _shown(run, has_log=bool(logged)):
        address, gist = _address(message.address), _gist(message.summary)
        namesakes = (
            error for error in by_address.get((gist, address.address if address else ""), ()) if error in unshown[gist]
        )
        rivals = chain(namesakes, islice(unshown[gist], _RIVALS))
        if twin := next((error for error in rivals if _is_same(error, address, message)), None):
            del unshown[gist][twin]
            twin.address, twin.summary, twin.detail = twin.address or address, message.summary, message.detail
            twin.shown = message
            continue
        # Up to 0.11 the console leaves out the module, and to 0.14 the key. It means the instance that never completed.
        instances = unfinished.get(address.block if address else message.block or "", [])
        instances = [
            one for one in instances if address is None or (one.local == address.address and not message.is_placed)
        ]
        address = instances[0] if len(instances) == 1 else address
        errors.append(
            Error(message, address, message.summary, message.detail, shown=message, worded_in=_wording(message))
        )
    return errors


def _wording(message: Diagnostic) -> Releases | None:
    is_reworded = message.summary.startswith(("Plugin did not respond", "The terraform-provi"))
    return NET_RPC if message.is_listed else BOXED_ERRORS if message.is_placed or is_reworded else None


def _is_same(logged: Error, address: Address | None, shown: Diagnostic) -> bool:
    if not (logged.summary.startswith(shown.summary) or shown.summary.startswith(logged.summary)):
        return False
    known = logged.address or (logged.visit.address if logged.visit else None)
    if known is None or address is None:
        return True
    # Up to 0.11 either side may lack the module.
    return f".{address.block}".endswith(f".{known.block}") or (shown.is_listed and known.local == address.address)
