"""Pairs the log's vertex lines into visits. The lines differ by release:

  release        start                                      end
  before 0.4     Walking: V (Graph node: V)                 none, except for an error or a diff
  0.4 to 0.6.6   vertex root.V: walking                     none
  0.6.7 to 0.11  the same, then Entering eval tree: V       Exiting eval tree: V
  from 0.12      vertex "V": starting visit (TYPE)          vertex "V": visit complete

Up to ten visits interleave, and a container may have the same name as its instance. So an end goes to the latest open
visit of that name, within the same walk.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from pipeline.derive.identity import Identity
from pipeline.derive.walks.model import APPLYING_WALKS, Visit, Walk, Walks
from pipeline.derive.walks.starts import WalkStarts
from pipeline.grammar.addresses import Address, module_prefix, read_address, split_path
from pipeline.grammar.caching import remembered
from pipeline.runs.run import Run
from pipeline.scan.events import Event
from pipeline.scan.messages import graph, steps
from pipeline.scan.messages.steps import Step

# Node types that stand for a whole resource block, such as `*terraform.nodeExpandPlannableResource`. They are
# containers even if they fail before they expand, or never expand.
_BLOCK_NODE = re.compile(
    r"\.(?:[Nn]ode(?:Applyable|Plannable|Destroy|Refreshable(?:Managed|Data))Resource|nodeExpand\w+)$"
)
_ACTIONS = {"NoOp": "no-op", "DeleteThenCreate": "replace", "CreateThenDelete": "replace"}
_TEST_NODE = "*graph."  # From 1.13 `terraform test` has a graph of its own. Its visits span whole walks.
# The suffixes of vertices that delete something: `acme_disk.a (orphan)`.
_DELETING = ("destroy", "orphan", "deposed", "tainted")


class VisitPairing:
    """Reads a run's events in order, and adds each visit to its walk. _HANDLERS has the method for each event."""

    def __init__(self, run: Run, identity: Identity) -> None:
        self._is_torn = False  # Starts and ends do not match, so lines were lost.
        self.by_address: dict[str, list[Visit]] = defaultdict(list)
        self._steps: list[tuple[Step, Visit]] = []
        self.walks = WalkStarts(run)
        self._run = run
        self._slots = identity.parallelism or 1
        self._visits: list[Visit] = []
        self._tests: set[str] = set()  # The vertices of `terraform test`'s own graph, which are ignored.
        self._imported: set[str] = set()  # The addresses that an import block is about to import.
        self._walk: Walk | None = None
        self._start_walk(None)

        for event in run.of(*_HANDLERS):
            _HANDLERS[type(event)](self, event)
        for visit in self._visits:
            # If lines were lost, a missing end proves nothing, and visits that are not seen may have held the slots.
            if self._is_torn:
                visit.may_have_waited, visit.awaits_end = True, False
            elif (
                isinstance(visit.start, (graph.PathVisitStarted, graph.TreeEntered))
                and visit.is_resource
                and not visit.applying
            ):
                _mark_idle(visit)

    def add(self, visit: Visit) -> Visit:
        visit.id = self._run.id("v", visit.start.line_no)
        visit.walk.visits.append(visit)
        self.by_address[visit.address.address].append(visit)
        return visit

    def finish(self) -> Walks:
        walks = self.walks.finish()
        visits = [visit for walk in walks for visit in walk.visits]
        for same_address in self.by_address.values():
            same_address.sort(key=lambda visit: visit.start.seq)
        return Walks(walks, visits, self.by_address, self._steps, self._is_torn)

    def _start_walk(self, event: Event | None) -> None:
        """Forgets the open visits, so that no start is paired with an end in a later walk."""
        if self._walk and any(visit.lacks_end for visit in self._walk.visits):
            self._is_torn = True
        self._walk = self.walks.at(event.seq) if event else None
        self._by_line_name: dict[str, list[Visit]] = defaultdict(list)  # By the name that their lines use.
        self._by_step_address: dict[str, list[Visit]] = defaultdict(list)  # Only the open ones.
        self._expanding: dict[tuple[str, bool], Visit] = {}  # Open containers, by address and whether they destroy.
        self._wanting_slot: set[Visit] = set()  # Those that hold a slot, or wait for one.
        self._found_slot_free: set[Visit] = set()  # Those that found a slot free, and have logged no step yet.

    def _start_visit(self, event: Event, name: str, line_name: str, has_module: bool) -> Visit:
        if self._walk is None:
            self._walk = self.walks.unannounced(event, None)
        visit = self.add(Visit(name, read_address(name), self._walk, event))
        self._visits.append(visit)
        self._by_line_name[line_name].append(visit)
        self._by_step_address[visit.address.address if has_module else visit.address.local].append(visit)
        if self._expanding:
            visit.container = self._container_of(visit.address)
            if visit.container:
                visit.container.children.append(visit)
        return visit

    def _container_of(self, address: Address) -> Visit | None:
        """The open container that this vertex is in: that of its own address, its resource or its module."""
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
        visit = self._start_visit(event, event.vertex, event.vertex, has_module=True)
        visit.node_type, visit.awaits_end = event.node_type, True
        if visit.address.kind == "resource":
            visit.is_container = visit.address.suffix == "expand" or _is_block_node(event.node_type)
        self._ask_for_slot(visit)

    def _path_visit_started(self, event: graph.PathVisitStarted) -> None:
        self._start_visit(event, *split_path(event.vertex), has_module=False)

    def _early_visit_started(self, event: graph.EarlyVisitStarted) -> None:
        name = module_prefix((event.module_path or "").split(".")) + event.vertex
        self._start_visit(event, name, event.vertex, has_module=False).may_have_waited = False

    def _ask_for_slot(self, visit: Visit) -> None:
        """Works out `may_have_waited`, which is False only if the visit is certain to have had a slot at once.

        That is so if there were never more visits than slots between its start and its first step, or its end. A later
        visit can overtake it until then, so one visit too many puts all those with no step yet in doubt again.
        """
        self._wanting_slot.add(visit)
        if len(self._wanting_slot) <= self._slots and self._has_walk_start:
            visit.may_have_waited = False
            self._found_slot_free.add(visit)
        elif self._found_slot_free:
            for other in self._found_slot_free:
                other.may_have_waited = True
            self._found_slot_free.clear()

    def _give_up_slot(self, visit: Visit) -> None:
        self._wanting_slot.discard(visit)
        self._found_slot_free.discard(visit)
        for key in (visit.address.address, visit.address.local):
            if visit in self._by_step_address.get(key, ()):
                self._by_step_address[key].remove(visit)
                break

    def _tree_entered(self, event: graph.TreeEntered) -> None:
        if event.operation and (walk := self.walks.at(event.seq)) and walk is not self._walk:
            self._start_walk(event)
        visit = next(
            (v for v in reversed(self._by_line_name[event.vertex]) if v.entered is None and not v.children), None
        )
        if visit is None:
            self._is_torn |= self._has_walk_start
            visit = self._start_visit(event, event.vertex, event.vertex, has_module=False)
        visit.entered = event
        if visit.node_type is None:
            visit.awaits_end = True
            self._ask_for_slot(visit)

    @property
    def _has_walk_start(self) -> bool:
        """Whether the log has the walk's start. If not, unseen visits may hold slots, and end with no start line."""
        return self._walk is not None and self._walk.known_by == "log"

    def _tree_exited(self, event: graph.TreeExited) -> None:
        entered = [visit for visit in self._by_line_name[event.vertex] if visit.entered and not visit.exited]
        if not entered:
            self._is_torn |= self._has_walk_start
            return
        # From 0.4 to 0.8 these lines lack the module, so resources of the same name in two modules look alike. The eval
        # line just above may give the module. Otherwise the oldest is ended, and `timed_by` says that all of them are
        # in doubt.
        is_ambiguous = entered[0].name != entered[-1].name
        if is_ambiguous and event.module_path:
            module = module_prefix(event.module_path.split("."))[:-1] or None
            if own := [visit for visit in entered if visit.address.module == module]:
                entered, is_ambiguous = own, False
        visit = entered[0] if is_ambiguous else entered[-1]
        visit.exited = event
        if visit.node_type is None:
            for same_name in entered if is_ambiguous else ():
                same_name.timed_by = "eval_tree_of_namesake"
            self._end_visit(visit, event, visit.timed_by or "eval_tree")

    def _visit_ended(self, event: graph.VisitEnded) -> None:
        if not self._by_line_name[event.vertex]:
            self._is_torn |= self._has_walk_start and event.vertex not in self._tests
            return
        visit = self._by_line_name[event.vertex].pop()
        self._end_visit(visit, event, "visit", event.has_errors)
        if visit.is_container:
            key = (visit.address.address, visit.address.suffix.startswith("destroy"))
            if self._expanding.get(key) is visit:
                del self._expanding[key]

    def _end_visit(self, visit: Visit, event: Event, timed_by: str, has_failed: bool = False) -> None:
        visit.end, visit.timed_by, visit.is_done = event, timed_by, True
        visit.has_failed |= has_failed
        self._give_up_slot(visit)

    def _expanded(self, event: graph.VertexEvent) -> None:
        """`expanding dynamic subgraph`: the visit is a container, and holds no slot while its instances are visited."""
        name, line_name = (
            split_path(event.vertex) if isinstance(event, graph.PathVisitExpanded) else (event.vertex, event.vertex)
        )
        if visit := next((visit for visit in reversed(self._by_line_name[line_name]) if visit.name == name), None):
            visit.is_container = True
            self._expanding[visit.address.address, visit.address.suffix.startswith("destroy")] = visit
            self._give_up_slot(visit)

    def _visit_of_step(self, address: str) -> Visit | None:
        """The open visit that a step's address means. Up to 0.11 that address has no module."""
        working = self._by_step_address.get(address) or self._by_step_address.get(read_address(address).address)
        if not working:
            return None
        if len(working) > 1 and working[-1].node_type is None:
            # Resources of the same name in different modules. Slots are given in order, so take the oldest with no
            # step.
            return next((visit for visit in working if visit.entered and not visit.work), working[-1])
        return working[-1]

    def _add_step(self, event: Step) -> Visit | None:
        if visit := self._visit_of_step(event.address):
            visit.work = visit.work or event
            self._found_slot_free.discard(visit)
            self._steps.append((event, visit))
        return visit

    def _applying(self, event: steps.Applying) -> None:
        visit = self._add_step(event)
        if visit is None:  # Below TRACE, this is all that the log shows of a visit.
            walk = self._walk or self.walks.unannounced(event, "apply")
            visit = self.add(Visit(event.address, read_address(event.address), walk, event, work=event))
        visit.applying = event
        is_deletion = visit.address.suffix.startswith(_DELETING)
        visit.action = _action(event.change) if event.change else "delete" if is_deletion else None

    def _left_alone(self, event: Step) -> None:
        if visit := self._add_step(event):
            visit.action = "no-op"

    def _change_planned(self, event: steps.ChangePlanned) -> None:
        if (visit := self._visit_of_step(event.address)) and not visit.applying:
            is_import = event.change == "NoOp" and event.address in self._imported
            visit.action = "import" if is_import else _action(event.change)

    def _tainted(self, event: Step) -> None:
        if visit := self._visit_of_step(event.address):
            visit.has_failed = True

    def _import_targeted(self, event: Step) -> None:
        self._imported.add(event.address)

    def _import_skipped(self, event: Step) -> None:
        self._imported.discard(event.address)

    def _diffed(self, event: Step) -> None:
        if (visit := self._visit_of_step(event.address)) and visit.walk.kind == "plan":
            self._end_visit(visit, event, "diff")

    def _failed(self, event: graph.VertexFailed) -> None:
        if (visit := self._visit_of_step(event.vertex)) and isinstance(visit.start, graph.EarlyVisitStarted):
            self._end_visit(visit, event, "error", has_failed=True)
        self._change_failed(event, read_address(event.vertex))

    def _change_failed(self, event: Event, address: Address) -> None:
        """Ends a visit that only its `applying` step shows. Below TRACE, an error is the only end that the log has."""
        visits = self.by_address.get(address.address, [])[-2:]  # A replacement has two.
        if address.suffix.startswith(_DELETING):
            visits = [visit for visit in visits if visit.action == "delete"]
        if visits and (last := visits[-1]).applying is last.start and last.end is None and address.suffix != "expand":
            self._end_visit(last, event, "error", has_failed=True)


