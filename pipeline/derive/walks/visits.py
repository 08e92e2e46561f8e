"""Pairs the log's vertex lines into visits."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pipeline.derive.identity import Identity
from pipeline.derive.walks.model import APPLYING_WALKS, Visit, Walk
from pipeline.derive.walks.starts import WalkStarts
from pipeline.grammar.addresses import Address, module_prefix, read_address, split_path
from pipeline.grammar.caching import remembered
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages import graph, steps
from pipeline.scan.messages.steps import Step

# These node types stand for a whole resource block, even when they fail before they expand, or never do.
_BLOCK_NODE = re.compile(
    r"\.(?:[Nn]ode(?:Applyable|Plannable|Destroy|Refreshable(?:Managed|Data))Resource|nodeExpand\w+)$"
)
_ACTIONS = {"NoOp": "no-op", "DeleteThenCreate": "replace", "CreateThenDelete": "replace"}
_TEST_NODE = "*graph."  # From 1.13 `terraform test` walks a graph of its own, whose visits span whole walks.
_DELETING = ("destroy", "orphan", "deposed", "tainted")


class VisitPairing:
    """Every logged visit of a run, added to its walk."""

    def __init__(self, run: Run, identity: Identity, walks: WalkStarts) -> None:
        self.is_torn = False  # Whether the level filter, or an editor, lost lines.
        self.by_address: dict[str, list[Visit]] = defaultdict(list)
        self.steps: list[tuple[Step, Visit]] = []
        self._walks = walks
        self._run = run
        self._slots = identity.parallelism or 1
        self._visits: list[Visit] = []
        self._tests: set[str] = set()
        self._imported: set[str] = set()
        self._walk: Walk | None = None
        self._begin(None)

        for event in run.of(*_HANDLERS):
            _HANDLERS[type(event)](self, event)
        for visit in self._visits:
            if self.is_torn:
                visit.may_have_waited, visit.awaits_end = True, False
            elif (
                isinstance(visit.start, (graph.PathVisitStarted, graph.TreeEntered))
                and visit.is_resource
                and not visit.applying
            ):
                _note_idle(visit)

    def add(self, visit: Visit) -> Visit:
        visit.id = self._run.id("v", visit.start.line_no)
        visit.walk.visits.append(visit)
        self.by_address[visit.address.address].append(visit)
        return visit

    def _begin(self, event: Event | None) -> None:
        """A start is never paired with an end in a later walk."""
        if self._walk and any(visit.lacks_end for visit in self._walk.visits):
            self.is_torn = True
        self._walk = self._walks.at(event.seq) if event else None
        self._named: dict[str, list[Visit]] = defaultdict(list)  # By the name on their lines.
        self._working: dict[str, list[Visit]] = defaultdict(list)  # By the address in their steps.
        self._expanding: dict[tuple[str, bool], Visit] = {}
        self._in_line: set[Visit] = set()  # Holding a slot, or waiting for one.
        self._unhindered: set[Visit] = set()

    def _start(self, event: Event, name: str, line_name: str, has_module: bool) -> Visit:
        if self._walk is None:
            self._walk = self._walks.unannounced(event, None)
        visit = self.add(Visit(name, read_address(name), self._walk, event))
        self._visits.append(visit)
        self._named[line_name].append(visit)
        self._working[visit.address.address if has_module else visit.address.local].append(visit)
        if self._expanding:
            visit.container = self._container_of(visit.address)
            if visit.container:
                visit.container.children.append(visit)
        return visit

    def _container_of(self, address: Address) -> Visit | None:
        is_destroy = address.suffix.startswith("destroy")
        if address.suffix.startswith(("expand", "close")):
            return None
        for name in (address.address, address.address.rpartition("[")[0], address.block, address.module or ""):
            if container := self._expanding.get((name, is_destroy)):
                return container
        return None

    def _visit_started(self, event: graph.VisitStarted) -> None:
        if event.node_type.startswith(_TEST_NODE):
            self._tests.add(event.vertex)
            return
        visit = self._start(event, event.vertex, event.vertex, has_module=True)
        visit.node_type, visit.awaits_end = event.node_type, True
        if visit.address.kind == "resource":
            visit.is_container = visit.address.suffix == "expand" or _is_block_node(event.node_type)
        self._line_up(visit)

    def _path_visit_started(self, event: graph.PathVisitStarted) -> None:
        self._start(event, *split_path(event.vertex), has_module=False)

    def _early_visit_started(self, event: graph.EarlyVisitStarted) -> None:
        name = module_prefix((event.module_path or "").split(".")) + event.vertex
        self._start(event, name, event.vertex, has_module=False).may_have_waited = False

    def _line_up(self, visit: Visit) -> None:
        """A visit cannot have waited if there were never more visits than slots until its first step, or its end."""
        self._in_line.add(visit)
        if len(self._in_line) <= self._slots and self._is_whole_walk:
            visit.may_have_waited = False
            self._unhindered.add(visit)
        elif self._unhindered:
            for other in self._unhindered:
                other.may_have_waited = True
            self._unhindered.clear()

    def _step_out(self, visit: Visit) -> None:
        self._in_line.discard(visit)
        self._unhindered.discard(visit)
        for key in (visit.address.address, visit.address.local):
            if visit in self._working.get(key, ()):
                self._working[key].remove(visit)
                break

    def _tree_entered(self, event: graph.TreeEntered) -> None:
        if event.operation and (walk := self._walks.at(event.seq)) and walk is not self._walk:
            self._begin(event)
        visit = next((v for v in reversed(self._named[event.vertex]) if v.entered is None and not v.children), None)
        if visit is None:
            self.is_torn |= self._is_whole_walk
            visit = self._start(event, event.vertex, event.vertex, has_module=False)
        visit.entered = event
        if visit.node_type is None:
            visit.awaits_end = True
            self._line_up(visit)

    @property
    def _is_whole_walk(self) -> bool:
        """False in a log whose head is cut off. Unseen visits may then hold slots, and end without having started."""
        return self._walk is not None and self._walk.known_by == "log"

    def _tree_exited(self, event: graph.TreeExited) -> None:
        entered = [visit for visit in self._named[event.vertex] if visit.entered and not visit.exited]
        if not entered:
            self.is_torn |= self._is_whole_walk
            return
        # From 0.4 to 0.8 these lines lack the module, so twins in two modules are hard to tell apart.
        is_shared = entered[0].name != entered[-1].name
        if is_shared and event.module_path:
            module = module_prefix(event.module_path.split("."))[:-1] or None
            if own := [visit for visit in entered if visit.address.module == module]:
                entered, is_shared = own, False
        visit = entered[0] if is_shared else entered[-1]
        visit.exited = event
        if visit.node_type is None:
            for twin in entered if is_shared else ():
                twin.timed_by = "eval_tree_of_namesake"
            self._end(visit, event, visit.timed_by or "eval_tree")

    def _visit_ended(self, event: graph.VisitEnded) -> None:
        if not self._named[event.vertex]:
            self.is_torn |= self._is_whole_walk and event.vertex not in self._tests
            return
        visit = self._named[event.vertex].pop()
        self._end(visit, event, "visit", event.has_errors)
        if visit.is_container:
            key = (visit.address.address, visit.address.suffix.startswith("destroy"))
            if self._expanding.get(key) is visit:
                del self._expanding[key]

    def _end(self, visit: Visit, event: Event, timed_by: str, has_failed: bool = False) -> None:
        visit.end, visit.timed_by, visit.is_done = event, timed_by, True
        visit.has_failed |= has_failed
        self._step_out(visit)

    def _expanded(self, event: graph.VertexEvent) -> None:
        name, line_name = (
            split_path(event.vertex) if isinstance(event, graph.PathVisitExpanded) else (event.vertex, event.vertex)
        )
        if visit := next((visit for visit in reversed(self._named[line_name]) if visit.name == name), None):
            visit.is_container = True
            self._expanding[visit.address.address, visit.address.suffix.startswith("destroy")] = visit
            self._step_out(visit)

    def _stepping(self, address: str) -> Visit | None:
        working = self._working.get(address) or self._working.get(read_address(address).address)
        if not working:
            return None
        if len(working) > 1 and working[-1].node_type is None:
            # Namesakes in different modules: the one that asked for a slot first got it first.
            return next((visit for visit in working if visit.entered and not visit.work), working[-1])
        return working[-1]

    def _step(self, event: Step) -> Visit | None:
        if visit := self._stepping(event.address):
            visit.work = visit.work or event
            self._unhindered.discard(visit)
            self.steps.append((event, visit))
        return visit

    def _applying(self, event: steps.Applying) -> None:
        visit = self._step(event)
        if visit is None:  # Below TRACE, this is all that the log shows of a visit.
            walk = self._walk or self._walks.unannounced(event, "apply")
            visit = self.add(Visit(event.address, read_address(event.address), walk, event, work=event))
        visit.applying = event
        is_deletion = visit.address.suffix.startswith(_DELETING)
        visit.action = _action(event.change) if event.change else "delete" if is_deletion else None

    def _left_alone(self, event: Step) -> None:
        if visit := self._step(event):
            visit.action = "no-op"

    def _change_planned(self, event: steps.ChangePlanned) -> None:
        if (visit := self._stepping(event.address)) and not visit.applying:
            is_import = event.change == "NoOp" and event.address in self._imported
            visit.action = "import" if is_import else _action(event.change)

    def _tainted(self, event: Step) -> None:
        if visit := self._stepping(event.address):
            visit.has_failed = True

    def _import_targeted(self, event: Step) -> None:
        self._imported.add(event.address)

    def _import_skipped(self, event: Step) -> None:
        self._imported.discard(event.address)

    def _diffed(self, event: Step) -> None:
        if (visit := self._stepping(event.address)) and visit.walk.kind == "plan":
            self._end(visit, event, "diff")

    def _failed(self, event: graph.VertexFailed) -> None:
        if (visit := self._stepping(event.vertex)) and isinstance(visit.start, graph.EarlyVisitStarted):
            self._end(visit, event, "error", has_failed=True)
        self._change_failed(event, read_address(event.vertex))

    def _change_failed(self, event: Event, address: Address) -> None:
        """Below TRACE, a change's error is the only end that the log has of it."""
        visits = self.by_address.get(address.address, [])[-2:]  # A replacement has two.
        if address.suffix.startswith(_DELETING):
            visits = [visit for visit in visits if visit.action == "delete"]
        if visits and (last := visits[-1]).applying is last.start and last.end is None and address.suffix != "expand":
            self._end(last, event, "error", has_failed=True)


