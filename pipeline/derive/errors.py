"""Finds a run's errors, and counts each once however often it is printed.

  vertex "acme_disk.a[0]" error: quota exceeded          the log, for the instance
  vertex "acme_disk.a (expand)" error: quota exceeded    again, for the vertex that contains it
  Error: quota exceeded                                  the console, with the detail below it

Up to 0.13 the log has errors of eval nodes instead, which each enclosing node repeats. The log shows best which visit
failed, and the console has the fullest text, so the two are merged.
"""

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
from pipeline.scan.events import SEQ, Event
from pipeline.scan.messages import console
from pipeline.scan.messages.console import ERRORS_OF_AN_INTERRUPT, DetailQuoted, Diagnostic, ErrorListed, ErrorShown
from pipeline.scan.messages.graph import TreeExited, VertexFailed
from pipeline.scan.messages.hosts import TestStepFailed
from pipeline.scan.messages.rpc import RequestFailed
from pipeline.scan.messages.steps import ApplyFailed, EvalFailed

# Eval nodes that only run others, and log their errors again.
_WRAPPERS = ("EvalSequence", "EvalOpFilter", "EvalIf")
# Up to 0.11 a validation logs its result as an error, even if it has none: `Warnings: []. Errors: []`.
_VALIDATION = re.compile(r"Warnings: \[.*\]\. Errors: \[(.*)\]$", re.DOTALL)
# `Resource precondition failed`, `Invalid value for variable`
_FAILED_CONDITION = re.compile("^Invalid value for variable|(?:condition|assertion) failed$")
# In a provider's acceptance test: `Check 2/5 error: acme_disk.a: Attribute 'size' expected "1"`.
_CHECKED = re.compile(rf"Check \d+/\d+ error: ({RESOURCE}): ")
# Categories of error that come from work on a resource, and not from the configuration or the provider's setup.
_RESOURCE_CATEGORIES = ("provisioner", "quota", "permission", "conflict", "not_found", "timeout", "service")
# A line that ends a failed test step's text: `--- FAIL: TestAccDisk`, or any that is not indented.
_AFTER_A_STEP = re.compile(r"\s*(?:--- |=== |FAIL|Step \d)|\S")
_ID = re.compile(r"\w[\w:/.-]{4,}\w")  # A word that is long enough to be an object's id.
_STEP_LINES = 15  # The most lines of that text that are kept.
_KEY_CHARS = 24  # Errors are looked up by this many characters of their summary.
_MAX_COMPARED = 200  # A console error is compared with this many of the log's. Both come in about the same order.


@dataclass(eq=False)
class Error:
    event: Event
    address: Address | None
    summary: str
    detail: str | None = None
    visit: Visit | None = None
    reporter: EvalFailed | None = None  # The eval node that logged it.
    shown: Diagnostic | None = None  # The console's copy of it.
    record: RequestFailed | None = None  # The provider's own record of it.
    worded_in: Releases | None = None  # The releases that word it this way, if only some do. See era.py.

    @property
    def subject(self) -> Address | None:
        """What it is about: its address, or else the resource block that the console's source excerpt is in."""
        return self.address or _address(self.shown.block if self.shown else None)

    @property
    def resource_type(self) -> str | None:
        if isinstance(self.event, RequestFailed):
            return self.event.resource_type
        return self.subject and self.subject.resource_type

    @property
    def crashed_plugin(self) -> str | None:
        """The executable in `Error: The ... plugin crashed!`, which ends a trace and is no error of its own."""
        return self.event.crashed_binary if isinstance(self.event, ErrorShown) else None


def read_errors(run: Run, walks: Walks, command: str | None) -> list[Error]:
    errors = _with_shown(run, walks, _eval_errors(run, walks) + _vertex_errors(run))
    _add_logged_details(run, errors)
    if command == "test" or run.has(console.TestShown):
        # The log also has the failures that a test lists in `expect_failures`. The console shows only the others.
        errors = [error for error in errors if error.shown or not _FAILED_CONDITION.search(error.summary)]
    errors = [error for error in errors if error.summary not in ERRORS_OF_AN_INTERRUPT]
    if not errors:  # With TF_LOG_PROVIDER alone, only the provider's own records show an error.
        errors = [_provider_error(event) for event in run.of(RequestFailed) if event.summary]
    errors += _failed_steps(run, errors)
    for error in errors:
        error.address = error.address or (None if error.shown else _address(named_in_prose(error.summary)))
        if error.visit is None and error.address:
            error.visit = walks.find(error.address.address, error.event.seq)
        if error.visit:
            error.address = error.address or error.visit.address
    _match_by_id(run, errors, walks)
    _match_the_only_failed_resource(errors, walks)
    return sorted(errors, key=lambda error: error.event.seq)


def _provider_error(event: RequestFailed) -> Error:
    message = read_record(event.summary or "", event.detail, event.attribute)
    return Error(event, None, message.summary, message.detail, record=event)


