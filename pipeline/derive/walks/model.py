"""The types for walks and visits. A visit of today looks like this at TRACE:

  Starting graph walk: walkApply
  vertex "acme_disk.a": starting visit (*terraform.NodeApplyableResourceInstance)     its start
  readResourceInstanceState: reading state for acme_disk.a                            a step
  acme_disk.a: applying the planned Create change                                     a step
  vertex "acme_disk.a": visit complete                                                its end

A "slot" is one of the `-parallelism` places, 10 by default. A visit starts before it has a slot, and may wait for one.
A "step" is a line that names the resource and is logged only once it has its slot, so the first step ends the wait.

A "container" is a vertex that expands into others, which are visited within it: a resource block into its instances,
for example. Its time includes theirs, so only the instances count as resources.
"""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.grammar.addresses import Address
from pipeline.scan.events import Event
from pipeline.scan.messages.graph import BuildStep, EarlyVisitStarted, PathVisitStarted, TreeEntered, VisitStarted
from pipeline.scan.messages.steps import Step

APPLYING_WALKS = ("apply", "destroy")
_MAX_NESTED = 8  # The most visits of one address that are open at once: containers, and the halves of a replacement.
CHANGES = ("create", "update", "delete")


def milliseconds(start: int | None, end: int | None) -> float | None:
    """The duration between two times in microseconds. None if one is unknown, or if the clock was set back."""
    # A line may be a millisecond earlier than the one above it, so a step back of up to a second counts as 0.
    if start is None or end is None or end - start < -1_000_000:
        return None
    return (end - start) / 1000 if end > start else 0.0


class Transform(NamedTuple):
    event: BuildStep
    duration_ms: float | None


@dataclass(eq=False)
class Walk:
    start: Event
    kind: str | None
    known_by: str = "log"  # `log` with a "Starting graph walk" line. Otherwise `steps` or `console` implies it.
    visits: list["Visit"] = field(default_factory=list)
    build_ms: float | None = None
    transforms: list[Transform] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Visit:
    name: str  # The vertex's name, with any suffix such as ` (destroy)`.
    address: Address
    walk: Walk
    start: Event
    id: str = ""  # Set when it is added to its walk.
    node_type: str | None = None  # The Go type in its "starting visit" line. None up to 0.11, which has no such line.
    entered: TreeEntered | None = None  # Its "Entering eval tree" line, from 0.6.7 to 0.13.
    exited: Event | None = None
    work: Event | None = None  # Its first step.
    applying: Event | None = None  # The step that says that its change is being applied.
    end: Event | None = None
    timed_by: str | None = None
    shown_ms: float | None = None  # The console's "after 3s".
    elapsed_ms: float | None = None  # Its last "Still creating... [10s elapsed]".
    may_have_waited: bool = True  # False only if the log shows that a slot was free for it.
    action: str | None = None
    awaits_end: bool = False  # The log would show its end. So if there is none, it never finished.
    is_done: bool = False  # A line says that it ended. Ask `status.Endings` for how it really ended.
    has_failed: bool = False  # A line of its own says that it failed.
    is_container: bool = False
    container: "Visit | None" = None
    children: list["Visit"] = field(default_factory=list)
    is_logged: bool = field(init=False)  # It has a start line. If not, only a step or the console shows it.
    started_at: int | None = field(init=False)  # None for a console line with no time in its prefix.

    def __post_init__(self) -> None:
        self.is_logged = isinstance(self.start, (VisitStarted, PathVisitStarted, EarlyVisitStarted, TreeEntered))
        self.started_at = self.start.own_time

    @property
    def is_resource(self) -> bool:
        """Whether it is the visit of a resource instance."""
        return self.address.kind == "resource" and not self.is_container

    @property
    def is_applying(self) -> bool:
        return self.applying is not None or (not self.is_logged and self.action in CHANGES)

    @property
    def lacks_end(self) -> bool:
        """Whether it should have an end line, and has none."""
        return self.awaits_end and not self.is_done

    def is_open_at(self, seq: int) -> bool:
        return self.start.seq <= seq and (self.end is None or self.end.seq >= seq)


@dataclass(frozen=True)
class Walks:
    """All the walks and visits of one run."""

    walks: list[Walk]
    visits: list[Visit]
    by_address: Mapping[str, list[Visit]]  # Each in the order of their starts.
    steps: list[tuple[Step, Visit]]
    # Starts and ends do not match, so lines were lost: to an editor, or to the level filter up to 0.12.17.
    is_torn: bool

    def find(self, address: str, seq: int) -> Visit | None:
        """The innermost visit that was under way at `seq`, else the last one before it."""
        visits = self.by_address.get(address, [])
        stop = bisect_right(visits, seq, key=lambda visit: visit.start.seq)
        started = visits[max(stop - _MAX_NESTED, 0) : stop]
        return next((visit for visit in reversed(started) if visit.is_open_at(seq)), started[-1] if started else None)