_HANDLERS: dict[type[Event], Callable[[VisitPairing, Any], object]] = {
    **dict.fromkeys((graph.WalkStarted, graph.EarlyWalkStarted), VisitPairing._begin),
    graph.VisitStarted: VisitPairing._visit_started,
    graph.PathVisitStarted: VisitPairing._path_visit_started,
    graph.EarlyVisitStarted: VisitPairing._early_visit_started,
    graph.TreeEntered: VisitPairing._tree_entered,
    graph.TreeExited: VisitPairing._tree_exited,
    graph.VisitEnded: VisitPairing._visit_ended,
    **dict.fromkeys((graph.VisitExpanded, graph.PathVisitExpanded), VisitPairing._expanded),
    graph.VertexFailed: VisitPairing._failed,
    steps.ApplyFailed: lambda pairing, event: pairing._change_failed(event, read_address(event.address)),
    **dict.fromkeys((steps.StateRead, steps.Validating, steps.Refreshing, steps.Reading), VisitPairing._step),
    **dict.fromkeys((steps.NotRefreshed, steps.Diffing), VisitPairing._step),
    steps.Applying: VisitPairing._applying,
    steps.LeftAlone: VisitPairing._left_alone,
    steps.Tainted: VisitPairing._tainted,
    steps.ChangePlanned: VisitPairing._change_planned,
    steps.ImportTargeted: VisitPairing._import_targeted,
    steps.ImportSkipped: VisitPairing._import_skipped,
    steps.Diffed: VisitPairing._diffed,
}


@remembered
def _is_block_node(node_type: str) -> bool:
    return bool(_BLOCK_NODE.search(node_type))


def _note_idle(visit: Visit) -> None:
    """Up to 0.8 every resource has a `(destroy)` twin in every walk, and both are visited with nothing to do."""
    if visit.address.suffix.startswith("destroy") and visit.walk.kind != "plan_destroy" and not visit.lacks_end:
        visit.address = visit.address._replace(kind="bookkeeping")
    elif visit.walk.kind in APPLYING_WALKS and visit.address.mode == "managed" and visit.is_done:
        visit.action = "no-op"


def _action(change: str) -> str:
    return _ACTIONS.get(change, change.lower())