def _add_logged_details(run: Run, errors: list[Error]) -> None:
    """Terraform logs only an error's summary. Take its detail from the provider's own record of it, above."""
    records: dict[tuple[str, str | None], deque[Error]] = defaultdict(deque)
    for event in run.of(RequestFailed):
        if event.summary:
            logged = _provider_error(event)
            records[logged.summary, event.resource_type].append(logged)
    for error in errors if records else ():
        waiting = records.get((error.summary, error.resource_type)) or records.get((error.summary, None))
        if waiting and waiting[0].event.seq < error.event.seq:
            logged = waiting.popleft()
            error.detail, error.record = error.detail or logged.detail, logged.record


def _match_by_id(run: Run, errors: list[Error], walks: Walks) -> None:
    """A failed destroy names no resource, as it has no place in the configuration. But it quotes the object's id:

      acme_subnet.a: Destroying... [id=subnet-0a1b]
      Error: deleting Subnet (subnet-0a1b): it is in use

    An error that quotes the ids of several unfinished resources is left as it is.
    """
    if not (unnamed := [error for error in errors if not error.subject]):
        return
    ids = {read_address(event.address).address: event.object_id for event in run.of(console.ProgressStarted)}
    unfinished: dict[str | None, list[Visit]] = defaultdict(list)
    for visit in walks.visits:
        if visit.lacks_end:
            unfinished[ids.get(visit.address.address)].append(visit)
    for error in unnamed:
        words = (word for word in _ID.findall(error.summary) if not word.isalpha())  # `default` may be there by chance.
        quoted = {visit for word in words for visit in unfinished.get(word, ())}
        if len(quoted) == 1:
            error.visit = quoted.pop()
            error.address = error.visit.address


def _match_the_only_failed_resource(errors: list[Error], walks: Walks) -> None:
    """Up to 0.14 an API's error may name no resource. If there is one such error and one failed resource, they match.

    A resource that merely never finished is matched only if the error's category fits, and it is not about the state.
    """
    unnamed = [error for error in errors if not error.subject]
    if len(unnamed) != 1 or not (error := unnamed[0]).shown or error.shown.config_file:
        return
    named = {other.visit for other in errors}
    failed = [one for one in walks.visits if one.is_resource and (one.has_failed or one.lacks_end) and one not in named]
    if len(failed) == 1 and failed[0].start.seq < error.event.seq:
        cause = read_cause(error.summary, error.detail)
        if failed[0].has_failed or (cause.category in _RESOURCE_CATEGORIES and " state" not in error.summary[:40]):
            error.visit, error.address = failed[0], failed[0].address


def _failed_steps(run: Run, errors: list[Error]) -> list[Error]:
    """The failed steps of acceptance tests that no error from Terraform explains, such as a failed check."""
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
    """Up to 0.11 an error's address lacks its module. `path` is the eval line's prefix, which has it: `root.net`."""
    if name and path and path.startswith("root.") and not name.startswith("module."):
        name = module_prefix(path.split(".")) + name
    return read_address(name) if name else None


def _eval_errors(run: Run, walks: Walks) -> list[Error]:
    """The errors that eval nodes log, up to 0.13. One failure is a chain of lines:

      root: eval: *terraform.EvalRefresh, err: unexpected EOF
      root: eval: *terraform.EvalSequence, err: unexpected EOF      each wrapper repeats it
      [walkRefresh] Exiting eval tree: acme_disk.a                  and this names the vertex

    A failed apply is logged twice from 0.12: as `acme_disk.a: apply errored, ...`, and later by EvalApplyPost.
    """
    if not run.has(EvalFailed, ApplyFailed) or run.has(VertexFailed):
        return []
    exits = {visit.exited.seq: visit for visit in walks.visits if visit.exited}
    errors: list[Error] = []
    deferred: dict[str, deque[Error]] = defaultdict(deque)  # `apply errored`, by summary, until EvalApplyPost logs it.
    unwinding: deque[list[Error]] = deque()  # The errors of each chain whose `Exiting` line is still to come.
    seen: set[str] = set()  # The summaries so far.
    chain_end = 0  # The `seq` of the latest chain's last line.
    for event in run.of(EvalFailed, ApplyFailed, TreeExited):
        if not isinstance(event, EvalFailed | ApplyFailed):
            # `Exiting` follows its chain at once, or follows those of earlier chains. If none comes soon, it is lost.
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
        if event.node in _WRAPPERS and all(message.summary in seen for message in messages):
            continue
        raised = []
        for message in messages:
            seen.add(message.summary)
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
    """The errors in an eval node's `err:` text. `early exit` is none: a node uses it to skip the rest of its tree."""
    if first.startswith("Warnings: ["):
        validation = _VALIDATION.match("\n".join([first, *below]).strip()) or _VALIDATION.match(first)
        return leaves(validation[1], []) if validation and validation[1] else []
    return [] if first == "early exit" else leaves(first, below)


