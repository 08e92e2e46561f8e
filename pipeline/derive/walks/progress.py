"""Adds what the console's progress lines show to the log's visits.

  acme_disk.a: Creating...
  acme_disk.a: Still creating... [10s elapsed]
  acme_disk.a: Creation complete after 12s [id=1]

These lines, or the same messages of the -json stream, are one "operation". If the log has a visit for it, the operation
supplies what that lacks, such as its end below TRACE. If not, the operation becomes a visit of its own.

A message of the -json stream has a `process`, and a line of the console has none.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.derive.era import REFRESH_WALK, Era
from pipeline.derive.identity import Identity
from pipeline.derive.walks.model import APPLYING_WALKS, CHANGES, Visit, Walk, milliseconds
from pipeline.derive.walks.starts import WalkStarts
from pipeline.derive.walks.visits import VisitPairing
from pipeline.grammar.addresses import Address, read_address
from pipeline.grammar.durations import go_duration_ms
from pipeline.runs.run import NEVER, Run
from pipeline.scan.messages.console import (
    Finished,
    Planned,
    Progress,
    ProgressContinued,
    ProgressEnded,
    ProgressStarted,
)
from pipeline.scan.messages.graph import EarlyVisitStarted

# The action, by the first three letters of the verb, which "Creating", "creating" and "Creation" share.
_ACTIONS = {"cre": "create", "mod": "update", "des": "delete", "rea": "read", "ref": "refresh", "imp": "import"}
_ACTIONS |= {"pre": "import", "ope": "open", "ren": "renew", "clo": "close", "act": "invoke"}
_ACTIONS |= {"upd": "update", "del": "delete"}  # The -json stream's words.
ROUNDING_MS = 1000  # The console gives durations in whole seconds.


@dataclass
class _Operation:
    address: Address
    action: str
    start: Progress
    end: ProgressEnded | None = None
    elapsed: str | None = None

    @property
    def awaits_end(self) -> bool:
        """Whether an end should follow. The console prints none for `Refreshing state...` or `Preparing import...`."""
        return self.start.process is not None or not self.start.verb.startswith(("Refresh", "Preparing"))


class _WalkKinds:
    """Tells which kind of walk an operation was in, for one that the log has no visit for."""

    def __init__(self, run: Run, identity: Identity, era: Era, operations: list[_Operation]) -> None:
        # The apply begins below `Plan: 1 to add, ...`, or with the first change if a saved plan is applied.
        first_change = next((op.start for op in operations if op.action in CHANGES), None)
        self._applying_from = min((event.seq for event in (run.first(Planned), first_change) if event), default=NEVER)
        finished = run.first(Finished)
        self._is_destroy = identity.command == "destroy" or (finished is not None and finished.command == "Destroy")
        self._is_import = identity.command == "import" or (finished is not None and finished.command == "Import")
        self._is_import |= any(event.is_by_command for event in run.of(ProgressStarted))
        self._has_refresh_walk = era.has(REFRESH_WALK)

    def of(self, operation: _Operation) -> str:
        if self._is_import:
            return "import"
        if operation.start.seq >= self._applying_from:
            return "destroy" if self._is_destroy else "apply"
        return "refresh" if self._has_refresh_walk and operation.action == "refresh" else "plan"


def add_progress(run: Run, identity: Identity, era: Era, visits: VisitPairing) -> None:
    """Matches operations to the log's visits of the same address, in order, and each visit to at most one."""
    operations = _operations(run)
    if not operations:
        return
    kinds = _WalkKinds(run, identity, era, operations)
    logged = {address: list(found) for address, found in visits.by_address.items()}
    claimed: set[Visit] = set()
    candidates: dict[tuple[str, str], Iterator[Visit] | None] = {}  # By address and action. None if the log has none.
    for operation in operations:
        if (key := (operation.address.address, operation.action)) not in candidates:
            fitting = [visit for visit in logged.get(key[0], ()) if _may_match(visit, operation)]
            candidates[key] = iter(fitting) if fitting else None
        visit = next((visit for visit in candidates[key] or () if visit not in claimed), None)
        if candidates[key] is None:
            visit = visits.add(_visit_from_console(operation, _walk_of(operation, kinds.of(operation), visits.walks)))
        if visit is not None:
            claimed.add(visit)
            _fill_in(visit, operation)


