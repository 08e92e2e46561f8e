"""The console's progress lines: they end visits that the log leaves open, and stand in where it has none."""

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

# By the first letters, which "Creating", "creating" and "Creation" share.
_ACTIONS = {"cre": "create", "mod": "update", "des": "delete", "rea": "read", "ref": "refresh", "imp": "import"}
_ACTIONS |= {"pre": "import", "ope": "open", "ren": "renew", "clo": "close", "act": "invoke"}
_ACTIONS |= {"upd": "update", "del": "delete"}  # The -json stream's words.
ROUNDING_MS = 1000  # Of the console's own durations.


@dataclass
class _Operation:
    address: Address
    action: str
    start: Progress
    end: ProgressEnded | None = None
    elapsed: str | None = None

    @property
    def awaits_end(self) -> bool:
        """Only the -json stream says when a refresh ends, and nothing when a planned import does."""
        return self.start.process is not None or not self.start.verb.startswith(("Refresh", "Preparing"))


def add_progress(run: Run, identity: Identity, era: Era, walks: WalkStarts, visits: VisitPairing) -> None:
    operations = _operations(run)
    if not operations:
        return
    first_change = next((op.start for op in operations if op.action in CHANGES), None)
    applying_from = min((event.seq for event in (run.first(Planned), first_change) if event), default=NEVER)
    finished = run.first(Finished)
    is_destroy = identity.command == "destroy" or (finished is not None and finished.command == "Destroy")
    is_import = identity.command == "import" or (finished is not None and finished.command == "Import")
    is_import |= any(event.is_by_command for event in run.of(ProgressStarted))
    refreshes_apart = era.has(REFRESH_WALK)

    logged = {address: list(found) for address, found in visits.by_address.items()}
    claimed: set[Visit] = set()
    candidates: dict[tuple[str, str], Iterator[Visit] | None] = {}  # By address and action. None if the log has none.
    for operation in operations:
        if (key := (operation.address.address, operation.action)) not in candidates:
            fitting = [visit for visit in logged.get(key[0], ()) if _may_be(visit, operation)]
            candidates[key] = iter(fitting) if fitting else None
        visit = next((visit for visit in candidates[key] or () if visit not in claimed), None)
        if candidates[key] is None:
            if is_import:
                kind = "import"
            elif operation.start.seq >= applying_from:
                kind = "destroy" if is_destroy else "apply"
            else:
                kind = "refresh" if refreshes_apart and operation.action == "refresh" else "plan"
            visit = visits.add(_shown_visit(operation, _walk_of(operation, kind, walks)))
        if visit is not None:
            claimed.add(visit)
            _complete(visit, operation)


def _operations(run: Run) -> list[_Operation]:
    operations: list[_Operation] = []
    unfinished: dict[tuple[str, str], list[_Operation]] = {}
    for event in run.of(ProgressStarted, ProgressContinued, ProgressEnded):
        address, action = read_address(event.address), _ACTIONS.get(event.verb[:3].lower())
        if action is None:
            continue
        if action == "refresh" and address.mode == "data" and event.process:  # The -json stream's word for a read.
            action = "read"
        begun = unfinished.setdefault((address.address, action), [])
        if isinstance(event, ProgressStarted) or not begun:
            operations.append(_Operation(address, action, event))
            begun += operations[-1:] if operations[-1].awaits_end or not isinstance(event, ProgressStarted) else []
        if isinstance(event, ProgressEnded):
            begun.pop(0).end = event
        elif isinstance(event, ProgressContinued):
            begun[0].elapsed = event.elapsed
    return operations


def _may_be(visit: Visit, operation: _Operation) -> bool:
    if not visit.is_resource:
        return False
    if operation.action not in CHANGES:
        return visit.walk.kind not in ("input", "validate") and (visit.applying is None or visit.action == "read")
    if visit.applying is None:
        return visit.walk.kind in APPLYING_WALKS and visit.entered is not None and visit.action is None
    return (visit.action == "delete") == (operation.action == "delete") or isinstance(visit.start, EarlyVisitStarted)


def _walk_of(operation: _Operation, kind: str, walks: WalkStarts) -> Walk:
    walk = walks.at(operation.start.seq)
    if walk and walk.kind not in ("input", "validate") and (walk.kind in APPLYING_WALKS) == (kind in APPLYING_WALKS):
        return walk
    return walks.unannounced(operation.start, kind)


def _shown_visit(operation: _Operation, walk: Walk) -> Visit:
    start = operation.start
    return Visit(start.address, operation.address, walk, start, work=start, awaits_end=operation.awaits_end)


def _complete(visit: Visit, operation: _Operation) -> None:
    is_unsaid = visit.action is None or (visit.action == "no-op" and operation.action == "import")
    if is_unsaid and (operation.action != "refresh" or not visit.is_logged):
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
    elif visit.start is operation.start and _is_better(operation.start, stamped_ms, shown_ms):
        visit.end, visit.timed_by = end, "ci_clock"
    elif shown_ms is not None or end.seq > visit.start.seq:  # A quote above the log says nothing about time.
        visit.end, visit.timed_by, visit.shown_ms = end, "console", shown_ms


def _is_better(start: Progress, stamped_ms: float | None, shown_ms: float | None) -> bool:
    """Whether a CI system's times say more than the console. It may stamp a line long after it was written."""
    if stamped_ms is None or not isinstance(start, ProgressStarted):
        return False
    return shown_ms is None or (bool(start.is_precise) and abs(stamped_ms - shown_ms) < ROUNDING_MS)