def _vertex_errors(run: Run) -> list[Error]:
    """The `vertex "V" error: ...` lines from 1.1, and the `Error walking 'V': ...` lines before 0.4.

    Each vertex that contains an instance repeats its error. Their names have fewer keys, and the last ends in
    `(expand)`.
    """
    errors = []
    # By block and summary, the instance whose error is being repeated. None once `(expand)` has repeated it.
    unwinding: dict[tuple[str, str], str | None] = {}
    for event in run.of(VertexFailed):
        address = read_address(event.vertex)
        is_legacy = not event.is_precise  # Only the lines before 0.4 have whole seconds.
        for message in leaves(event.error, run.continuation(event) if is_legacy or event.error[:1].isdigit() else []):
            key = (address.block, message.summary)
            is_outermost = address.suffix == "expand"
            if not (key in unwinding and (is_outermost or (unwinding[key] or "").startswith(address.address))):
                errors.append(Error(event, address, message.summary, worded_in=EARLIEST if is_legacy else BOXED_ERRORS))
                unwinding[key] = address.address
            if is_outermost:
                unwinding[key] = None
    return errors


def _summary_key(summary: str) -> str:
    """The start of a summary, which is the same in the log and on the console."""
    return summary.partition(":")[0][:_KEY_CHARS]


def _shown(run: Run, has_log: bool) -> list[Diagnostic]:
    """The console's errors. Words of one with no `Error:` line count only if nothing else says how the run ended."""
    # In a CI log other programs print `Error:` too. One above the run's first line is not Terraform's, and nor is one
    # above `Apply complete!`, which never follows an error. Its own look may still show that it is.
    summary = run.first(console.Finished)
    own_from = max(summary.line_no if summary else 0, run.segment.first_line or 0)
    errors: list[Diagnostic] = [*run.of(ErrorShown)] if has_log else run.of(ErrorShown, ErrorListed)
    may_list = not run.has(console.Finished, console.PlanFinished)
    own = [
        one for one in errors if one.is_own or (may_list if isinstance(one, ErrorListed) else one.line_no >= own_from)
    ]
    if has_log or (run.has(*console.LAST_WORDS) and not own):
        return list(without_repeats(run, own))
    if not own:
        return [*run.of(DetailQuoted)[:1]]
    # A paste may begin in the middle of a box. Its place shows whether it is another error than those that are whole.
    places = {(None, None), *((error.address, error.config_line) for error in own)}
    cut = [
        error for error in run.of(DetailQuoted) if error.is_placed and (error.address, error.config_line) not in places
    ]
    return list(without_repeats(run, sorted([*cut, *own], key=SEQ)))


def _with_shown(run: Run, walks: Walks, logged: list[Error]) -> list[Error]:
    """An error can be in the log and on the console. The two are merged, since only the console has the detail."""
    if not run.has(ErrorShown, ErrorListed, DetailQuoted):
        return logged
    unshown: dict[str, dict[Error, None]] = defaultdict(dict)  # The log's errors with no copy yet, by their key.
    by_address: dict[tuple[str, str], list[Error]] = defaultdict(list)
    for error in logged:
        unshown[_summary_key(error.summary)][error] = None
        if known := error.address or (error.visit and error.visit.address):
            by_address[_summary_key(error.summary), known.address].append(error)
    unfinished: dict[str, list[Address]] = defaultdict(list)  # By block, without the module.
    for visit in walks.visits:
        if visit.lacks_end:
            unfinished[read_address(visit.address.local).block].append(visit.address)

    errors = list(logged)
    for message in _shown(run, has_log=bool(logged)):
        address, key = _address(message.address), _summary_key(message.summary)
        same_address = (
            error for error in by_address.get((key, address.address if address else ""), ()) if error in unshown[key]
        )
        candidates = chain(same_address, islice(unshown[key], _MAX_COMPARED))
        if in_log := next((error for error in candidates if _is_same(error, address, message)), None):
            del unshown[key][in_log]
            in_log.address, in_log.summary, in_log.detail = in_log.address or address, message.summary, message.detail
            in_log.shown = message
        else:
            address = _full_address(address, message, unfinished)
            errors.append(
                Error(message, address, message.summary, message.detail, shown=message, worded_in=_wording(message))
            )
    return errors


def _full_address(address: Address | None, message: Diagnostic, unfinished: dict[str, list[Address]]) -> Address | None:
    """The console leaves out an error's module up to 0.11, and names only its block from 0.12 to 0.14.

    If just one instance that fits never finished, the error is that one's.
    """
    instances = [
        one
        for one in unfinished.get(address.block if address else message.block or "", [])
        if address is None or (one.local == address.address and not message.is_placed)
    ]
    return instances[0] if len(instances) == 1 else address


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