def _operations(run: Run) -> list[_Operation]:
    operations: list[_Operation] = []
    unfinished: dict[tuple[str, str], list[_Operation]] = {}
    for event in run.of(ProgressStarted, ProgressContinued, ProgressEnded):
        address, action = read_address(event.address), _ACTIONS.get(event.verb[:3].lower())
        if action is None:
            continue
        if action == "refresh" and address.mode == "data" and event.process:  # The -json stream calls a read a refresh.
            action = "read"
        begun = unfinished.setdefault((address.address, action), [])
        # If an operation's start was not pasted, its first line of any kind begins it.
        if isinstance(event, ProgressStarted) or not begun:
            operations.append(_Operation(address, action, event))
            begun += operations[-1:] if operations[-1].awaits_end or not isinstance(event, ProgressStarted) else []
        if isinstance(event, ProgressEnded):
            begun.pop(0).end = event
        elif isinstance(event, ProgressContinued):
            begun[0].elapsed = event.elapsed
    return operations


def _may_match(visit: Visit, operation: _Operation) -> bool:
    """Whether the log's visit may be the one in which the operation took place."""
    if not visit.is_resource:
        return False
    if operation.action not in CHANGES:
        return visit.walk.kind not in ("input", "validate") and (visit.applying is None or visit.action == "read")
    # With no step that applies a change, it must at least have been evaluated in an apply walk.
    if visit.applying is None:
        return visit.walk.kind in APPLYING_WALKS and visit.entered is not None and visit.action is None
    # A replacement has a visit for each half, except before 0.4, where one visit does both.
    return (visit.action == "delete") == (operation.action == "delete") or isinstance(visit.start, EarlyVisitStarted)


def _walk_of(operation: _Operation, kind: str, walks: WalkStarts) -> Walk:
    """The log's walk at that line, if it is of a fitting kind. Otherwise a walk that only the console shows."""
    walk = walks.at(operation.start.seq)
    if walk and walk.kind not in ("input", "validate") and (walk.kind in APPLYING_WALKS) == (kind in APPLYING_WALKS):
        return walk
    return walks.unannounced(operation.start, kind)


def _visit_from_console(operation: _Operation, walk: Walk) -> Visit:
    start = operation.start
    return Visit(start.address, operation.address, walk, start, work=start, awaits_end=operation.awaits_end)


def _fill_in(visit: Visit, operation: _Operation) -> None:
    """Gives the visit the operation's action and end, unless the log has given it its own."""
    lacks_action = visit.action is None or (visit.action == "no-op" and operation.action == "import")
    if lacks_action and (operation.action != "refresh" or not visit.is_logged):
        visit.action = operation.action
    visit.elapsed_ms = go_duration_ms(operation.elapsed)
    end = operation.end
    if end is None:
        visit.awaits_end |= visit.applying is not None
        return
    if visit.end is not None:
        return
    visit.is_done, visit.has_failed = True, end.has_failed
    shown_ms, stamped_ms = go_duration_ms(end.took), milliseconds(visit.started_at, end.own_time)
    if end.process and operation.start is not end and not visit.is_logged:
        visit.end, visit.timed_by = end, "json_stream"
    elif visit.start is operation.start and _prefers_ci_clock(operation.start, stamped_ms, shown_ms):
        visit.end, visit.timed_by = end, "ci_clock"
    elif shown_ms is not None or end.seq > visit.start.seq:  # An end that is quoted above the log has no time.
        visit.end, visit.timed_by, visit.shown_ms = end, "console", shown_ms


def _prefers_ci_clock(start: Progress, stamped_ms: float | None, shown_ms: float | None) -> bool:
    """Whether to time the operation by the times that a CI system put before its lines, and not by `after 12s`.

    Those times are finer, but a CI system may stamp a line long after it was written. So they are used only if the
    console gives no duration, or if they agree with it to within its rounding.
    """
    if stamped_ms is None or not isinstance(start, ProgressStarted):
        return False
    return shown_ms is None or (bool(start.is_precise) and abs(stamped_ms - shown_ms) < ROUNDING_MS)