_HANDLERS: dict[type[Event], Callable[[VisitPairing, Any], object]] = {
    **dict.fromkeys((graph.WalkStarted, graph.EarlyWalkStarted), VisitPairing._start_walk),
    graph.VisitStarted: VisitPairing._visit_started,
    graph.PathVisitStarted: VisitPairing._path_visit_started,
    graph.EarlyVisitStarted: VisitPairing._early_visit_started,
    graph.TreeEntered: VisitPairing._tree_entered,
    graph.TreeExited: VisitPairing._tree_exited,
    graph.VisitEnded: VisitPairing._visit_ended,
    **dict.fromkeys((graph.VisitExpanded, graph.PathVisitExpanded), VisitPairing._expanded),
    graph.VertexFailed: VisitPairing._failed,
    steps.ApplyFailed: lambda pairing, event: pairing._change_failed(event, read_address(event.address)),
    **dict.fromkeys((steps.StateRead, steps.Validating, steps.Refreshing, steps.ReadingData), VisitPairing._add_step),
    **dict.fromkeys((steps.NotRefreshed, steps.Diffing), VisitPairing._add_step),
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


def _mark_idle(visit: Visit) -> None:
    """Marks a resource's visit that applied nothing, in releases up to 0.11.

    Up to 0.8 each resource also has a `(destroy)` vertex in every walk, which mostly has nothing to do, and is not
    counted as a resource. Any other such visit in an apply walk had no change to make.
    """
    if visit.address.suffix.startswith("destroy") and visit.walk.kind != "plan_destroy" and not visit.lacks_end:
        visit.address = visit.address._replace(kind="bookkeeping")
    elif visit.walk.kind in APPLYING_WALKS and visit.address.mode == "managed" and visit.is_done:
        visit.action = "no-op"


def _action(change: str) -> str:
    return _ACTIONS.get(change, change.lower())
