"""Walks and visits: what the rest of the second pass builds, and asks about."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline.grammar.addresses import Address
from pipeline.scan.events import Event
from pipeline.scan.messages.graph import BuildStep, EarlyVisitStarted, PathVisitStarted, TreeEntered, VisitStarted
from pipeline.scan.messages.steps import Step

APPLYING_WALKS = ("apply", "destroy")
_MOST_NESTED = 8  # Visits of one address that are open at once: containers, and the halves of a replacement.
CHANGES = ("create", "update", "delete")


def milliseconds(start: int | None, end: int | None) -> float | None:
    # Neighbouring lines can step back a millisecond; a larger step back is a changed clock.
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
    known_by: str = "log"
    visits: list["Visit"] = field(default_factory=list)
    build_ms: float | None = None
    transforms: list[Transform] = field(default_factory=list)


@dataclass(eq=False, slots=True)
class Visit:
    name: str
    address: Address
    walk: Walk
    start: Event
    id: str = ""  # Given when it joins its walk.
    node_type: str | None = None
    entered: TreeEntered | None = None  # Of its eval tree.
    exited: Event | None = None
    work: Event | None = None  # The first step that shows it holding a parallelism slot.
    applying: Event | None = None
    end: Event | None = None
    timed_by: str | None = None
    shown_ms: float | None = None  # The console's "after 3s".
    elapsed_ms: float | None = None  # Its last "Still creating... [10s elapsed]".
    may_have_waited: bool = True  # False only if the log shows that a slot was free for it.
    action: str | None = None
    awaits_end: bool = False  # Whether the log would show its end, so that without one it never finished.
    is_done: bool = False  # Whether a line says that it ended. `status.Endings` weighs that with all else.
    has_failed: bool = False  # Whether that line says so.
    is_container: bool = False
    container: "Visit | None" = None
    children: list["Visit"] = field(default_factory=list)
    is_logged: bool = field(init=False)  # False if only a step or the console shows it, and not the start of its wait.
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
        return self.awaits_end and not self.is_done

    def is_open_at(self, seq: int) -> bool:
        return self.start.seq <= seq and (self.end is None or self.end.seq >= seq)


@dataclass(frozen=True)
class Walks:
    """Those of one run."""

    walks: list[Walk]
    visits: list[Visit]
    by_address: Mapping[str, list[Visit]]  # Each in the order of their starts.
    steps: list[tuple[Step, Visit]]
    is_torn: bool  # Whether the level filter, or an editor, lost lines.

    def find(self, address: str, seq: int) -> Visit | None:
        """The innermost visit that was under way at `seq`, else the last one before it."""
        visits = self.by_address.get(address, [])
        stop = bisect_right(visits, seq, key=lambda visit: visit.start.seq)
        started = visits[max(stop - _MOST_NESTED, 0) : stop]
        return next((visit for visit in reversed(started) if visit.is_open_at(seq)), started[-1] if started else None)
